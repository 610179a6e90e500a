apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "biomux.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "biomux.labels" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc}
    {{- with .Values.service.httpPort }}
    - {name: https, port: {{ . }}, targetPort: https, appProtocol: https}
    {{- end }}
