groups:
  - name: biomux
    rules:
      - alert: BiomuxDown
        expr: absent(biomux_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica is ready."
          runbook: docs/operations.md#biomuxdown

      - alert: BiomuxReplicaNotReady
        expr: up{job="biomux"} == 0 or biomux_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready."
          runbook: docs/operations.md#biomuxreplicanotready

      - alert: BiomuxTraitDisabled
        expr: min by (trait) (biomux_trait_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A replica can't serve {{ $labels.trait }}."
          runbook: docs/operations.md#biomuxtraitdisabled

      - alert: BiomuxCallsFailing
        expr: |
          sum(rate(biomux_rpc_seconds_count{code=~"UNAVAILABLE|INTERNAL"}[5m]))
          / sum(rate(biomux_rpc_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail on the server's side."
          runbook: docs/operations.md#biomuxcallsfailing

      - alert: BiomuxTemplatesUnreadable
        expr: |
          sum by (reason) (rate(biomux_errors_total{reason=~"TEMPLATE_(UNREADABLE|KEY_.*)|KEY_CHANGED|SPACE_CHANGED"}[10m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Calls fail with {{ $labels.reason }}."
          runbook: docs/operations.md#biomuxtemplatesunreadable

      - alert: BiomuxRowsUnreadable
        expr: max(biomux_unreadable_rows) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} stored rows can't be read, and are left out of searches."
          runbook: docs/operations.md#biomuxrowsunreadable

      - alert: BiomuxErasureOverdue
        expr: min(biomux_erasure_age_seconds) > 600 + 0.005 * sum(max by (gallery) (biomux_gallery_subjects))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An erased subject's bytes may still be on disk after {{ $value | humanizeDuration }}."
          runbook: docs/operations.md#biomuxerasureoverdue

      - alert: BiomuxSheddingLoad
        expr: |
          sum(rate(biomux_errors_total{reason=~"QUEUE_.*|MEMORY_FULL|RATE_LIMITED"}[5m]))
          / sum(rate(biomux_rpc_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are refused for lack of capacity."
          runbook: docs/operations.md#biomuxsheddingload

      - alert: BiomuxSlow
        expr: |
          histogram_quantile(0.99,
            sum by (rpc, le) (rate(biomux_rpc_seconds_bucket{rpc=~"Identify|Verify", code="OK"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One {{ $labels.rpc }} in a hundred takes over a second."
          runbook: docs/operations.md#biomuxslow

      - alert: BiomuxCacheFailing
        expr: sum(rate(biomux_cache_errors_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Redis fails, so SQL answers alone."
          runbook: docs/operations.md#biomuxcachefailing

      - alert: BiomuxSearchBehind
        expr: min by (gallery) (biomux_search_lag_revisions) > 1000
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Searches of {{ $labels.gallery }} are refused while its index is rebuilt."
          runbook: docs/operations.md#biomuxsearchbehind

      - alert: BiomuxSearchLosingWrites
        expr: max(increase(biomux_search_repairs_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Redis keeps losing what the search writes to it."
          runbook: docs/operations.md#biomuxsearchlosingwrites

      - alert: BiomuxFalseMatchesHigh
        expr: |
          max by (gallery, trait, source) (biomux_fmr{score="3"}) > 0.003
          and on (gallery, trait, source) biomux_trials{kind="impostor"} >= 5000
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Strangers pass {{ $labels.trait }} in {{ $labels.gallery }} over three times as often as stated."
          runbook: docs/operations.md#biomuxfalsematcheshigh

      - alert: BiomuxEqualErrorRateHigh
        expr: |
          max by (gallery, trait, source) (biomux_eer) > 0.05
          and on (gallery, trait, source) biomux_trials{kind="genuine"} >= 200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The EER of {{ $labels.trait }} in {{ $labels.gallery }} is {{ $value | humanizePercentage }}."
          runbook: docs/operations.md#biomuxequalerrorratehigh

      - alert: BiomuxScoresDrifting
        expr: max by (gallery, trait) (biomux_score_drift) > 0.3
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.trait }} scores of searches in {{ $labels.gallery }} have shifted."
          runbook: docs/operations.md#biomuxscoresdrifting

      - alert: BiomuxCapturesUnusable
        expr: |
          sum(rate(biomux_decisions_total{outcome="UNUSABLE"}[10m]))
          / sum(rate(biomux_decisions_total[10m])) > 0.25
          and sum(increase(biomux_decisions_total[10m])) >= 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of decisions are UNUSABLE."
          runbook: docs/operations.md#biomuxcapturesunusable

      - alert: BiomuxSourceDown
        expr: biomux_sensor_source_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The source {{ $labels.source }} on {{ $labels.instance }} recognises nobody."
          runbook: docs/operations.md#biomuxsourcedown

      - alert: BiomuxSensorDown
        expr: up{job="biomux-sensor"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The sensor agent on {{ $labels.instance }} does not answer."
          runbook: docs/operations.md#biomuxsensordown
