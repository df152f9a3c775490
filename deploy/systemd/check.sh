# shellcheck shell=bash disable=SC2154,SC2034 # shared with deploy/check
# Boots systemd in a container that borrows this machine's /usr, and runs each unit there.

needs() { debian systemd systemd-container procps; }

inside() { nsenter --target "$init" --all --root --wd env -i PATH=/usr/bin "$@"; }

boot() {
	local root=$work/root
	mkdir -p "$root"/{usr,etc/systemd/system} "$work/usr"
	cp -P /bin /sbin /lib* "$root"
	cp /etc/os-release "$root/etc"
	systemd-id128 new >"$root/etc/machine-id"
	cp -r deploy "$(command -v javelin)" "$root"
	systemd-sysusers --root "$root" 2>"$work/sysusers.log"
	# nspawn's own filter would hide what the unit's allows.
	SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet --register=no --keep-unit --console=pipe --link-journal=no \
		--system-call-filter='seccomp landlock_create_ruleset landlock_restrict_self' \
		--directory "$root" --overlay "/usr:$work/usr:/usr" /lib/systemd/systemd --unit=basic.target </dev/null &>"$work/boot.log" &
	within 30 "systemd starts" 1 pgrep -c -x -P $! systemd
	init=$(pgrep -x -P $! systemd)
	within 60 "systemd boots" active inside systemctl is-active basic.target
	inside journalctl --follow --lines all &>"$work/journal.log" &
}

# These are the manual's commands.
install_units() {
	inside sh -e 2>"$work/install.log" <<-END
		install javelin /usr/bin/
		install -m 644 deploy/systemd/*.service deploy/systemd/*.slice /etc/systemd/system/
		install -D -m 644 deploy/systemd/javelin.sysusers /etc/sysusers.d/javelin.conf
		systemd-sysusers
		install -d -m 700 /etc/javelin
	END
}

# In a container, systemd skips without a word any hardening that it can't set up.
hardening() {
	local proc
	proc=/proc/$(inside systemctl show -P MainPID "$1")
	inside cat "$proc/status" | awk '/^(NoNewPrivs|Seccomp):/ { printf "%s ", $2 }'
	inside cat "$proc/uid_map" | awk '{ users += $3 } END { printf "%d ", users }'
	inside cat "$proc/mountinfo" | awk '$5 == "/" { print substr($6, 1, 2) }'
}

host() { inside javelin host "$@" --dir /var/lib/javelin/host; }
invite() { inside javelin invite --dir /var/lib/javelin/bns "$@"; }
host_field() { host status --json | jq -r ".$1"; }

# falls_back SETTING TEXT restarts the host with one more setting, and expects that text in its reason for refusing native commands.
falls_back() {
	local folder=$work/root/etc/systemd/system/javelin-host.service.d
	mkdir -p "$folder"
	printf '[Service]\n%s\n' "$1" >"$folder/stricter.conf"
	inside systemctl daemon-reload
	inside systemctl reset-failed javelin-host # or it would count as starting too often
	inside systemctl restart javelin-host
	within 20 "with $1 the host says why it can't confine commands" yes says "$2" host_field commands_reason
}

check() {
	local env=$work/root/etc/javelin
	boot
	install_units

	echo "JAVELIN_FLAGS=--web 127.0.0.1:7480" >"$env/up.env"
	echo "JAVELIN_FLAGS=--advertise $address --web 127.0.0.1:7480" >"$env/bns.env"
	inside systemctl enable --quiet --now javelin-up
	within 20 "javelin-up is ready" ok curl -fsS http://127.0.0.1:7480/readyz
	client_invite=$(invite client --name ada)
	echo "JAVELIN_INVITE=$(invite host)" >"$env/host.env"
	inside systemctl enable --quiet --now javelin-host
	within 20 "the host joins" 1 count hosts
	expect "the server has found its own address" "$address:7400" host_field broker
	expect "the host has no new privileges, a filter, two users and a read-only root" "1 2 2 ro" hardening javelin-host
	expect "the host is in a slice at the top" /javelin.slice/javelin-host.service inside systemctl show -P ControlGroup javelin-host
	expect "that slice has the lowest weight" 1 inside systemctl show -P CPUWeight javelin.slice
	expect "guests run natively under the unit, confined" "linux confined" job
	native_tasks "under the unit"

	# The unit leaves these out. Those that cover /proc can't be tried here, as nspawn keeps a bare one below its root.
	falls_back ProtectHostname=yes "system call filter"
	falls_back RestrictNamespaces=yes "system call filter"
	expect "such a host runs a command as WASI, confined" "wasip1 confined" task
	inside systemctl revert --quiet javelin-host

	host set --runner wasm --slots 1 >/dev/null
	inside systemctl restart javelin-host
	expect "so do wasm guests" "wasip1 confined" job
	host set --default runner >/dev/null

	inside systemctl stop javelin-host
	host pause >/dev/null
	inside systemctl start javelin-host
	within 20 "a pause that root wrote holds" suspended host_field state
	host resume >/dev/null
	expect "root's commands leave it no files" "" inside find /var/lib/javelin -mindepth 2 -user root

	echo -e "JAVELIN_INVITE=$(invite broker)\nJAVELIN_FLAGS=--advertise $address" >"$env/broker.env"
	inside systemctl start javelin-bns javelin-broker
	expect "javelin-bns replaces javelin-up" inactive inside systemctl show -P ActiveState javelin-up
	within 60 "the host moves to javelin-broker" "$address:7410" host_field broker
	expect "a job runs there" "linux confined" job

	host drain >/dev/null
	within 10 "a drained host stays stopped" inactive inside systemctl show -P ActiveState javelin-host
	expect "no unit has restarted" 0 eval "inside systemctl show -P NRestarts javelin-{bns,broker,host} | grep . | sort -u"
	expect "the roles log to the journal" yes says "lending slots" cat "$work/journal.log"
	expect "no invite is in the journal" "" sed -n '/javelin1/s/.*/found/p' "$work/journal.log"
}
