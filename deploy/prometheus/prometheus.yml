global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard expect this job's name, and one target for each namespace.
  - job_name: sumgate
    static_configs:
      - targets: ["metrics:9464"]
