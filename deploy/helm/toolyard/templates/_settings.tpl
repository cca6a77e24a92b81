{{/*
The templates here and in _workload.tpl take one workload:
  root      the chart's context
  service   gateway, registry, execution, prompt-generation or agent
  name      the component's name, which for executors includes the pool
  values    its part of the values
  settings  the variables that the chart sets for it
  secrets   the variables that it takes from the Secret, under their own names; optionalSecrets likewise
*/}}
{{- define "toolyard.env" -}}
{{- $all := .root.Values }}
{{- $suffix := .service | upper | replace "-" "_" }}
{{- $fixed := merge (dict
  "TOOLYARD_HOST" "0.0.0.0"
  "TOOLYARD_STATUS_PORT" 9464
  "TOOLYARD_NATS_URL" $all.nats.url
  "TOOLYARD_NATS_USER" .service
  "TOOLYARD_S3_URL" $all.s3.url
  "TOOLYARD_S3_BUCKET" $all.s3.bucket
  "TOOLYARD_S3_REGION" $all.s3.region
) (.settings | default dict) }}
{{- $secrets := concat (list "TOOLYARD_S3_ACCESS_KEY" "TOOLYARD_S3_SECRET_KEY") (.secrets | default list) }}
{{- if ne .service "registry" }}
  {{- $secrets = append $secrets (printf "TOOLYARD_%s_TOKEN" $suffix) }}
  {{- $_ := set $fixed "TOOLYARD_REGISTRY_ADDRESS" (printf "%s-registry.%s.svc:5009" .root.Release.Name .root.Release.Namespace) }}
{{- end }}
{{- if $all.registry.tlsSecret }}
  {{- $_ := set $fixed "TOOLYARD_REGISTRY_TLS" true }}
{{- end }}
{{- if $all.caSecret }}
  {{- $_ := set $fixed "TOOLYARD_TLS_CA_FILE" "/etc/toolyard/ca/ca.crt" }}
{{- end }}
{{- if .values.tlsSecret }}
  {{- $_ := set $fixed "TOOLYARD_TLS_CERT_FILE" "/etc/toolyard/tls/tls.crt" }}
  {{- $_ := set $fixed "TOOLYARD_TLS_KEY_FILE" "/etc/toolyard/tls/tls.key" }}
{{- end }}

{{- $plain := deepCopy $fixed }}
{{- range $given := list $all.settings .values.settings }}
  {{- range $name, $value := $given }}
    {{- if hasKey $fixed $name }}
      {{- fail (printf "%s cannot be in `settings`, since the chart sets it; see values.yaml" $name) }}
    {{- end }}
    {{- if regexMatch "_(KEYS?|TOKEN|PASSWORD|MONGO_URL)$" $name }}
      {{- fail (printf "%s cannot be in `settings`; it belongs in the Secret %s" $name $all.secretName) }}
    {{- end }}
    {{- $_ := set $plain $name $value }}
  {{- end }}
{{- end }}

{{- range $name, $value := $plain }}
- name: {{ $name }}
  {{- /* Helm would print a large number with an exponent. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
- name: TOOLYARD_NATS_PASSWORD
  valueFrom:
    secretKeyRef: { name: {{ quote $all.secretName }}, key: TOOLYARD_NATS_PASSWORD_{{ $suffix }} }
{{- $optional := .optionalSecrets | default list }}
{{- range concat $secrets $optional }}
- name: {{ . }}
  valueFrom:
    secretKeyRef: { name: {{ quote $all.secretName }}, key: {{ . }}, optional: {{ has . $optional }} }
{{- end }}
{{- end }}
