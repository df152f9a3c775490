# shellcheck shell=bash disable=SC2154,SC2034 # shared with deploy/check
# Builds the image, and runs compose.yaml by Docker's Compose on Podman.
. deploy/container/podman.sh

needs() {
	needs_podman
	conda docker-compose docker-compose
}

compose() { docker-compose "$@" 2>>"$work/compose.log"; }

check() {
	build_image
	export DOCKER_HOST=unix:///run/podman.sock COMPOSE_FILE=deploy/container/compose.yaml JAVELIN_ADVERTISE=$address
	podman system service --time 0 "$DOCKER_HOST" &>"$work/podman.log" &
	within 20 "Podman serves" OK curl -fsS --unix-socket /run/podman.sock http://localhost/_ping

	compose up -d server
	within 20 "the server starts" yes says "name service ready" compose logs server
	client_invite=$(compose exec -T server javelin invite client)
	JAVELIN_INVITE=$(compose exec -T server javelin invite host)
	export JAVELIN_INVITE
	compose up -d --scale host=2
	within 30 "two hosts join" 2 count hosts
	expect "guests run natively in a container, confined" "linux confined" job
	expect "under the engine's defaults a host says why it can't confine commands" yes says "cover parts of /proc" compose exec -T host javelin host status
	expect "and runs one as WASI, confined" "wasip1 confined" task
	compose down
	compose up -d server
	within 30 "the network outlives its containers, and the hosts have left" 0 count hosts

	# These are the manual's flags.
	local flags=(--read-only --cap-drop all --security-opt no-new-privileges --security-opt 'unmask=/proc/*' -e JAVELIN_INVITE)
	podman run -d --name filtered "${flags[@]}" localhost/javelin host --slots 1 >/dev/null
	within 20 "with only /proc uncovered, the host blames the engine's filter" yes says "system call filter" podman logs filtered
	podman stop filtered >/dev/null
	podman run -d --name commands "${flags[@]}" --security-opt seccomp=deploy/container/seccomp.json --security-opt apparmor=unconfined \
		localhost/javelin host --slots 1 >/dev/null
	podman logs -f commands &>"$work/commands.log" &
	native_tasks "with Javelin's filter"
	expect "so do guests" "linux confined" job
	podman exec commands javelin host set --runner wasm >/dev/null
	podman restart commands >/dev/null
	expect "and wasm guests" "wasip1 confined" job
	podman stop commands >/dev/null

	# Older engines' profiles don't know Landlock.
	echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["landlock_create_ruleset"], "action": "SCMP_ACT_ERRNO"}]}' >"$work/old.json"
	podman run -d --name old --read-only --cap-drop all --security-opt seccomp="$work/old.json" -e JAVELIN_INVITE localhost/javelin host --slots 1 >/dev/null
	within 20 "without Landlock, the host says why it uses wasm" yes says "no Landlock" podman logs old
	expect "and guests run as wasm, confined" "wasip1 confined" job
	podman stop old >/dev/null
	expect "it stops cleanly" 0 podman wait old
}
