# Prometheus alert rules. They expect each host's admin port to be scraped under the job name `tracio`.
groups:
  - name: tracio
    rules:
      - alert: TracioIsDown
        expr: up{job="tracio"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot reach the admin port.

      - alert: TracioCannotReachRedis
        expr: tracio_redis_nodes_down > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A Redis node is down, so first visits and decisions that need it fail.

      - alert: TracioDecisionsFail
        expr: >-
          rate(tracio_decisions_unanswered_total[5m]) > 0.01 * sum without (decision)
          (rate(tracio_decisions_total[5m]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of decisions get an error, so backends use their choice for an outage.

      - alert: TracioDropsEvents
        expr: increase(tracio_events_dropped_total[10m]) > 0 or increase(tracio_decisions_dropped_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: The spool or the disk is full, and new events are lost.

      - alert: TracioIsOverloaded
        expr: rate(tracio_shed_total[5m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Workers refuse requests for lack of CPU. Add cores or hosts.

      - alert: TracioHasInternalErrors
        expr: increase(tracio_requests_total{outcome="internal_error"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Requests fail with status 500. The log has the cause.

      - alert: TracioCannotWriteEvents
        expr: tracio_spool_bytes > 0 and increase(tracio_insert_failures_total[2m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: ClickHouse takes no events, so they wait on disk. Run tracio doctor.

      - alert: TracioSetsEventsAside
        expr: increase(tracio_events_rejected_total[1h]) > 0 or increase(tracio_spool_files_set_aside_total[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Some events were rejected or damaged. The log names their files.

      - alert: TracioDiskIsNearlyFull
        expr: tracio_disk_free_bytes < 2 * tracio_disk_floor_bytes or tracio_profiles_unsaved > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The data directory's disk is near the point where events are dropped.

      - alert: TracioErasureIsOverdue
        expr: tracio_erasures_overdue > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Erased data is hidden, but still on disk. The server's log says why.

      - alert: TracioDecisionsAreSlow
        expr: histogram_quantile(0.99, rate(tracio_decision_seconds_bucket[5m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of decisions take over 50 ms.

      - alert: TracioRulesFail
        expr: rate(tracio_rule_failures_total[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A rule cannot be worked out, so it does not match. The dashboard's Rules page names it.

      # These two compare a site's share in the last ten minutes with its share over the day before.
      - alert: TracioBlocksJump
        expr: >-
          sum by (site) (rate(tracio_site_decisions_total{decision="block"}[10m]))
          / sum by (site) (rate(tracio_site_decisions_total[10m]))
          > 0.05 + 1.5 * (
            sum by (site) (rate(tracio_site_decisions_total{decision="block"}[1d] offset 1h))
            / (sum by (site) (rate(tracio_site_decisions_total[1d] offset 1h)) > 0)
            or 0 * sum by (site) (tracio_site_decisions_total)
          )
          and sum by (site) (increase(tracio_site_decisions_total{decision="block"}[10m])) >= 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A site blocks far more than usual, for an attack or a wrong rule. The Rules page shows which.

      - alert: TracioEventsGoMissing
        expr: >-
          sum by (site) (rate(tracio_rule_matches_total{rule="no_event"}[10m]))
          / sum by (site) (rate(tracio_site_decisions_total[10m]))
          > 0.05 + 1.5 * (
            sum by (site) (rate(tracio_rule_matches_total{rule="no_event"}[1d] offset 1h))
            / (sum by (site) (rate(tracio_site_decisions_total[1d] offset 1h)) > 0)
            or 0 * sum by (site) (tracio_site_decisions_total)
          )
          and sum by (site) (increase(tracio_rule_matches_total{rule="no_event"}[10m])) >= 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Far more of a site's decisions come with no event. The agent fails to load, or a script leaves it out.

      - alert: TracioWebhookFails
        expr: >-
          tracio_webhook_waiting > 0 and rate(tracio_webhook_failed_attempts_total[30m]) > 0 and
          rate(tracio_webhook_delivered_total[30m]) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A webhook's receiver takes nothing. Deliveries are given up after a day.
