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
    SUMGATE_REDIS_URL: redis://redis:6379/0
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
    command: [worker, --queues, "regenerate,translate,finalize"]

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

volumes:
  redis:
  ollama:
  libretranslate:
