# Cases for promtool test rules. Each lists all the alerts that fire at a time, so every other series in it must stay quiet.
rule_files: [../alerts.yaml]
evaluation_interval: 1m
tests:
  - name: no scrape job is named usher
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="a"}', values: '1x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="UsherNotScraped"}', value: 1}

  - name: a lost replica or a brief failover is no outage
    interval: 1m
    input_series:
      - {series: 'up{job="usher", instance="a"}', values: '0x130'}
      - {series: 'up{job="usher-kube", instance="a"}', values: '0x130'}
      - {series: 'up{job="usher-kube", instance="b"}', values: '1x130'}
      - {series: 'usher_ledger_position{job="usher-kube", instance="b"}', values: '7x5 stale 7x100'}
      - {series: 'up{job="usher-standbys", instance="a"}', values: '1x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="UsherDown", job="usher"}', value: 1}
          - {labels: '{alertname="UsherNoLeader", job="usher-standbys"}', value: 1}

  - name: restarts
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="usher", instance="a"}', values: '1 2 3 4 5x100'}
      - {series: 'process_start_time_seconds{job="usher-upgraded", instance="a"}', values: '1 2x100'}
      - {series: 'process_start_time_seconds{job="node", instance="a"}', values: '1+1x100'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherRestarting", job="usher"}', value: 1}
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 90m
        exp_samples: []

  - name: commits
    interval: 1m
    input_series:
      - {series: 'usher_commit_failures_total{job="usher", instance="a"}', values: '0+1x130'}
      - {series: 'usher_commit_failures_total{job="usher-once", instance="a"}', values: '0x25 1x100'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-slow", instance="a", le="1"}', values: '0+10x130'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-slow", instance="a", le="5"}', values: '0+60x130'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-slow", instance="a", le="+Inf"}', values: '0+60x130'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-quick", instance="a", le="1"}', values: '0+60x130'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-quick", instance="a", le="5"}', values: '0+60x130'}
      - {series: 'usher_commit_duration_seconds_bucket{job="usher-quick", instance="a", le="+Inf"}', values: '0+60x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="UsherCommitsFailing", job="usher"}', value: 1}
          - {labels: '{alertname="UsherCommitsSlow", job="usher-slow"}', value: 1}

  - name: only the API's own 5xx are failures
    interval: 1m
    input_series:
      - {series: 'usher_http_requests_total{job="usher", instance="a", route="PUT /v1/requests/{id}", code="200"}', values: '0+80x130'}
      - {series: 'usher_http_requests_total{job="usher", instance="a", route="PUT /v1/requests/{id}", code="503"}', values: '0+20x130'}
      - {series: 'usher_http_requests_total{job="usher-probed", instance="a", route="PUT /v1/requests/{id}", code="409"}', values: '0+80x130'}
      - {series: 'usher_http_requests_total{job="usher-probed", instance="a", route="GET /readyz", code="503"}', values: '0+80x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="UsherCallsFailing", job="usher"}', value: 1}

  - name: a promise is broken only outside shadow mode
    interval: 1m
    input_series:
      - {series: 'usher_broken_promises{job="usher", instance="a"}', values: '1x130'}
      - {series: 'usher_shadow{job="usher", instance="a"}', values: '0x130'}
      - {series: 'usher_broken_promises{job="usher-shadow", instance="a"}', values: '1x130'}
      - {series: 'usher_shadow{job="usher-shadow", instance="a"}', values: '1x130'}
      - {series: 'usher_broken_promises{job="usher-kept", instance="a"}', values: '0x130'}
      - {series: 'usher_shadow{job="usher-kept", instance="a"}', values: '0x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="UsherPromiseBroken", job="usher"}', value: 1}

  - name: nodes
    interval: 1m
    input_series:
      - {series: 'usher_open_nodes{job="usher", instance="a"}', values: '0x130'}
      - {series: 'usher_nodes{job="usher", instance="a"}', values: '4x130'}
      - {series: 'usher_stranded_copies{job="usher", instance="a"}', values: '2x130'}
      - {series: 'usher_overfull_nodes{job="usher", instance="a"}', values: '1x130'}
      - {series: 'usher_open_nodes{job="usher-scaled-to-zero", instance="a"}', values: '0x130'}
      - {series: 'usher_nodes{job="usher-scaled-to-zero", instance="a"}', values: '0x130'}
      - {series: 'usher_stranded_copies{job="usher-mended", instance="a"}', values: '2x5 0x100'}
      - {series: 'usher_overfull_nodes{job="usher-mended", instance="a"}', values: '1x30 0x100'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="UsherNoOpenNodes", job="usher"}', value: 1}
          - {labels: '{alertname="UsherRequestsStranded", job="usher"}', value: 1}
          - {labels: '{alertname="UsherNodesOverfull", job="usher"}', value: 1}

  - name: a queue stalls where nothing runs, unless it is Slurm's
    interval: 1m
    input_series:
      - {series: 'usher_waiting_requests{job="usher-kube", instance="a"}', values: '3x130'}
      - {series: 'usher_waiting_requests{job="usher-busy", instance="a"}', values: '3x130'}
      - {series: 'usher_waiting_requests{job="usher-slurm", instance="a"}', values: '3x130'}
      - {series: 'usher_running_requests{job="usher-kube", instance="a"}', values: '0x130'}
      - {series: 'usher_running_requests{job="usher-busy", instance="a"}', values: '9x130'}
      - {series: 'usher_running_requests{job="usher-slurm", instance="a"}', values: '0x130'}
      - {series: 'usher_slurm_up{job="usher-slurm", instance="a"}', values: '1x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="UsherQueueStalled", job="usher-kube"}', value: 1}

  - name: trainings
    interval: 1m
    input_series:
      - {series: 'usher_trainings_total{job="usher", instance="a", outcome="failed"}', values: '0x14 1x14 2x14 3x14 4x70'}
      - {series: 'usher_trainings_total{job="usher-once", instance="a", outcome="failed"}', values: '0x14 1x115'}
      - {series: 'usher_trainings_total{job="usher-once", instance="a", outcome="discarded"}', values: '0+1x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="UsherTrainingFailing", job="usher"}', value: 1}

  - name: Slurm
    interval: 1m
    input_series:
      - {series: 'usher_slurm_up{job="usher-lost", instance="a"}', values: '0x130'}
      - {series: 'usher_slurm_up{job="usher-hung", instance="a"}', values: '1x130'}
      - {series: 'usher_slurm_up{job="usher-slurm", instance="a"}', values: '1x130'}
      - {series: 'usher_slurm_cycles_total{job="usher-lost", instance="a"}', values: '5x130'}
      - {series: 'usher_slurm_cycles_total{job="usher-hung", instance="a"}', values: '5x130'}
      - {series: 'usher_slurm_cycles_total{job="usher-slurm", instance="a"}', values: '0+2x130'}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing", alertname!="UsherNotScraped"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="UsherSlurmUnreachable", job="usher-lost"}', value: 1}
          - {labels: '{alertname="UsherSlurmStalled", job="usher-hung"}', value: 1}
