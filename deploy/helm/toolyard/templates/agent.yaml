{{- $values := .Values.agent }}
{{- include "toolyard.workload" (dict
  "root" . "service" "agent" "name" "agent" "values" $values "replicas" $values.replicas
  "ports" (dict "grpc" 5010)
  "settings" (dict
    "TOOLYARD_AGENT_SERVICE_LISTEN" "0.0.0.0:5010" "TOOLYARD_AGENT_DRAIN_SECONDS" $values.drainSeconds
    "TOOLYARD_AGENT_SERVICE_TLS" (not (empty $values.tlsSecret)))
  "optionalSecrets" (list "TOOLYARD_LLM_API_KEY")
) }}
