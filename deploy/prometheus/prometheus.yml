global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: biomux # the alerts expect this name
    dns_sd_configs:
      - {names: [biomux], type: A, port: 9464}
