{{- $values := .Values.registry }}
{{- include "toolyard.workload" (dict
  "root" . "service" "registry" "name" "registry" "values" $values "replicas" $values.replicas
  "ports" (dict "grpc" 5009)
  "settings" (dict "TOOLYARD_REGISTRY_LISTEN" "0.0.0.0:5009" "TOOLYARD_NATS_REPLICAS" .Values.nats.replicas)
  "secrets" (list
    "TOOLYARD_MONGO_URL" "TOOLYARD_ADMIN_KEY" "TOOLYARD_MASTER_KEY"
    "TOOLYARD_GATEWAY_TOKEN" "TOOLYARD_EXECUTION_TOKEN" "TOOLYARD_PROMPT_GENERATION_TOKEN" "TOOLYARD_AGENT_TOKEN")
  "optionalSecrets" (list "TOOLYARD_OTHER_MASTER_KEYS" "H2OGPT_H2OGPT_API_KEYS")
) }}
