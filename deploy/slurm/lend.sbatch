#!/usr/bin/env bash
# Lends idle nodes to a Javelin network: one host for each task of the array.
#
#	sbatch [OPTIONS] lend.sbatch INVITE-FILE [FLAGS OF javelin host]
#
#SBATCH --job-name=javelin
#SBATCH --output=javelin-%A_%a.log
#SBATCH --array=1-4
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --nice=10000
#SBATCH --requeue
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@300
set -euo pipefail

# The invite comes in a file, since anyone on the cluster can see a job's arguments.
invite=$(<"${1:?give the file that holds the invite for hosts}")
shift
# It must be shorter than the warning that --signal gives.
within=${JAVELIN_DRAIN_WITHIN:-4m}

# The agent can't see the job's memory limit. A fifth of that is left for the agent itself.
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE))}
memory=80%
((megabytes == 0)) || memory=$((megabytes * 4 / 5))MiB

# On the node's own disk: it holds locks and caches.
dir=$(mktemp -d "${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/javelin.XXXXXX")
trap 'rm -rf "$dir"' EXIT

JAVELIN_INVITE=$invite javelin host --dir "$dir" --name "$SLURMD_NODENAME" \
	--slots "$SLURM_CPUS_ON_NODE" --memory "$memory" --priority normal --peers lan "$@" &
agent=$!
trap 'javelin host drain --dir "$dir" --within "$within" || kill "$agent"' USR1
# Pre-emption and scancel leave no time to finish leaves, so the agent just hands them back.
trap 'kill "$agent" 2>/dev/null || true' TERM

# A signal ends a wait early.
while kill -0 "$agent" 2>/dev/null; do wait "$agent" || true; done
wait "$agent"
