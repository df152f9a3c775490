# Give each process --web, and the key in javelin-web.key as JAVELIN_WEB_KEY.
# Add `scheme: https` to a job whose processes have --web-cert.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Name services and brokers. The alerts rely on this job's name.
  - job_name: javelin-server
    authorization: {credentials_file: javelin-web.key}
    static_configs:
      - targets: ["127.0.0.1:7480"]

  # Only hosts that you run yourself: the key also opens the servers' dashboard.
  - job_name: javelin-host
    authorization: {credentials_file: javelin-web.key}
    static_configs:
      - targets: ["127.0.0.1:7481"]
