# promtool test rules deploy/prometheus/alerts.test.yml
# Each test lists all the alerts that fire, so it also shows that the others are silent.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: no target at all
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: &firing count by (alertname, queue, server, sink, model) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SumgateMetricsDown"}', value: 1}

  - name: a short gap passes, a long one does not, and Redis is told from the exporter
    interval: 1m
    input_series:
      - {series: 'up{job="sumgate"}', values: 1 0 1 1 0 0 0 1 1 1 1}
      - {series: sumgate_redis_up, values: 1 stale 0 1 stale _ _ 1 0 0 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="SumgateMetricsDown"}', value: 1}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="SumgateRedisDown"}', value: 1}
      - {expr: *firing, eval_time: 10m, exp_samples: []}

  - name: queues without a worker, idle, paused and slow
    interval: 1m
    input_series:
      - &up {series: 'up{job="sumgate"}', values: 1+0x200}
      - {series: 'sumgate_queue_workers{queue="judge"}', values: 0 0 0 0 1+0x200}
      - {series: 'sumgate_backlog{queue="judge"}', values: 9+0x200}
      - {series: 'sumgate_queue_workers{queue="translate"}', values: 0+0x200}
      - {series: 'sumgate_backlog{queue="translate"}', values: 0+0x200}
      - {series: 'sumgate_queue_workers{queue="regenerate"}', values: 0+0x200}
      - {series: 'sumgate_backlog{queue="regenerate"}', values: 9+0x200}
      - {series: 'sumgate_queue_paused{queue="regenerate"}', values: 1+0x200}
      - {series: 'sumgate_backlog_oldest_seconds{queue="regenerate"}', values: 0+60x200}
      - {series: 'sumgate_backlog_oldest_seconds{queue="finalize"}', values: 0+60x30 0+0x170}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SumgateNoWorker", queue="judge"}', value: 1}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="SumgateBacklogOld", queue="finalize"}', value: 1}
      - expr: *firing
        eval_time: 121m
        exp_samples:
          - {labels: '{alertname="SumgateQueueLeftPaused", queue="regenerate"}', value: 1}

  - name: Redis fills up, and one without a limit never does
    interval: 1m
    input_series:
      - *up
      - {series: sumgate_redis_memory_bytes, values: 70 85 85 85 100 100 100}
      - {series: sumgate_redis_memory_limit_bytes, values: 100+0x5 0}
      - {series: 'sumgate_redis_outage{cause="full"}', values: 0 0 0 0 1 1 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SumgateRedisNearlyFull"}', value: 1}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SumgateRedisNearlyFull"}', value: 1}
          - {labels: '{alertname="SumgateRedisRefuses"}', value: 1}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: a pool keeps dying, and results go unread
    interval: 1m
    input_series:
      - *up
      - {series: sumgate_workers_failing, values: 0 1 1 1}
      - {series: sumgate_results_overdue, values: 0 0 0 4}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SumgatePoolFailing"}', value: 1}
          - {labels: '{alertname="SumgateResultsOverdue"}', value: 1}

  - name: a wrong key is urgent, an outage is given time
    interval: 1m
    input_series:
      - *up
      - {series: 'sumgate_breaker_state{server="model", state="closed"}', values: 0+0x6 1+0x3}
      - {series: 'sumgate_breaker_state{server="model", state="open"}', values: 1+0x6 0+0x3}
      - {series: 'sumgate_breaker_state{server="translator", state="paused"}', values: 1 1 0+0x8}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="SumgateServerRefuses", server="translator"}', value: 1}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SumgateServerDown", server="model"}', value: 1}
      - {expr: *firing, eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: SumgateServerRefuses
        eval_time: 1m
        exp_alerts:
          - exp_labels: {area: infrastructure, severity: critical, server: translator, state: paused}
            exp_annotations: {summary: The translator refuses all calls. Waiting will not help.}

  - name: losses fire when they happen, and not for ever
    interval: 1m
    input_series:
      - *up
      - {series: sumgate_intake_held_up, values: 0+0x9 1 1 1 0+0x30}
      - {series: sumgate_dead_letters_total, values: 7+0x9 8+0x30}
      - {series: 'sumgate_sink_lag_seconds{sink="otlp"}', values: 0+60x15 0+0x30}
      - {series: 'sumgate_sink_lag_seconds{sink="stdout"}', values: 1+0x40}
      - {series: 'sumgate_events_dropped_total{sink="otlp"}', values: 0+0x9 40+0x30}
      - {series: 'sumgate_events_dropped_total{sink="stdout"}', values: 0+0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="SumgateIntakeHeldUp"}', value: 1}
          - {labels: '{alertname="SumgateDeadLetters"}', value: 1}
          - {labels: '{alertname="SumgateSinkBehind", sink="otlp"}', value: 1}
          - {labels: '{alertname="SumgateEventsDropped", sink="otlp"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}

  - name: bad answers raise quality alerts only, and only with enough of them
    interval: 1m
    input_series:
      - *up
      - {series: 'sumgate_first_attempts_total{model="bad", result="pass"}', values: 0+6x60}
      - {series: 'sumgate_first_attempts_total{model="bad", result="reject"}', values: 0+4x60}
      - {series: 'sumgate_first_attempts_total{model="good", result="pass"}', values: 0+8x60}
      - {series: 'sumgate_first_attempts_total{model="good", result="reject"}', values: 0+2x60}
      - {series: 'sumgate_first_attempts_total{model="rare", result="pass"}', values: 0+0x60}
      - {series: 'sumgate_first_attempts_total{model="rare", result="reject"}', values: 0+1x60}
      - {series: 'sumgate_chunks_total{instance="a", status="accepted"}', values: 0+94x60}
      - {series: 'sumgate_chunks_total{instance="a", status="failed"}', values: 0+3x60}
      - {series: 'sumgate_chunks_total{instance="a", status="held"}', values: 0+3x60}
      - {series: 'sumgate_chunks_total{instance="b", status="accepted"}', values: 0+96x60}
      - {series: 'sumgate_chunks_total{instance="b", status="failed"}', values: 0+4x60}
      - {series: 'sumgate_chunks_total{instance="c", status="failed"}', values: 0+1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="SumgateFirstPassLow", model="bad"}', value: 1}
          - {labels: '{alertname="SumgateChunksUnaccepted"}', value: 1}

  - name: a held chunk is overdue after a day, and its expiry is told
    interval: 1m
    input_series:
      - *up
      - {series: sumgate_held_oldest_seconds, values: 85800+60x19 0+0x30}
      - {series: sumgate_dead_letters_overdue, values: 0+0x19 1+0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="SumgateReviewOverdue"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="SumgateDeadLettersOverdue"}', value: 1}
