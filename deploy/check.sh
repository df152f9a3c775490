# shellcheck shell=bash disable=SC2154 # deploy/check sets top and work
# The steps that the checks share.

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# debian PACKAGE... installs those that are missing.
debian() {
	[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" != installed ] || return 0
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=600 "$@"
}

# conda PROGRAM PACKAGE... installs the packages for this run, unless the program is at hand.
conda() {
	command -v "$1" >/dev/null && return
	command -v micromamba >/dev/null || fail "install micromamba, or put $1 on PATH"
	micromamba create -y -q -p "$top/conda-$1" -c conda-forge "${@:2}"
	PATH=$PATH:$top/conda-$1/bin
}

# The check's own address, which exists only in its namespace.
address=10.74.0.1

isolate() {
	(($$ == 1)) || fail "--inside is for deploy/check's own use"
	ip link set lo up
	ip link add check type bridge
	ip address add "$address/24" dev check
	ip link set check up
	hostname check
	mount -t tmpfs tmpfs /run
	# The check sees only its own control group.
	umount -R /sys/fs/cgroup
	mount -t cgroup2 none /sys/fs/cgroup
	export HOME=$work XDG_CONFIG_HOME=$work/config
	unset "${!JAVELIN_@}" {HTTP,HTTPS,ALL}_PROXY {http,https,all}_proxy
}

# expect WHAT TEXT COMMAND... passes if the command prints just that text.
expect() { within 0 "$@"; }

# within SECONDS WHAT TEXT COMMAND... is expect, tried again until the time is up.
within() {
	local deadline=$((SECONDS + $1)) got
	until got=$("${@:4}" 2>"$work/last-command.log") && [ "$got" = "$3" ]; do
		((SECONDS < deadline)) || fail "$2: got '$got', want '$3'"
		sleep 0.5
	done
	echo "ok: $2"
}

# count ARRAY prints the length of an array in the status of the network of $client_invite.
count() { JAVELIN_INVITE=$client_invite javelin status --json | jq ".$1 | length"; }

# job prints where the leaves of a job on that network ran, and whether they were confined.
job() { JAVELIN_INVITE=$client_invite timeout 200 witness "$@"; }

# run ARGUMENT... is javelin run on that network, from a new folder that has the file "question".
run() {
	local folder
	folder=$(mktemp -d "$work/run.XXXXXX")
	echo "$folder" >"$folder/question"
	(cd "$folder" && JAVELIN_INVITE=$client_invite timeout 100 javelin run --in question --out answer "$@" && cmp question answer)
}

# task prints where a command ran, and whether it was confined. A host may run it natively or as WASI.
task() { run --wasm "$top/bin/errand.wasm" -- errand question answer; }

# native_tasks WHERE expects the hosts to confine native commands, also Debian's own with their libraries.
native_tasks() {
	expect "a command runs natively $1, confined" "linux confined" task
	expect "so does a shell with its tools" javelin run --with cp --with uname -- sh -c 'cp -p question answer && uname -n'
}

# says TEXT COMMAND... prints yes if the command's output has that text.
says() { [[ $("${@:2}" 2>&1) == *"$1"* ]] && echo yes; }
