# docs/operating.md has each alert's likely cause and the command to run.
# A rejected summary is a normal event: no alert of the area `quality` is critical, and no alert
# of the area `infrastructure` looks at rejections.
groups:
  - name: sumgate-infrastructure
    rules:
      - alert: SumgateMetricsDown
        expr: up{job="sumgate"} == 0 or absent(up{job="sumgate"})
        for: 2m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: Prometheus cannot scrape sumgate, so no other alert can fire.

      - alert: SumgateRedisDown
        expr: sumgate_redis_up == 0
        for: 1m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: Redis does not answer.

      - alert: SumgateRedisRefuses
        expr: sumgate_redis_outage == 1 unless ignoring (cause) sumgate_redis_up == 0
        for: 1m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: "Redis takes no new work: {{ $labels.cause }}."

      - alert: SumgateRedisNearlyFull
        expr: sumgate_redis_memory_bytes / (sumgate_redis_memory_limit_bytes > 0) >= 0.8
        for: 2m
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: Redis has used 80% of its maxmemory, and refuses new work when it is full.

      - alert: SumgateResultsOverdue
        expr: sumgate_results_overdue > 0
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: Results are past the retention and unread. They stay, and will pause intake.

      - alert: SumgateDeadLettersOverdue
        expr: sumgate_dead_letters_overdue > 0
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: Dead letters are past the retention. They stay until they are purged.

      - alert: SumgatePoolFailing
        expr: sumgate_workers_failing > 0
        for: 2m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: A worker pool keeps dying.

      - alert: SumgateNoWorker
        expr: sumgate_queue_workers == 0 and sumgate_backlog > 0 unless sumgate_queue_paused == 1
        for: 2m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: "Work waits in {{ $labels.queue }}, and no worker consumes it."

      - alert: SumgateBacklogOld
        expr: sumgate_backlog_oldest_seconds > 900 unless sumgate_queue_paused == 1
        for: 5m
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: "Work has waited in {{ $labels.queue }} for over 15 minutes."

      - alert: SumgateQueueLeftPaused
        expr: sumgate_queue_paused == 1 and sumgate_backlog > 0
        for: 2h
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: "Work has waited for two hours in {{ $labels.queue }}, which is paused."

      - alert: SumgateServerDown
        expr: sumgate_breaker_state{state="open"} == 1
        for: 5m
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: "Calls to the {{ $labels.server }} keep failing."

      - alert: SumgateServerRefuses
        expr: sumgate_breaker_state{state="paused"} == 1
        for: 1m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: "The {{ $labels.server }} refuses all calls. Waiting will not help."

      - alert: SumgateIntakeHeldUp
        expr: sumgate_intake_held_up == 1
        for: 2m
        labels: {area: infrastructure, severity: critical}
        annotations:
          summary: Intake has stopped for a consumer group that is far behind.

      - alert: SumgateDeadLetters
        expr: increase(sumgate_dead_letters_total[15m]) > 0
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: Messages could not be taken.

      - alert: SumgateSinkBehind
        expr: sumgate_sink_lag_seconds > 300
        for: 5m
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: "The sink {{ $labels.sink }} is over 5 minutes behind."

      - alert: SumgateEventsDropped
        expr: increase(sumgate_events_dropped_total[15m]) > 0
        labels: {area: infrastructure, severity: warning}
        annotations:
          summary: "The sink {{ $labels.sink }} refused events, or did not take them in time."

  # Each needs 50 cases in its window, so that a quiet hour's few rejections say nothing.
  - name: sumgate-quality
    rules:
      - alert: SumgateFirstPassLow
        expr: |
          sum without (result) (increase(sumgate_first_attempts_total{result="pass"}[30m]))
            / (sum without (result) (increase(sumgate_first_attempts_total[30m])) >= 50) < 0.7
        for: 15m
        labels: {area: quality, severity: info}
        annotations:
          summary: "Under 70% of the first answers of {{ $labels.model }} pass."

      - alert: SumgateChunksUnaccepted
        expr: |
          sum without (status) (increase(sumgate_chunks_total{status!="accepted"}[30m]))
            / (sum without (status) (increase(sumgate_chunks_total[30m])) >= 50) > 0.05
        for: 15m
        labels: {area: quality, severity: warning}
        annotations:
          summary: Over 5% of chunks end failed or held.

  - name: sumgate-review
    rules:
      - alert: SumgateReviewOverdue
        expr: sumgate_held_oldest_seconds > 86400
        labels: {area: quality, severity: warning}
        annotations:
          summary: A held chunk has waited a day for a review.
