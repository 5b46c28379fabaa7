groups:
  - name: tagmill
    rules:
      # During a rebalance, two workers may report one partition.
      - record: job:tagmill_consumer_lag:sum
        expr: sum by (job) (max by (job, topic, partition) (tagmill_consumer_lag))

      - alert: TagmillLagGrowing
        expr: job:tagmill_consumer_lag:sum > 1000 and deriv(job:tagmill_consumer_lag:sum[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is falling behind its arrivals."
          runbook: docs/alerts.md#tagmilllaggrowing

      # 15 minutes in all, since one file may rightly take limits.read_seconds, which is 10.
      - alert: TagmillNoProgress
        expr: |
          sum by (job, instance) (tagmill_consumer_lag) > 0
          and sum by (job, instance) (rate(tagmill_messages_total[2m])) == 0
        for: 13m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has arrivals waiting and commits none."
          runbook: docs/alerts.md#tagmillnoprogress

      - alert: TagmillDeadLetterShare
        expr: |
          sum by (job) (rate(tagmill_messages_total{outcome="dead_letter"}[15m]))
          / sum by (job) (rate(tagmill_messages_total{outcome!="skipped"}[15m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the arrivals of {{ $labels.job }} fail."
          runbook: docs/alerts.md#tagmilldeadlettershare

      - alert: TagmillStorageAway
        expr: sum by (job, instance) (tagmill_paused_partitions{reason="storage"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach a share or bucket."
          runbook: docs/alerts.md#tagmillstorageaway

      # Under service discovery, a dead worker is not down but absent.
      - alert: TagmillWorkerDown
        expr: up{job=~"tagmill-worker.*"} == 0 or absent(up{job="tagmill-worker"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "Every worker" }} of {{ $labels.job }} is down.'
          runbook: docs/alerts.md#tagmillworkerdown

      - alert: TagmillMixedConfigurations
        expr: count by (job, group) (count by (job, group, config) (tagmill_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.group }} runs {{ $value }} configurations."
          runbook: docs/alerts.md#tagmillmixedconfigurations

      # The counter begins above zero, so `increase` would miss the first loss.
      - alert: TagmillArrivalsLost
        expr: |
          tagmill_offsets_lost_total > 0
          unless tagmill_offsets_lost_total == tagmill_offsets_lost_total offset 1h
        labels: {severity: critical}
        annotations:
          summary: "Retention deleted unread arrivals from {{ $labels.topic }}."
          runbook: docs/alerts.md#tagmillarrivalslost

      - alert: TagmillRemovalsHeld
        expr: tagmill_watch_held_removals > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The watcher {{ $labels.instance }} holds {{ $value }} removals."
          runbook: docs/alerts.md#tagmillremovalsheld

      # An indexer waits out any outage, so it fails by trying again and getting nothing done.
      - alert: TagmillIndexerStalled
        expr: |
          (
            sum by (job, instance) (rate(tagmill_index_retries_total[2m])) > 0
            unless sum by (job, instance) (rate(tagmill_index_events_total[2m])) > 0
          )
          or sum by (job, instance) (up{job=~"tagmill-indexer.*"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The indexer {{ $labels.instance }} is down or cannot write."
          runbook: docs/alerts.md#tagmillindexerstalled

      - alert: TagmillDocumentsRefused
        expr: |
          tagmill_index_events_total{outcome="refused"} > 0
          unless tagmill_index_events_total == tagmill_index_events_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: "The index refused documents from {{ $labels.instance }}."
          runbook: docs/alerts.md#tagmilldocumentsrefused
