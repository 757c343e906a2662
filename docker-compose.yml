# docs/deploying.md explains this file. The workers' settings go in .env.
name: sumgate

x-worker: &worker
  build: .
  init: true
  restart: unless-stopped
  # Longer than SUMGATE_SHUTDOWN_SECONDS, so that calls in hand are finished or handed back.
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    SUMGATE_REDIS_URL: redis://:${REDIS_PASSWORD:?put one in .env, as docs/deploying.md shows}@redis:6379/0
  depends_on:
    redis:
      condition: service_healthy
  logging:
    driver: local

services:
  redis:
    image: redis:8
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      # Every user of the host can reach the port below.
      - --requirepass
      - ${REDIS_PASSWORD:?put one in .env, as docs/deploying.md shows}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    healthcheck:
      # redis-cli exits with 0 while Redis is still loading its file.
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s
      retries: 24

  judge:
    <<: *worker
    command: [worker, --queues, judge]

  model:
    <<: *worker
    command: [worker, --queues, "regenerate,translate,verify,finalize"]

  serve:
    <<: *worker
    profiles: [serve]
    build:
      context: .
      args:
        EXTRAS: "[serve]"
    # It starts only with SUMGATE_HTTP_TOKEN in .env.
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:${HTTP_PORT:-8400}:8400
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]

  ollama:
    profiles: [models]
    image: ollama/ollama:0.24.0
    restart: unless-stopped
    environment:
      OLLAMA_NO_CLOUD: "1"
      # Ollama cuts a longer prompt without a word.
      OLLAMA_CONTEXT_LENGTH: "8192"
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: ["CMD", "ollama", "list"]
      interval: 10s

  ollama-pull:
    profiles: [models]
    image: ollama/ollama:0.24.0
    command: [pull, "${SUMGATE_MODEL:-qwen2.5:7b}"]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama:
        condition: service_healthy

  libretranslate:
    profiles: [models]
    image: libretranslate/libretranslate:latest
    restart: unless-stopped
    environment:
      LT_LOAD_ONLY: ${TRANSLATOR_LANGUAGES:-en,ko}
      LT_DISABLE_WEB_UI: "true"
    volumes:
      - libretranslate:/home/libretranslate/.local

  metrics:
    <<: *worker
    profiles: [monitoring]
    # Reached by Prometheus on the compose network; no port is published.
    command: [metrics, --host, 0.0.0.0, --port, "9464"]
    # The image's check looks for a worker.
    healthcheck:
      disable: true

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:${PROMETHEUS_PORT:-9090}:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Anyone on this machine may look. There is no administrator, so no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sumgate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  prometheus:
  redis:
  ollama:
  libretranslate:
