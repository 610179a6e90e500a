{{- $settings := dict "tls_cert" "/tls/tls.crt" "tls_key" "/tls/tls.key" "template_keys" "/keys/template.keys" }}
{{- /* A pod's own key would be an admin's, and would outlive the pod. */}}
{{- $_ := set $settings "local_key" false }}
{{- if .Values.triton.enabled }}
{{- $_ := set $settings "triton" (printf "%s-triton:8001" .Release.Name) }}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{- $_ := set $settings $name $value }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
  labels: {{- include "biomux.labels" . | nindent 4 }}
data:
  {{- range $name, $value := $settings }}
  {{- if kindIs "slice" $value }}
  {{- $value = join " " $value }}
  {{- else if not (kindIs "string" $value) }}
  {{- $value = toJson $value }}
  {{- end }}
  BIOMUX_{{ upper $name }}: {{ quote $value }}
  {{- end }}
