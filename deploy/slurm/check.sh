# shellcheck shell=bash disable=SC2154,SC2034 # shared with deploy/check
# Runs a Slurm cluster of two nodes, and lends them until their time limit nears.

needs() { debian slurmctld slurmd slurm-client munge; }

start_cluster() {
	export SLURM_CONF=$work/slurm.conf
	cat >"$SLURM_CONF" <<-END
		ClusterName=check
		SlurmctldHost=check($address)
		SlurmUser=root
		AuthInfo=socket=/run/munge.socket
		StateSaveLocation=$work/state
		SlurmdSpoolDir=$work/spool-%n
		SlurmctldPidFile=/run/slurmctld.pid
		SlurmdPidFile=/run/slurmd-%n.pid
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		MpiDefault=none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core_Memory
		DefMemPerCPU=500
		SlurmdParameters=config_overrides
		NodeName=node[1-2] NodeHostname=check NodeAddr=$address Port=[7001-7002] CPUs=2 RealMemory=1000
		PartitionName=idle Nodes=ALL Default=YES
	END
	# No control groups are used, and only the older plugin starts without systemd.
	echo CgroupPlugin=cgroup/v1 >"$work/cgroup.conf"
	mungekey --create --keyfile "$work/munge.key"
	munged --force --key-file "$work/munge.key" --socket /run/munge.socket --pid-file /run/munge.pid --seed-file /run/munge.seed --log-file "$work/munge.log"
	slurmctld -D &>"$work/slurmctld.log" &
	for node in node1 node2; do slurmd -D -N "$node" &>"$work/$node.log" & done
	within 60 "both nodes are idle" "2 idle" sinfo -h -o '%D %T'
}

lend() { sbatch --parsable --chdir "$work" "$@" deploy/slurm/lend.sbatch "$work/invite"; }
states() { squeue -h --array --states all --jobs "$1" -o %T | xargs; }
lines() { cat "${@:2}" | grep -c "$1" || true; }

check() {
	export TMPDIR=$work/scratch
	mkdir "$TMPDIR"
	javelin up --listen "$address:7400" &>"$work/up.log" &
	start_cluster
	client_invite=$(javelin invite client)
	javelin invite host >"$work/invite"

	local array
	array=$(JAVELIN_DRAIN_WITHIN=30s lend --array 1-2 --time 2 --signal B:USR1@75)
	within 30 "each task's host joins" 2 count hosts
	expect "guests run natively, confined" "linux confined" job
	native_tasks "in a Slurm job"
	job -leaves 1000 -nap 5s &>"$work/job.log" &
	within 120 "the tasks end before their time limit" "COMPLETED COMPLETED" states "$array"
	expect "both drained" 2 lines '^drained' "$work/javelin-$array"_*.log
	expect "leaves ran meanwhile" yes says ended cat "$work/job.log"
	expect "each leaf that began was finished" "$(lines began "$work/job.log")" lines ended "$work/job.log"

	local ended
	ended=$(lines ended "$work/job.log")
	array=$(lend --array 1-2 --time 2:00:00)
	within 30 "later tasks join" 2 count hosts
	within 30 "and go on with the job" yes eval "((\$(lines ended $work/job.log) > $ended)) && echo yes"
	scancel "$array"
	within 20 "scancel ends them" "CANCELLED CANCELLED" states "$array"
	within 5 "their hosts leave" 0 count hosts
	expect "no piece is blamed for that" 0 lines crashed "$work/javelin-$array"_*.log
	expect "the tasks left no folders" "" find "$TMPDIR" -name 'javelin.*'
}
