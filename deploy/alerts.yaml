# Prometheus alert rules. Every gateway reports the same queues, so those figures are joined with max, not sum.
groups:
  - name: toolyard
    rules:
      - alert: ToolyardPoolHasNoExecutor
        expr: max by (pool) (toolyard_executors) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No executor accepts jobs for the pool {{ $labels.pool }}
          description: Callers get 503, and queued jobs wait. Read the executors' logs, or start one.

      - alert: ToolyardQueueIsSlow
        expr: max by (pool) (toolyard_queue_oldest_age_seconds) > 30
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A job in the pool {{ $labels.pool }} has waited {{ $value | humanizeDuration }}
          description: The pool gets more work than it can run. Add executors.

      - alert: ToolyardQueuesAreUnknown
        expr: absent(toolyard_queue_depth)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No gateway reports the job queues
          description: NATS does not answer, no gateway is scraped, or no executor has ever started.

      - alert: ToolyardJobsAreLost
        expr: sum by (pool) (increase(toolyard_jobs_total{status="lost"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: The pool {{ $labels.pool }} gave up on a job
          description: Every attempt at the job ended without a result. Look for executors that crash or cannot reach the store.

      - alert: ToolyardServerErrors
        expr: |
          sum(rate(toolyard_http_requests_total{status=~"5..", route!="/health"}[5m]))
            / sum(rate(toolyard_http_requests_total{route!="/health"}[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests end in a server error"
          description: The gateways' logs give each error's code. Code that fails in a sandbox is not counted here.

      - alert: ToolyardIsSheddingLoad
        expr: |
          sum(rate(toolyard_http_requests_total{status="429"}[5m]))
            / sum(rate(toolyard_http_requests_total{route!="/health"}[5m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests are refused with 429"
          description: A queue is full, or a key is over its quota.

      - alert: ToolyardSparesRunOut
        expr: sum(rate(toolyard_spares_total{result="miss"}[10m])) / sum(rate(toolyard_spares_total[10m])) > 0.5
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs wait for a sandbox to be made"
          description: Jobs come faster than executors replace their spares. More executors would shorten short jobs.
