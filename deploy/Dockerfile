# From the repository's root: docker build -f deploy/Dockerfile -t biomux .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/biomux \
    && /opt/biomux/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt '.[postgres]'
# On ARM, pip has left wsq out, because it has no wheel there.
RUN /opt/biomux/bin/python -c 'import wsq' 2>/dev/null \
    || (apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev \
        && deploy/install-wsq /opt/biomux/bin/python)

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home biomux && install -d -o biomux -g biomux /data /models
COPY --from=build /opt/biomux /opt/biomux
# Only /data, /models and /tmp are written to, so the root can be read-only.
ENV PATH=/opt/biomux/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    BIOMUX_DATA_DIR=/data \
    BIOMUX_MODELS_DIR=/models \
    BIOMUX_HOST=0.0.0.0 \
    BIOMUX_CONSOLE_HOST=0.0.0.0 \
    BIOMUX_CONSOLE_PORT=8750 \
    BIOMUX_METRICS_HOST=0.0.0.0 \
    BIOMUX_LOG_FORMAT=json \
    BIOMUX_LOG_LEVEL=info
USER 10001:10001
EXPOSE 50051 8750 9464
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/ready')"]
ENTRYPOINT ["biomux"]
CMD ["serve", "--json"]
