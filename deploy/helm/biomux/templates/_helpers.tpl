{{- define "biomux.labels" -}}
app.kubernetes.io/name: biomux
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "biomux.tritonLabels" -}}
app.kubernetes.io/name: triton
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "biomux.pod" -}}
# A Service named biomux would otherwise set BIOMUX_* variables, which the server reads as settings.
enableServiceLinks: false
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "biomux.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "biomux.container" -}}
image: {{ required "Set image to the one that you built from deploy/Dockerfile." .Values.image | quote }}
{{ include "biomux.confined" . }}
envFrom:
  - configMapRef: {name: {{ .Release.Name }}-settings}
{{- end }}

{{- define "biomux.pull" -}}
- name: pull
  {{- include "biomux.container" . | nindent 2 }}
  args: [models, pull]
  volumeMounts:
    - {name: models, mountPath: /models}
    - {name: tmp, mountPath: /tmp}
{{- end }}

{{- define "biomux.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- if .Values.modelsClaim }}
- {name: models, persistentVolumeClaim: {claimName: {{ .Values.modelsClaim | quote }}, readOnly: true}}
{{- else }}
- {name: models, emptyDir: {}}
{{- end }}
{{- end }}
