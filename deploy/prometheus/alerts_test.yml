# promtool test rules alerts_test.yml
# Each alert has one history that fires it, and one that comes near and does not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: BiomuxDown fires
    interval: 1m
    input_series:
      - {series: 'biomux_ready{instance="a"}', values: 0x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxDown", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxDown stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_ready{instance="a"}', values: 0x40}
      - {series: 'biomux_ready{instance="b"}', values: 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxDown", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxReplicaNotReady fires
    interval: 1m
    input_series:
      - {series: 'up{job="biomux"}', values: 0x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxReplicaNotReady", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxReplicaNotReady stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="biomux"}', values: 1x24 0x5 1x10}
      - {series: 'biomux_ready', values: 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxReplicaNotReady", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxTraitDisabled fires
    interval: 1m
    input_series:
      - {series: 'biomux_trait_ready{trait="face", instance="a"}', values: 0x40}
      - {series: 'biomux_trait_ready{trait="face", instance="b"}', values: 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxTraitDisabled", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxTraitDisabled stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_trait_ready{trait="face"}', values: 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxTraitDisabled", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxCallsFailing fires
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_count{code="OK"}', values: 0+100x40}
      - {series: 'biomux_rpc_seconds_count{code="UNAVAILABLE"}', values: 0+2x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCallsFailing", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxCallsFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_count{code="OK"}', values: 0+1000x40}
      - {series: 'biomux_rpc_seconds_count{code="UNAVAILABLE"}', values: 0+2x40}
      - {series: 'biomux_rpc_seconds_count{code="NOT_FOUND"}', values: 0+500x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCallsFailing", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxTemplatesUnreadable fires
    interval: 1m
    input_series:
      - {series: 'biomux_errors_total{reason="TEMPLATE_UNREADABLE"}', values: 0+1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxTemplatesUnreadable", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxTemplatesUnreadable stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_errors_total{reason="KEY_MISSING"}', values: 0+9x40}
      - {series: 'biomux_errors_total{reason="SPACE_CHANGED"}', values: 3x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxTemplatesUnreadable", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxRowsUnreadable fires
    interval: 1m
    input_series:
      - {series: 'biomux_unreadable_rows', values: 1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxRowsUnreadable", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxRowsUnreadable stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_unreadable_rows', values: 1x10 0x30}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxRowsUnreadable", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxErasureOverdue fires
    interval: 1m
    input_series:
      - {series: 'biomux_erasure_age_seconds', values: 0+60x40}
      - {series: 'biomux_gallery_subjects{gallery="a"}', values: 1000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxErasureOverdue", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxErasureOverdue stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_erasure_age_seconds', values: 0+60x40}
      - {series: 'biomux_gallery_subjects{gallery="a"}', values: 1000000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxErasureOverdue", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSheddingLoad fires
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_count', values: 0+100x40}
      - {series: 'biomux_errors_total{reason="QUEUE_TOO_SLOW"}', values: 0+5x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSheddingLoad", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSheddingLoad stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_count', values: 0+1000x40}
      - {series: 'biomux_errors_total{reason="QUEUE_FULL"}', values: 0+5x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSheddingLoad", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSlow fires
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="1"}', values: 0+90x40}
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="5"}', values: 0+100x40}
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="+Inf"}', values: 0+100x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSlow", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSlow stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="1"}', values: 0+999x40}
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="5"}', values: 0+1000x40}
      - {series: 'biomux_rpc_seconds_bucket{rpc="Identify", code="OK", le="+Inf"}', values: 0+1000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSlow", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxCacheFailing fires
    interval: 1m
    input_series:
      - {series: 'biomux_cache_errors_total', values: 0+1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCacheFailing", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxCacheFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_cache_errors_total', values: 0x27 4x12}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCacheFailing", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSearchBehind fires
    interval: 1m
    input_series:
      - {series: 'biomux_search_lag_revisions{gallery="g"}', values: 90000-100x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSearchBehind", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSearchBehind stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_search_lag_revisions{gallery="g"}', values: 40x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSearchBehind", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSearchLosingWrites fires
    interval: 1m
    input_series:
      - {series: 'biomux_search_repairs_total', values: 0+1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSearchLosingWrites", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSearchLosingWrites stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_search_repairs_total', values: 0x20 50x19}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSearchLosingWrites", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxFalseMatchesHigh fires
    interval: 1m
    input_series:
      - {series: 'biomux_fmr{gallery="g", score="3"}', values: 0.005x40}
      - {series: 'biomux_trials{gallery="g", kind="impostor"}', values: 9000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxFalseMatchesHigh", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxFalseMatchesHigh stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_fmr{gallery="g", score="3"}', values: 0.005x40}
      - {series: 'biomux_trials{gallery="g", kind="impostor"}', values: 200x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxFalseMatchesHigh", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxEqualErrorRateHigh fires
    interval: 1m
    input_series:
      - {series: 'biomux_eer{gallery="g"}', values: 0.08x40}
      - {series: 'biomux_trials{gallery="g", kind="genuine"}', values: 500x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxEqualErrorRateHigh", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxEqualErrorRateHigh stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_eer{gallery="g"}', values: 0.08x40}
      - {series: 'biomux_trials{gallery="g", kind="genuine"}', values: 12x40}
      - {series: 'biomux_trials{gallery="g", kind="impostor"}', values: 9000x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxEqualErrorRateHigh", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxScoresDrifting fires
    interval: 1m
    input_series:
      - {series: 'biomux_score_drift{gallery="g"}', values: 0.5x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxScoresDrifting", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxScoresDrifting stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_score_drift{gallery="g"}', values: 0.1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxScoresDrifting", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxCapturesUnusable fires
    interval: 1m
    input_series:
      - {series: 'biomux_decisions_total{outcome="UNUSABLE"}', values: 0+10x40}
      - {series: 'biomux_decisions_total{outcome="MATCH"}', values: 0+10x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCapturesUnusable", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxCapturesUnusable stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_decisions_total{outcome="UNUSABLE"}', values: 0+1x40}
      - {series: 'biomux_decisions_total{outcome="MATCH"}', values: 0+1x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxCapturesUnusable", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSourceDown fires
    interval: 1m
    input_series:
      - {series: 'biomux_sensor_source_up{source="door"}', values: 0x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSourceDown", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSourceDown stays quiet
    interval: 1m
    input_series:
      - {series: 'biomux_sensor_source_up{source="door"}', values: 1x28 0x1}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSourceDown", alertstate="firing"})', eval_time: 30m}

  - name: BiomuxSensorDown fires
    interval: 1m
    input_series:
      - {series: 'up{job="biomux-sensor"}', values: 0x40}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSensorDown", alertstate="firing"})', eval_time: 30m,
         exp_samples: [{value: 1}]}
  - name: BiomuxSensorDown stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="biomux-sensor"}', values: 1x28 0x1}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="BiomuxSensorDown", alertstate="firing"})', eval_time: 30m}
