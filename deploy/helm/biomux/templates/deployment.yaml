{{- $secret := required "Set secret to a Secret with database-url and template.keys." .Values.secret | quote }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "biomux.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "biomux.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "biomux.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum | quote }}
    spec:
      {{- include "biomux.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 30
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "biomux.labels" . | nindent 14 }}
      {{- if not (or .Values.triton.enabled .Values.settings.triton .Values.modelsClaim) }}
      initContainers: {{- include "biomux.pull" . | nindent 8 }}
      {{- end }}
      containers:
        - name: biomux
          {{- include "biomux.container" . | nindent 10 }}
          env:
            - name: BIOMUX_DATABASE_URL
              valueFrom: {secretKeyRef: {name: {{ $secret }}, key: database-url}}
            - name: BIOMUX_REDIS_URL
              valueFrom: {secretKeyRef: {name: {{ $secret }}, key: redis-url, optional: true}}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: https, containerPort: 8750}
            - {name: metrics, containerPort: 9464}
          # The gRPC port opens once the gallery is loaded. Kubernetes' gRPC probes can't speak TLS.
          startupProbe: {tcpSocket: {port: grpc}, periodSeconds: 2, failureThreshold: 900}
          readinessProbe: {httpGet: {port: metrics, path: /ready}, periodSeconds: 2, timeoutSeconds: 2}
          # Not /ready: a restart does nothing for a database that is down.
          livenessProbe: {tcpSocket: {port: grpc}, periodSeconds: 10, failureThreshold: 6}
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}} # until the Service has stopped sending calls
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: models, mountPath: /models}
            - {name: tmp, mountPath: /tmp}
            - {name: keys, mountPath: /keys, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        {{- include "biomux.volumes" . | nindent 8 }}
        - {name: data, emptyDir: {}}
        - name: keys
          secret:
            secretName: {{ $secret }}
            defaultMode: 0440
            items: [{key: template.keys, path: template.keys}]
        - name: tls
          secret:
            secretName: {{ required "Set tlsSecret: the server listens beyond loopback with TLS only." .Values.tlsSecret | quote }}
            defaultMode: 0440
