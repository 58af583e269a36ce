global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: lossybench
    # Trials are short. Keep this below the run's --metrics-linger.
    scrape_interval: 2s
    static_configs:
      - targets: ["127.0.0.1:9464"]
