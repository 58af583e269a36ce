groups:
  - name: lossybench
    rules:
      # Any trial ends within its timeout. The rest is for set-up and warm-ups.
      - alert: LossybenchSweepStalled
        expr: |
          time() - lossybench_last_trial_timestamp_seconds > 3 * lossybench_trial_timeout_seconds + 300
          and ignoring (state) lossybench_run_state{state="running"} == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Run {{ $labels.run }} has recorded no trial for {{ $value | humanizeDuration }}."

      # A process that was killed cannot say so: its metrics just stop.
      - alert: LossybenchSweepVanished
        expr: |
          last_over_time(lossybench_run_state{state="running"}[1h]) == 1
          unless on (run) lossybench_run_state
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Run {{ $labels.run }} went away while running. If it was killed, --resume continues it."
