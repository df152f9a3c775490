# shellcheck shell=bash disable=SC2154,SC2034 # shared with deploy/check
# Applies the manifests to a real API server, whose controllers make the pods. A kubelet would
# change this machine's kernel settings, so Podman runs each pod's container in its place.
. deploy/container/podman.sh

needs() {
	needs_podman
	debian openssl
	conda kube-apiserver kubernetes-server kubernetes-client etcd
}

start_control_plane() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >"$work/tokens"
	openssl genrsa -out "$work/accounts.key" 2048
	etcd --data-dir "$work/etcd" &>"$work/etcd.log" &
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address "$address" --cert-dir "$work/certs" \
		--token-auth-file "$work/tokens" --authorization-mode RBAC --service-cluster-ip-range 10.75.0.0/24 --service-account-issuer https://localhost \
		--service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key" &>"$work/apiserver.log" &
	export KUBECONFIG=$work/kubeconfig
	{
		kubectl config set-cluster check --server https://127.0.0.1:6443 --certificate-authority "$work/certs/apiserver.crt"
		kubectl config set-credentials admin --token "$token"
		kubectl config set-context check --cluster check --user admin --namespace javelin
		kubectl config use-context check
	} >/dev/null
	within 90 "the API server is ready" ok kubectl get --raw /readyz
	kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 &>"$work/controllers.log" &
}

pods() { kubectl get pods -l "app.kubernetes.io/component=$1" -o json | jq -r '.items[].metadata.name'; }
number() { pods "$1" | wc -l; }

# confinement POD prints Podman's flags for what the pod asks of its runtime. A node's javelin.json is seccomp.json.
confinement() {
	kubectl get pod "$1" -o json | jq -r '.spec
		| (select(.hostUsers == false) | "--uidmap=0:100000:65536", "--gidmap=0:100000:65536"),
		  (select(.containers[0].securityContext.procMount == "Unmasked") | "--security-opt=unmask=ALL"),
		  (select(.securityContext.appArmorProfile.type == "Unconfined") | "--security-opt=apparmor=unconfined"),
		  (select(.securityContext.seccompProfile.localhostProfile == "javelin.json") | "--security-opt=seccomp=deploy/container/seccomp.json")'
}

# run_pod NAME IP starts the pod's container with its arguments and environment, and asks its probes.
run_pod() {
	local pod=$work/$1.json environment arguments flags probe
	kubectl get pod "$1" -o json | jq --arg ip "$2" --argjson secrets "$(kubectl get secrets -o json | jq 'INDEX(.items[]; .metadata.name)')" '
		.status.podIP = $ip | . as $pod | .spec.containers[0]
		| .env |= (map({key: .name, value: (.valueFrom
			| (.secretKeyRef // empty | $secrets[.name].data[.key] // error("no secret \(.)") | @base64d),
			  (.fieldRef // empty | .fieldPath as $path | $pod | getpath($path | split("."))))}) | from_entries)
		| .env as $env | .args[] |= gsub("\\$\\((?<name>\\w+)\\)"; $env[.name])' >"$pod"
	mapfile -t environment < <(jq -r '.env | to_entries[] | "\(.key)=\(.value)"' "$pod")
	mapfile -t arguments < <(jq -r '.image, .args[]' "$pod")
	mapfile -t flags < <(confinement "$1")
	podman run -d --name "$1" --hostname "$1" --network pods --ip "$2" --read-only --cap-drop all --security-opt no-new-privileges \
		"${flags[@]}" "${environment[@]/#/--env=}" "${arguments[@]}" >/dev/null
	podman logs -f "$1" &>"$work/$1.log" &
	for probe in livenessProbe readinessProbe; do
		within 30 "$1 passes its $probe" ok curl -fsS "$2:$(jq -r ".$probe.httpGet as \$get | .ports[] | select(.name == \$get.port) | \"\(.containerPort)\(\$get.path)\"" "$pod")"
	done
}

check() {
	start_control_plane
	kubectl apply --warnings-as-errors --validate=strict -k deploy/kubernetes >"$work/apply.log"
	kubectl create secret generic web --from-literal=key="$(openssl rand -hex 16)" >/dev/null
	within 60 "the restricted policy admits the name service" 1 number bns
	within 30 "and the brokers" 2 number broker
	kubectl scale deployment host --replicas 3 >/dev/null
	within 30 "and the hosts, scaled" 3 number host

	build_image
	podman network create --disable-dns --subnet 10.76.0.0/24 pods >/dev/null
	# In place of the cluster's DNS. Podman copies it into each container.
	printf '%s\n' '127.0.0.1 localhost' '10.76.0.10 bns.javelin.svc' '10.76.0.20 broker-0.broker.javelin.svc' '10.76.0.21 broker-1.broker.javelin.svc' >"$work/hosts"
	mount --bind "$work/hosts" /etc/hosts
	run_pod bns-0 10.76.0.10
	kubectl create secret generic invites --from-literal=broker="$(podman exec bns-0 javelin invite broker)" \
		--from-literal=host="$(podman exec bns-0 javelin invite host)" >/dev/null
	client_invite=$(podman exec bns-0 javelin invite client)
	run_pod broker-0 10.76.0.20
	run_pod broker-1 10.76.0.21
	local host n=30 hook
	for host in $(pods host); do run_pod "$host" "10.76.0.$((n++))"; done
	within 20 "both brokers are listed" 2 count brokers
	within 20 "and all hosts" 3 count hosts
	expect "guests run natively, confined" "linux confined" job
	expect "a restricted host says why it can't confine commands" yes says "cover parts of /proc" podman exec "$host" javelin host status
	expect "and runs one as WASI, confined" "wasip1 confined" task

	mapfile -t hook < <(jq -r '.lifecycle.preStop.exec.command[]' "$work/$host.json")
	podman exec "$host" "${hook[@]}" &>/dev/null || true # it may end with its container
	expect "the preStop hook stops a host cleanly" 0 timeout 20 podman wait "$host"

	for host in $(pods host); do podman stop "$host" >/dev/null; done
	kubectl scale deployment host --replicas 0 >/dev/null
	within 30 "the restricted hosts are gone" 0 number host
	kubectl apply --warnings-as-errors --validate=strict -k deploy/kubernetes-commands >>"$work/apply.log"
	kubectl scale deployment host --replicas 1 >/dev/null
	within 30 "a host for native commands is admitted" 1 number host
	expect "the baseline policy would refuse it" yes says procMount \
		kubectl label namespace javelin --overwrite --dry-run=server pod-security.kubernetes.io/enforce=baseline
	run_pod "$(pods host)" 10.76.0.40
	native_tasks "in that pod"
	expect "so do guests" "linux confined" job
}
