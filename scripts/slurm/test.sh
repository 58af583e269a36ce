#!/usr/bin/env bash
# Tests submit.sh against a real two-node Slurm cluster, which lives in namespaces
# of its own and ends with this script. It needs root, jq, iproute2 and Debian's
# slurmctld, slurmd, slurm-client and munge.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
PATH=$here/../../bin:$PATH:/usr/sbin

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

if [ "${1:-}" != inside ]; then
	[ "$(id -u)" = 0 ] || fail "slurmd needs root"
	for program in lossybench slurmctld slurmd sbatch munged jq ip; do
		command -v "$program" >/dev/null || fail "$program is not installed"
	done
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	if ! unshare --net --uts --pid --fork --kill-child --mount-proc "$0" inside "$work"; then
		tail -n 15 "$work"/*.log "$work"/sharded*/*.{log,txt} >&2 || true
		exit 1
	fi
	exit
fi

cd "$2"
await() {
	local what=$1 deadline=$((SECONDS + 120))
	shift
	until "$@"; do
		((SECONDS < deadline)) || fail "timed out waiting for $what"
		sleep 0.1
	done
}

start_cluster() {
	hostname head
	ip link set lo up
	# Slurm resolves no address on a host that has only 127.0.0.1.
	ip address add 127.0.0.2/8 dev lo
	mkdir state spool-n1 spool-n2
	mungekey --create --keyfile="$PWD/munge.key"
	munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
		--pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" 2>munged.log &
	await munged test -S munge.socket

	export SLURM_CONF=$PWD/slurm.conf
	cat >slurm.conf <<-CONF
		ClusterName=test
		SlurmctldHost=head(127.0.0.1)
		SlurmUser=root
		AuthInfo=socket=$PWD/munge.socket
		StateSaveLocation=$PWD/state
		SlurmctldPidFile=$PWD/slurmctld.pid
		SlurmdPidFile=$PWD/slurmd-%n.pid
		SlurmdSpoolDir=$PWD/spool-%n
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		MpiDefault=none
		MailProg=/bin/true
		ReturnToService=2
		SlurmdParameters=config_overrides
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		NodeName=n1 NodeHostname=n1 NodeAddr=127.0.0.1 Port=17001 CPUs=2
		NodeName=n2 NodeHostname=n2 NodeAddr=127.0.0.1 Port=17002 CPUs=2
		PartitionName=all Nodes=n1,n2 Default=YES State=UP
	CONF
	slurmctld -D >slurmctld.log 2>&1 &
	for node in n1 n2; do
		unshare --uts sh -c "hostname $node && exec slurmd -D -N $node" >"slurmd-$node.log" 2>&1 &
	done
	await "two idle nodes" both_idle
}

both_idle() { [ "$(sinfo --noheader --states=idle --format=%D 2>/dev/null)" = 2 ]; }
queue_empty() { [ -z "$(squeue --noheader)" ]; }
trials_in() { jq -c '[.workload, .nodes, .transport, .link, .params, .trial, .seed, .status, .messages]' "$@" | sort; }

start_cluster
cat >sweep.yaml <<-YAML
	workload: ring
	nodes: [3, 4]
	transport: [tcp, quic]
	delay: 10ms
	trials: 8
YAML
out='sharded 100%j'

"$here/submit.sh" 2 "$out" sweep.yaml --delay 5 2>refusal.txt && fail "a bad flag was submitted"
queue_empty || fail "a refused sweep left a job"

jobs=$("$here/submit.sh" 2 "$out" sweep.yaml)
await "shard 0's first trial" test -s "$out/shard-0/trials.jsonl"
scancel --full --signal=KILL "${jobs% *}_0"
await "the first merge" queue_empty
grep -q 'shard-0 is missing' "$out/report.txt" || fail "the report does not name the killed shard"
grep -q 'mixed hosts.*n1.*n2' "$out/report.txt" || fail "the report does not name both hosts"
cp "$out/shard-0/trials.jsonl" before.jsonl
echo "ok: a killed shard and mixed hosts are named"

"$here/submit.sh" 2 "$out" sweep.yaml >/dev/null
await "the second merge" queue_empty
grep -q missing "$out/report.txt" && fail "trials are still missing"
[ "$(head -n 1 before.jsonl)" = "$(head -n 1 "$out/shard-0/trials.jsonl")" ] || fail "the shard started again"
[ "$(wc -l <"$out/trials.csv")" = 33 ] || fail "trials.csv does not hold 32 trials"
[ -s "$out/report.html" ] || fail "there is no report.html"
lossybench run sweep.yaml --out whole >whole.log 2>&1
diff <(trials_in whole/trials.jsonl) <(trials_in "$out"/shard-*/trials.jsonl) || fail "the shards differ from the whole sweep"
echo "ok: the resumed shards hold exactly the trials of the whole sweep"

lossybench report "$out/shard-1" >partial.txt 2>&1
grep -q 'missing shards: 0/2' partial.txt || fail "the report does not name the missing shard"
echo "ok: a missing shard is named"
