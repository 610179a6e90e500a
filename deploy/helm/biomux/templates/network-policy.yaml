{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "biomux.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "biomux.labels" . | nindent 6 }}
  # Not Egress: the chart doesn't know where PostgreSQL and Redis are.
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 50051}{{ if .Values.service.httpPort }}, {port: 8750}{{ end }}]
      from: {{ toJson .Values.networkPolicy.clients }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 9464}]
      from: {{ toJson . }}
    {{- end }}
{{- if .Values.triton.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}-triton
  labels: {{- include "biomux.tritonLabels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "biomux.tritonLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8001}]
      from:
        - podSelector:
            matchLabels: {{- include "biomux.labels" . | nindent 14 }}
  {{- if not .Values.modelsClaim }}
  # DNS and HTTPS, to download the models.
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 443}]
  {{- end }}
{{- end }}
{{- end }}
