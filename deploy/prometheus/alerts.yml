groups:
  - name: javelin
    rules:
      - alert: JavelinServerDown
        expr: up{job="javelin-server"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics. Check that it runs, and that the key is right."

      - alert: JavelinNoBroker
        expr: javelin_bns_brokers == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lists no broker, so nobody can join. Read the brokers' logs."

      - alert: JavelinJournalFailing
        expr: javelin_broker_journal_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't write its journal. Check its disk."

      - alert: JavelinJournalSlow
        expr: histogram_quantile(0.9, rate(javelin_broker_journal_commit_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits at {{ $labels.instance }} take over a second. Give it a faster disk."

      # One full broker is no trouble, since it sends hosts on.
      - alert: JavelinNearlyFull
        expr: sum(javelin_broker_hosts) / sum(javelin_broker_max_hosts) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The brokers have little room for hosts. Add one, or raise --max-hosts."

      # A job uses the hosts of every broker.
      - alert: JavelinNoHosts
        expr: sum(javelin_broker_jobs) > 0 and sum(javelin_broker_hosts) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs are waiting, and no broker has a host."

      # Volunteers' machines sleep, so some are expected.
      - alert: JavelinMembersTimingOut
        expr: increase(javelin_broker_heartbeat_timeouts_total[10m]) > 10 + javelin_broker_hosts / 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is dropping many members for silence. Check its network and load."

      - alert: JavelinHostCaught
        expr: increase(javelin_broker_hosts_caught_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "Verification at {{ $labels.instance }} caught a host. `javelin members` shows who is banned."
