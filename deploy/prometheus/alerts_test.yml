# promtool test rules alerts_test.yml
# A test without exp_alerts expects silence.
rule_files: [alerts.yml]

tests:
  - name: a server that stays down, but not a restart or a host
    interval: 1m
    input_series:
      - {series: 'up{job="javelin-server", instance="a"}', values: 1 0 1 0x5}
      - {series: 'up{job="javelin-host", instance="b"}', values: 0x8}
    alert_rule_test:
      - {alertname: JavelinServerDown, eval_time: 1m}
      - {alertname: JavelinServerDown, eval_time: 4m}
      - alertname: JavelinServerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: javelin-server, instance: a}
            exp_annotations:
              summary: "a gives no metrics. Check that it runs, and that the key is right."

  - name: a name service that loses its last broker
    interval: 1m
    input_series:
      - {series: 'javelin_bns_brokers{instance="a"}', values: 2 1 1 1 0x5}
    alert_rule_test:
      - {alertname: JavelinNoBroker, eval_time: 3m}
      - {alertname: JavelinNoBroker, eval_time: 5m}
      - alertname: JavelinNoBroker
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a lists no broker, so nobody can join. Read the brokers' logs."

  - name: a journal that fails and recovers
    interval: 1m
    input_series:
      - {series: 'javelin_broker_journal_failing{instance="a"}', values: 0 0 1 1 0}
    alert_rule_test:
      - {alertname: JavelinJournalFailing, eval_time: 2m}
      - {alertname: JavelinJournalFailing, eval_time: 4m}
      - alertname: JavelinJournalFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a can't write its journal. Check its disk."

  - name: a slow disk, but not one slow commit in twenty
    interval: 1m
    input_series:
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="a", le="0.4096"}', values: 0x20}
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="a", le="1.6384"}', values: 0+60x20}
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="a", le="+Inf"}', values: 0+60x20}
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="b", le="0.4096"}', values: 0+57x20}
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="b", le="1.6384"}', values: 0+60x20}
      - {series: 'javelin_broker_journal_commit_seconds_bucket{instance="b", le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: JavelinJournalSlow, eval_time: 9m}
      - alertname: JavelinJournalSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "Commits at a take over a second. Give it a faster disk."

  - name: all brokers nearly full, but not just one
    interval: 1m
    input_series:
      - {series: 'javelin_broker_hosts{instance="a"}', values: 100x30}
      - {series: 'javelin_broker_hosts{instance="b"}', values: 10x14 90x15}
      - {series: 'javelin_broker_max_hosts{instance="a"}', values: 100x30}
      - {series: 'javelin_broker_max_hosts{instance="b"}', values: 100x30}
    alert_rule_test:
      - {alertname: JavelinNearlyFull, eval_time: 14m}
      - {alertname: JavelinNearlyFull, eval_time: 24m}
      - alertname: JavelinNearlyFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The brokers have little room for hosts. Add one, or raise --max-hosts."

  - name: a job with no hosts, but not one with another broker's, or an idle network
    interval: 1m
    input_series:
      - {series: 'javelin_broker_jobs{instance="a"}', values: 0x14 1x30}
      - {series: 'javelin_broker_hosts{instance="a"}', values: 0x45}
      - {series: 'javelin_broker_hosts{instance="b"}', values: 0x14 3x14 0x15}
    alert_rule_test:
      - {alertname: JavelinNoHosts, eval_time: 14m}
      - {alertname: JavelinNoHosts, eval_time: 29m}
      - alertname: JavelinNoHosts
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Jobs are waiting, and no broker has a host."

  - name: many timeouts for a small broker, but few for a large one
    interval: 1m
    input_series:
      - {series: 'javelin_broker_heartbeat_timeouts_total{instance="a"}', values: 0x10 5+5x10}
      - {series: 'javelin_broker_hosts{instance="a"}', values: 50x21}
      - {series: 'javelin_broker_heartbeat_timeouts_total{instance="b"}', values: 0+5x21}
      - {series: 'javelin_broker_hosts{instance="b"}', values: 1000x21}
    alert_rule_test:
      - {alertname: JavelinMembersTimingOut, eval_time: 10m}
      - alertname: JavelinMembersTimingOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a is dropping many members for silence. Check its network and load."

  - name: a caught host, for an hour
    interval: 1m
    input_series:
      - {series: 'javelin_broker_hosts_caught_total{instance="a"}', values: 0x5 1x70}
    alert_rule_test:
      - {alertname: JavelinHostCaught, eval_time: 5m}
      - {alertname: JavelinHostCaught, eval_time: 70m}
      - alertname: JavelinHostCaught
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: "Verification at a caught a host. `javelin members` shows who is banned."
