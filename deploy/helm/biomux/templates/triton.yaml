{{- if .Values.triton.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-triton
  labels: {{- include "biomux.tritonLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.triton.replicas }}
  selector:
    matchLabels: {{- include "biomux.tritonLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "biomux.tritonLabels" . | nindent 8 }}
    spec:
      {{- include "biomux.pod" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.triton.nodeSelector }}
      tolerations: {{ toJson .Values.triton.tolerations }}
      initContainers:
        {{- if not .Values.modelsClaim }}
        {{- include "biomux.pull" . | nindent 8 }}
        {{- end }}
        - name: export
          {{- include "biomux.container" . | nindent 10 }}
          args: [triton, export, /repository, {{ ternary "--gpu" "--cpu" .Values.triton.gpu }}]
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: repository, mountPath: /repository}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: triton
          image: {{ .Values.triton.image | quote }}
          {{- include "biomux.confined" . | nindent 10 }}
          args:
            - tritonserver
            - --model-repository=/repository
            - --allow-http=false
            - --allow-metrics=false
            # These calls can't be turned off, so they get a password that no other pod is given.
            - --grpc-restricted-protocol=shared-memory,model-repository,statistics,trace,logging:key=$(POD_UID)
          env:
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          ports:
            - {name: grpc, containerPort: 8001}
          readinessProbe: {grpc: {port: 8001}, periodSeconds: 2}
          {{- if .Values.triton.gpu }}
          resources: {limits: {nvidia.com/gpu: 1}}
          {{- end }}
          volumeMounts:
            - {name: repository, mountPath: /repository, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "biomux.volumes" . | nindent 8 }}
        - {name: repository, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-triton
  labels: {{- include "biomux.tritonLabels" . | nindent 4 }}
spec:
  selector: {{- include "biomux.tritonLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
{{- end }}
