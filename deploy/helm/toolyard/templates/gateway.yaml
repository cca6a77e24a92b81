{{- $values := .Values.gateway }}
{{- include "toolyard.workload" (dict
  "root" . "service" "gateway" "name" "gateway" "values" $values "replicas" $values.replicas
  "ports" (dict "agent" 5004 "tool" 5005 "isolated-agent" 5006 "isolated-tool" 5007 "grpc" 5008)
  "settings" (dict
    "TOOLYARD_GATEWAY_DRAIN_SECONDS" $values.drainSeconds "TOOLYARD_GRPC_TLS" (not (empty $values.tlsSecret))
    "TOOLYARD_AGENT_SERVICE_ADDRESS" (printf "%s-agent.%s.svc:5010" .Release.Name .Release.Namespace)
    "TOOLYARD_AGENT_SERVICE_TLS" (not (empty .Values.agent.tlsSecret)))
  "secrets" (list "TOOLYARD_AGENT_TOKEN")
) }}
