{{- $keda := .Values.keda }}
{{- range $pool, $given := .Values.pools }}
{{- if not (regexMatch "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$" $pool) }}
  {{- fail (printf "The pool %q needs a name of lower-case letters, digits and hyphens" $pool) }}
{{- end }}
{{- $values := mergeOverwrite (deepCopy $.Values.poolDefaults) ($given | default dict) }}
{{- /* A mistyped `workspaces` would open the pool to everyone. */}}
{{- $known := list "minReplicas" "maxReplicas" "jobsPerExecutor" "drainSeconds" "workspaces" "resources" "settings"
  "nodeSelector" "tolerations" "affinity" "runtimeClassName" "podAnnotations" "tlsSecret" }}
{{- range keys $values }}
  {{- if not (has . $known) }}
    {{- fail (printf "The pool %q has the unknown value %q" $pool .) }}
  {{- end }}
{{- end }}
{{- if lt (int $values.minReplicas) 1 }}
  {{- fail (printf "The pool %q needs minReplicas of 1 or more, since a pool with no executor refuses jobs" $pool) }}
{{- end }}
{{- $workload := dict
  "root" $ "service" "execution" "name" (printf "pool-%s" $pool) "values" $values
  "settings" (dict
    "TOOLYARD_POOL" $pool
    "TOOLYARD_POOL_WORKSPACES" (join "," $values.workspaces)
    "TOOLYARD_EXECUTOR_DRAIN_SECONDS" $values.drainSeconds)
}}
{{- if not $keda.natsMonitoringEndpoint }}
  {{- $_ := set $workload "replicas" $values.minReplicas }}
{{- end }}
---
{{ include "toolyard.workload" $workload }}
{{- if $keda.natsMonitoringEndpoint }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "toolyard.metadata" $workload }}
spec:
  scaleTargetRef:
    name: {{ $.Release.Name }}-{{ $workload.name }}
  minReplicaCount: {{ $values.minReplicas }}
  maxReplicaCount: {{ max $values.minReplicas $values.maxReplicas }}
  triggers:
    # This scaler's lag is the consumer's pending plus unacknowledged messages: queued plus running jobs.
    - type: nats-jetstream
      metadata:
        natsServerMonitoringEndpoint: {{ quote $keda.natsMonitoringEndpoint }}
        useHttps: {{ quote $keda.useHttps }}
        account: TOOLYARD
        stream: TOOLYARD_JOBS
        consumer: pool-{{ $pool }}
        lagThreshold: {{ quote $values.jobsPerExecutor }}
{{- end }}
{{- end }}
