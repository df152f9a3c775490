# shellcheck shell=bash disable=SC2154,SC2034 # shared with deploy/check
# Has Prometheus scrape a working network, and asks it each query of the Grafana dashboard.

needs() { debian prometheus; }

query() { curl -fsS http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" | jq -r ".data.result | $2"; }

check() {
	cp deploy/prometheus/alerts.yml "$work"
	sed 's/_interval: .*/_interval: 1s/' deploy/prometheus/prometheus.yml >"$work/prometheus.yml"
	JAVELIN_WEB_KEY=$(head -c 18 /dev/urandom | base64 | tee "$work/javelin-web.key")
	export JAVELIN_WEB_KEY
	# Not on loopback alone, where no key is asked for.
	javelin up --web :7480 --max-hosts 1 &>"$work/up.log" &
	local server=$!
	prometheus --config.file "$work/prometheus.yml" --storage.tsdb.path "$work/data" --web.listen-address 127.0.0.1:9090 &>"$work/prometheus.log" &
	within 20 "the server is ready" ok curl -fsS http://127.0.0.1:7480/readyz
	client_invite=$(javelin invite client)
	JAVELIN_INVITE=$(javelin invite host) javelin host --slots 2 --web :7481 &>"$work/host.log" &
	within 30 "both are scraped with the key" 2 query 'sum(up)' '.[0].value[1]'
	expect "a job runs" "linux confined" job -leaves 1000 -nap 1ms
	# A host too many gives the panel of refusals something to show.
	JAVELIN_INVITE=$(javelin invite host) javelin host --dir "$work/extra" &>"$work/extra.log" &

	local queries expr
	queries=$(jq -r '.panels[].targets[].expr | sub("\\$__rate_interval"; "1m")' deploy/grafana/javelin.json)
	while read -r expr; do
		within 20 "there is data for $expr" true query "$expr" 'length > 0'
	done <<<"$queries"

	expect "the full broker's alert, and no other, is pending" JavelinNearlyFull query ALERTS '.[].metric.alertname'
	kill "$server"
	within 20 "a stopped server's alert is pending" JavelinServerDown query ALERTS '.[].metric.alertname'
}
