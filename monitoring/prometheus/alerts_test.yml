rule_files:
  - alerts.yml

tests:
  - name: only a running sweep without new trials has stalled
    interval: 1m
    input_series:
      - {series: 'lossybench_run_state{run="stuck", state="running"}', values: 1x20}
      - {series: 'lossybench_last_trial_timestamp_seconds{run="stuck"}', values: 0x20}
      - {series: 'lossybench_trial_timeout_seconds{run="stuck"}', values: 30x20}
      - {series: 'lossybench_run_state{run="moving", state="running"}', values: 1x20}
      - {series: 'lossybench_last_trial_timestamp_seconds{run="moving"}', values: 0+60x20}
      - {series: 'lossybench_trial_timeout_seconds{run="moving"}', values: 30x20}
      - {series: 'lossybench_run_state{run="long-trials", state="running"}', values: 1x20}
      - {series: 'lossybench_last_trial_timestamp_seconds{run="long-trials"}', values: 0x20}
      - {series: 'lossybench_trial_timeout_seconds{run="long-trials"}', values: 900x20}
      - {series: 'lossybench_run_state{run="served", state="running"}', values: 0x20}
      - {series: 'lossybench_run_state{run="served", state="finished"}', values: 1x20}
      - {series: 'lossybench_last_trial_timestamp_seconds{run="served"}', values: 0x20}
      - {series: 'lossybench_trial_timeout_seconds{run="served"}', values: 30x20}
    alert_rule_test:
      - {eval_time: 6m, alertname: LossybenchSweepStalled, exp_alerts: []}
      - eval_time: 10m
        alertname: LossybenchSweepStalled
        exp_alerts:
          - exp_labels: {run: stuck, severity: warning}
            exp_annotations: {summary: "Run stuck has recorded no trial for 10m 0s."}
      - {eval_time: 10m, alertname: LossybenchSweepVanished, exp_alerts: []}

  - name: only a sweep last seen running has vanished
    interval: 1m
    input_series:
      - {series: 'lossybench_run_state{run="killed", state="running"}', values: 1 1 1 stale}
      - {series: 'lossybench_run_state{run="ended", state="running"}', values: 1 1 0 stale}
      - {series: 'lossybench_run_state{run="ended", state="finished"}', values: 0 0 1 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: LossybenchSweepVanished, exp_alerts: []}
      - eval_time: 5m
        alertname: LossybenchSweepVanished
        exp_alerts:
          - exp_labels: {run: killed, state: running, severity: warning}
            exp_annotations: {summary: "Run killed went away while running. If it was killed, --resume continues it."}
