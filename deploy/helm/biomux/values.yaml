# Required: the image that you built from deploy/Dockerfile.
image: ""
imagePullSecrets: []

# Required: a Secret with database-url, template.keys and, for Redis, redis-url.
secret: ""
# Required: a Secret of type kubernetes.io/tls.
tlsSecret: ""

replicas: 2
autoscaling:
  enabled: false
  maxReplicas: 10
  cpuPercent: 60

# Any setting of the server. Its default for workers goes by the node's cores, so keep this one.
settings:
  workers: 1

resources:
  requests: {cpu: 2, memory: 2Gi}
  limits: {memory: 4Gi}

service:
  type: ClusterIP
  port: 50051
  # The HTTP API and the console, over TLS. 0 leaves them out.
  httpPort: 8750

# A claim that holds the model files. Without one, each pod that runs models downloads them.
modelsClaim: ""

triton:
  enabled: false
  image: nvcr.io/nvidia/tritonserver:26.12-py3
  replicas: 1
  gpu: true
  nodeSelector: {}
  tolerations: []

# Takes effect if the cluster's network plugin enforces policies. Only the replicas may call Triton.
networkPolicy:
  enabled: true
  # Who may call gRPC and HTTP, as NetworkPolicy peers. An empty list allows anyone.
  clients: []
  # Who may read the metrics, which need no key. The default is any pod in the cluster; an empty list allows no one.
  scrapers:
    - namespaceSelector: {}

monitoring:
  # A PodMonitor and a PrometheusRule, for the Prometheus operator.
  operator: false
  labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboards: false

nodeSelector: {}
tolerations: []
