# ./make-secrets && docker compose --profile cpu up --build      (or --profile gpu)
name: biomux

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-biomux: &biomux
  <<: *confined
  image: biomux
  pull_policy: never

x-export: &export
  <<: *biomux
  entrypoint: [sh, -c, 'biomux models pull && biomux triton export /models/repository "$$@"', export]
  healthcheck: {disable: true}
  volumes: ["models:/models"]

x-triton: &triton
  <<: *confined
  image: nvcr.io/nvidia/tritonserver:26.12-py3
  user: "10001:10001"
  command:
    - tritonserver
    - --model-repository=/models/repository
    - --allow-http=false
    - --allow-metrics=false
    # These calls can't be turned off, so they get a password that no other service is given.
    - --grpc-restricted-protocol=shared-memory,model-repository,statistics,trace,logging:key=${TRITON_PASSWORD:?run make-secrets}
  restart: unless-stopped
  shm_size: 256m
  volumes: ["models:/models:ro"]
  networks: {inference: {aliases: [triton]}}

services:
  biomux:
    <<: *biomux
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    stop_grace_period: 20s
    deploy: {replicas: 2}
    ports: ["127.0.0.1:50051-50052:50051", "127.0.0.1:8750-8751:8750"]
    networks: [default, inference]
    secrets: [tls.crt, tls.key]
    volumes: ["data:/data"] # the template key and the local API key, which the replicas share
    environment:
      BIOMUX_WORKERS: 2
      BIOMUX_TLS_CERT: /run/secrets/tls.crt
      BIOMUX_TLS_KEY: /run/secrets/tls.key
      BIOMUX_DATABASE_URL: postgresql+psycopg://biomux:${POSTGRES_PASSWORD:?run make-secrets}@postgres/biomux
      BIOMUX_REDIS_URL: redis://:${REDIS_PASSWORD:?run make-secrets}@redis
      BIOMUX_TRITON: triton:8001
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}

  export-gpu:
    <<: *export
    profiles: [gpu]
    command: [--gpu]

  export-cpu:
    <<: *export
    profiles: [cpu]
    command: [--cpu]

  triton-gpu:
    <<: *triton
    profiles: [gpu]
    depends_on: {export-gpu: {condition: service_completed_successfully}}
    deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}}

  triton-cpu:
    <<: *triton
    profiles: [cpu]
    depends_on: {export-cpu: {condition: service_completed_successfully}}

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: biomux
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=biomux]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    # Nothing goes to disk: SQL can refill it, and an erased subject must not linger in a snapshot.
    command: [--requirepass, "${REDIS_PASSWORD:?run make-secrets}", --save, "", --appendonly, "no"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make-secrets}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/biomux.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/biomux.yml:ro
      - ./grafana/dashboards:/etc/biomux/dashboards:ro

networks:
  inference: {internal: true} # only the replicas reach Triton, and it reaches nothing else

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}

volumes: {data: {}, models: {}, postgres: {}, prometheus: {}}
