name: image

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  smoke-test:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: amd64, runner: ubuntu-24.04 }
          - { platform: arm64, runner: ubuntu-24.04-arm }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build and start
        run: |
          cp deploy/smoke/settings.env .env
          docker compose up --build --wait --wait-timeout 180
      - name: Smoke test
        run: docker compose exec -T model python - < deploy/smoke/smoke.py
      - name: Logs
        if: failure()
        run: docker compose logs
      - name: Build with extras
        run: docker compose build --build-arg 'EXTRAS=[local,otlp,translate]' model
