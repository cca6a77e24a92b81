{{- $values := .Values.promptGeneration }}
{{- include "toolyard.workload" (dict
  "root" . "service" "prompt-generation" "name" "prompt-generation" "values" $values "replicas" $values.replicas
  "optionalSecrets" (list "TOOLYARD_LLM_API_KEY")
) }}
