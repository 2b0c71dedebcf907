# Prometheus alert rules for usher serve, usher slurm and usher kube.
# Scrape all the replicas of one usher under one job, whose name starts with "usher".
groups:
  - name: usher-availability
    rules:
      - alert: UsherNotScraped
        expr: absent(up{job=~"usher.*"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus scrapes no usher.
          description: No other usher alert can fire. Add a scrape job whose name starts with "usher", or check its service discovery.

      - alert: UsherDown
        expr: max by (job) (up{job=~"usher.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers.
          description: Orders get no answer, gated pods wait, and Slurm keeps the last site factors. Start usher, and read its log.

      # Only a leader that answers has a ledger position. A standby of usher kube has no usher_leading at all.
      - alert: UsherNoLeader
        expr: max by (job) (up{job=~"usher.*"}) == 1 unless count by (job) (usher_ledger_position)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.job }} runs, but no replica decides.'
          description: Check the ledger's disk or database and, on Kubernetes, the API server. The log gives the cause.

      - alert: UsherRestarting
        expr: changes(process_start_time_seconds{job=~"usher.*"}[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has restarted {{ $value }} times in an hour.'
          description: Read the end of its last log, and check its memory limit.

      - alert: UsherCommitsFailing
        expr: increase(usher_commit_failures_total[10m]) > 2
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot write to its ledger.'
          description: Calls are answered with 503 until it can. Check for a full disk or a lost database.

      - alert: UsherCommitsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(usher_commit_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Commits to the ledger of {{ $labels.job }} take over a second.
          description: Every decision waits for a commit. Check the load on the disk or the database.

      - alert: UsherCallsFailing
        expr: |
          sum by (job) (rate(usher_http_requests_total{route=~".* /v1/.*", code=~"5.."}[5m]))
            / sum by (job) (rate(usher_http_requests_total{route=~".* /v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to {{ $labels.job }} fail.'
          description: usher is overloaded, or a replica cannot reach the leader. Rejections do not count as failures.

  - name: usher-cluster
    rules:
      # In shadow mode the count is of what the policy would have done.
      - alert: UsherPromiseBroken
        expr: max by (job) (usher_broken_promises and usher_shadow == 0) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} rejects more than it has promised.'
          description: usher status shows to whom. Add nodes, or loosen the promise.

      - alert: UsherNoOpenNodes
        expr: max by (job) (usher_open_nodes == 0 and usher_nodes > 0) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No node of {{ $labels.job }} takes requests.
          description: All are cordoned, draining or dead. See usher nodes.

      - alert: UsherRequestsStranded
        expr: max by (job) (usher_stranded_copies) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Requests of {{ $labels.job }} are still booked on dead nodes.
          description: They fitted nowhere else. Make room and repeat usher nodes dead, or release them.

      - alert: UsherNodesOverfull
        expr: max by (job) (usher_overfull_nodes) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Some nodes of {{ $labels.job }} have more booked than they hold.
          description: They take nothing new. See usher nodes --overfull, and check their sizes and what runs there.

      # Slurm's held jobs count as waiting, and Slurm alone starts jobs.
      - alert: UsherQueueStalled
        expr: max by (job) (usher_waiting_requests and usher_running_requests == 0 unless usher_slurm_up) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Requests wait in {{ $labels.job }}, though none runs.
          description: usher requests --status waiting lists them, and the dashboard says what each waits for.

      - alert: UsherTrainingFailing
        expr: sum by (job) (increase(usher_trainings_total{outcome="failed"}[2h])) > 2
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} keeps failing to retrain.'
          description: The live policy goes on deciding, but no longer follows the demand. usher status has the error.

  - name: usher-slurm
    rules:
      - alert: UsherSlurmUnreachable
        expr: max by (job) (usher_slurm_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} cannot read or update the Slurm queue.'
          description: Slurm schedules on with the last site factors. usher status has the error.

      - alert: UsherSlurmStalled
        expr: max by (job) (increase(usher_slurm_cycles_total[30m]) == 0 and usher_slurm_up == 1) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} has not read the Slurm queue for half an hour.'
          description: It reports no error, so a Slurm command may hang. Check slurmctld, and restart usher.
