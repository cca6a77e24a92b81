{{- define "toolyard.labels" -}}
app.kubernetes.io/name: toolyard
app.kubernetes.io/instance: {{ quote .root.Release.Name }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "toolyard.metadata" -}}
metadata:
  name: {{ .root.Release.Name }}-{{ .name }}
  labels: {{- include "toolyard.labels" . | nindent 4 }}
{{- end }}

{{/* A Deployment and its disruption budget. Also takes `replicas` (none under KEDA) and `ports`. */}}
{{- define "toolyard.workload" -}}
{{- $all := .root.Values }}
{{- $isExecutor := eq .service "execution" }}
{{- /* Connections still arrive for a moment after a pod has left its Service. */}}
{{- $leaveSeconds := empty .ports | ternary 0 5 }}
apiVersion: apps/v1
kind: Deployment
{{ include "toolyard.metadata" . }}
spec:
  {{- if hasKey . "replicas" }}
  replicas: {{ .replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{- include "toolyard.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "toolyard.labels" . | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- with .values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # The drain, and time to hand back what is left and to close.
      terminationGracePeriodSeconds: {{ add $leaveSeconds (.values.drainSeconds | default 15) 15 }}
      automountServiceAccountToken: false
      # A Service named toolyard-* would add variables that look like settings.
      enableServiceLinks: false
      {{- if $isExecutor }}
      # Kubernetes unmasks /proc only for a pod with a user namespace of its own.
      hostUsers: false
      {{- end }}
      securityContext: { runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001 }
      imagePullSecrets: {{ toJson $all.imagePullSecrets }}
      {{- range $field, $value := pick .values "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "toolyard.labels" . | nindent 14 }}
      containers:
        - name: {{ .service }}
          image: {{ required "Set `image` to an image built from deploy/Dockerfile" $all.image | quote }}
          args: [serve, {{ .service }}]
          env: {{- include "toolyard.env" . | trim | nindent 12 }}
          ports:
            - { name: status, containerPort: 9464 }
            {{- range $name, $port := .ports }}
            - { name: {{ $name }}, containerPort: {{ $port }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /livez, port: status }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /livez, port: status }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: status }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if $leaveSeconds }}
          lifecycle:
            preStop:
              sleep: { seconds: {{ $leaveSeconds }} }
          {{- end }}
          resources: {{ toJson .values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            {{- if $isExecutor }}
            # The default profiles forbid a sandbox its user namespace, its mounts and its own /proc.
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
            {{- else }}
            seccompProfile: { type: RuntimeDefault }
            {{- end }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if $isExecutor }}
            - { name: environments, mountPath: /var/cache/toolyard/environments }
            - { name: builds, mountPath: /var/cache/toolyard/builds }
            {{- end }}
            {{- if $all.caSecret }}
            - { name: ca, mountPath: /etc/toolyard/ca, readOnly: true }
            {{- end }}
            {{- if .values.tlsSecret }}
            - { name: tls, mountPath: /etc/toolyard/tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- if $isExecutor }}
        - { name: environments, emptyDir: {} }
        - { name: builds, emptyDir: {} }
        {{- end }}
        {{- with $all.caSecret }}
        # Only the certificate: the Secret may also hold the authority's key.
        - name: ca
          secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] }
        {{- end }}
        {{- with .values.tlsSecret }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "toolyard.metadata" . }}
spec:
  # Rounded up, so that a node can always be drained, and of two or more replicas one always stays.
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "toolyard.labels" . | nindent 6 }}
{{- if .ports }}
---
apiVersion: v1
kind: Service
{{ include "toolyard.metadata" . }}
spec:
  type: {{ .values.serviceType | default "ClusterIP" }}
  selector: {{- include "toolyard.labels" . | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - { name: {{ $name }}, port: {{ $port }} }
    {{- end }}
{{- end }}
{{- end }}
