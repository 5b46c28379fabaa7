# promtool test rules deploy/prometheus/alerts_test.yml
# Each alert has a case that must fire, and beside it cases that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: lag alerts only when it is large and grows
    interval: 1m
    input_series:
      - {series: 'tagmill_consumer_lag{job="grows", partition="0"}', values: 2000+100x30}
      - {series: 'tagmill_consumer_lag{job="drains", partition="0"}', values: 90000-100x30}
      - {series: 'tagmill_consumer_lag{job="small", partition="0"}', values: 0+10x30}
      - {series: 'tagmill_consumer_lag{job="twice", partition="0", instance="a"}', values: 600+1x30}
      - {series: 'tagmill_consumer_lag{job="twice", partition="0", instance="b"}', values: 600+1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: TagmillLagGrowing}
      - eval_time: 25m
        alertname: TagmillLagGrowing
        exp_alerts:
          - exp_labels: {job: grows, severity: warning}
            exp_annotations:
              summary: grows is falling behind its arrivals.
              runbook: docs/alerts.md#tagmilllaggrowing

  - name: a stuck worker alerts, but not an idle one, a busy one or one long file
    interval: 1m
    input_series:
      - {series: 'tagmill_consumer_lag{job="w", instance="stuck"}', values: 5x20}
      - {series: 'tagmill_messages_total{job="w", instance="stuck"}', values: 9x20}
      - {series: 'tagmill_consumer_lag{job="w", instance="idle"}', values: 0x20}
      - {series: 'tagmill_messages_total{job="w", instance="idle"}', values: 9x20}
      - {series: 'tagmill_consumer_lag{job="w", instance="busy"}', values: 5x20}
      - {series: 'tagmill_messages_total{job="w", instance="busy"}', values: 9+1x20}
      - {series: 'tagmill_consumer_lag{job="w", instance="long"}', values: 5x20}
      - {series: 'tagmill_messages_total{job="w", instance="long"}', values: 9x10 10x9}
    alert_rule_test:
      - {eval_time: 10m, alertname: TagmillNoProgress}
      - eval_time: 16m
        alertname: TagmillNoProgress
        exp_alerts:
          - exp_labels: {job: w, instance: stuck, severity: critical}
            exp_annotations:
              summary: stuck has arrivals waiting and commits none.
              runbook: docs/alerts.md#tagmillnoprogress

  - name: skips do not water down the dead letters' share
    interval: 1m
    input_series:
      - {series: 'tagmill_messages_total{job="bad", outcome="dead_letter"}', values: 0+10x30}
      - {series: 'tagmill_messages_total{job="bad", outcome="published"}', values: 0+90x30}
      - {series: 'tagmill_messages_total{job="bad", outcome="skipped"}', values: 0+9000x30}
      - {series: 'tagmill_messages_total{job="fine", outcome="dead_letter"}', values: 0+1x30}
      - {series: 'tagmill_messages_total{job="fine", outcome="published"}', values: 0+99x30}
      - {series: 'tagmill_messages_total{job="idle", outcome="dead_letter"}', values: 7x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: TagmillDeadLetterShare
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations:
              summary: 10% of the arrivals of bad fail.
              runbook: docs/alerts.md#tagmilldeadlettershare

  - name: storage alerts only when it stays away
    interval: 1m
    input_series:
      - {series: 'tagmill_paused_partitions{job="w", instance="a", reason="storage"}', values: 3x10}
      - series: 'tagmill_paused_partitions{job="w", instance="b", reason="storage"}'
        values: 0x4 3x2 0x2
      - {series: 'tagmill_paused_partitions{job="w", instance="c", reason="kafka"}', values: 3x10}
    alert_rule_test:
      - eval_time: 7m
        alertname: TagmillStorageAway
        exp_alerts:
          - exp_labels: {job: w, instance: a, severity: critical}
            exp_annotations:
              summary: a cannot reach a share or bucket.
              runbook: docs/alerts.md#tagmillstorageaway

  - name: one worker is down, and later all have left service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="tagmill-worker", instance="a"}', values: 1x10 stale}
      - {series: 'up{job="tagmill-worker", instance="b"}', values: 1 0x9 stale}
      - {series: 'up{job="other", instance="c"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: TagmillWorkerDown}
      - eval_time: 5m
        alertname: TagmillWorkerDown
        exp_alerts:
          - exp_labels: {job: tagmill-worker, instance: b, severity: critical}
            exp_annotations:
              summary: b of tagmill-worker is down.
              runbook: docs/alerts.md#tagmillworkerdown
      - eval_time: 16m
        alertname: TagmillWorkerDown
        exp_alerts:
          - exp_labels: {job: tagmill-worker, severity: critical}
            exp_annotations:
              summary: Every worker of tagmill-worker is down.
              runbook: docs/alerts.md#tagmillworkerdown

  - name: two configurations alert, but not a rollout or two workers with one
    interval: 1m
    input_series:
      - {series: 'tagmill_info{job="w", group="mixed", config="1", instance="a"}', values: 1x20}
      - {series: 'tagmill_info{job="w", group="mixed", config="2", instance="b"}', values: 1x20}
      - {series: 'tagmill_info{job="w", group="same", config="1", instance="c"}', values: 1x20}
      - {series: 'tagmill_info{job="w", group="same", config="1", instance="d"}', values: 1x20}
      - {series: 'tagmill_info{job="w", group="rollout", config="1"}', values: 1x5 stale}
      - {series: 'tagmill_info{job="w", group="rollout", config="2"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: TagmillMixedConfigurations}
      - eval_time: 16m
        alertname: TagmillMixedConfigurations
        exp_alerts:
          - exp_labels: {job: w, group: mixed, severity: warning}
            exp_annotations:
              summary: The group mixed runs 2 configurations.
              runbook: docs/alerts.md#tagmillmixedconfigurations

  - name: the first loss alerts, for an hour
    interval: 1m
    input_series:
      - {series: 'tagmill_offsets_lost_total{topic="in"}', values: _x5 40x80}
    alert_rule_test:
      - eval_time: 6m
        alertname: TagmillArrivalsLost
        exp_alerts:
          - exp_labels: {topic: in, severity: critical}
            exp_annotations:
              summary: Retention deleted unread arrivals from in.
              runbook: docs/alerts.md#tagmillarrivalslost
      - {eval_time: 70m, alertname: TagmillArrivalsLost}

  - name: held removals alert unless the share comes back
    interval: 1m
    input_series:
      - {series: 'tagmill_watch_held_removals{instance="a"}', values: 12x20}
      - {series: 'tagmill_watch_held_removals{instance="b"}', values: 12x5 0x14}
    alert_rule_test:
      - eval_time: 16m
        alertname: TagmillRemovalsHeld
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The watcher a holds 12 removals.
              runbook: docs/alerts.md#tagmillremovalsheld

  - name: an indexer that only tries again, or is down, alerts, and a busy one does not
    interval: 30s
    input_series:
      - {series: 'tagmill_index_retries_total{job="i", instance="stalled"}', values: 0+3x30}
      - {series: 'tagmill_index_retries_total{job="i", instance="busy"}', values: 0+3x30}
      - {series: 'tagmill_index_events_total{job="i", instance="busy"}', values: 0+9x30}
      - {series: 'tagmill_index_retries_total{job="i", instance="blip"}', values: 0 1x29}
      - {series: 'up{job="tagmill-indexer", instance="down"}', values: 0x30}
      - {series: 'up{job="tagmill-indexer", instance="idle"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: TagmillIndexerStalled}
      - eval_time: 12m
        alertname: TagmillIndexerStalled
        exp_alerts:
          - exp_labels: {job: i, instance: stalled, severity: critical}
            exp_annotations:
              summary: The indexer stalled is down or cannot write.
              runbook: docs/alerts.md#tagmillindexerstalled
          - exp_labels: {job: tagmill-indexer, instance: down, severity: critical}
            exp_annotations:
              summary: The indexer down is down or cannot write.
              runbook: docs/alerts.md#tagmillindexerstalled

  - name: the first refused document alerts, for an hour
    interval: 1m
    input_series:
      - {series: 'tagmill_index_events_total{instance="a", outcome="refused"}', values: _x5 1x80}
      - {series: 'tagmill_index_events_total{instance="a", outcome="applied"}', values: 0+9x85}
    alert_rule_test:
      - eval_time: 6m
        alertname: TagmillDocumentsRefused
        exp_alerts:
          - exp_labels: {instance: a, outcome: refused, severity: warning}
            exp_annotations:
              summary: The index refused documents from a.
              runbook: docs/alerts.md#tagmilldocumentsrefused
      - {eval_time: 70m, alertname: TagmillDocumentsRefused}
