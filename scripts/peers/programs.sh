#!/usr/bin/env bash
# Compares unchanged programs in virtual time with the same scenarios on the kernel backend.
#
#   scripts/peers/programs.sh [etcd|postgresql|redis|nginx|exact|broadcast|crowd]...
#
# Without arguments it runs all, in about half an hour. TRIALS=n changes the trials in each cell of
# the timed sweeps. It needs Linux, the kernel backend, two cores, an idle machine and the programs of
# the examples. The exit status is 1 if a target is missed.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash
examples=bench/examples
broadcast=(--workload maelstrom-broadcast --set "bin=python3 $examples/maelstrom/broadcast.py")

prepare() { need jq:jq python3:python3 etcd:etcd-server initdb:postgresql redis-server:redis-server nginx:nginx-light wrk:wrk; }

# sweep NAME FLAG... leaves its trials in /run/NAME/trials.jsonl, and its seconds in /run/NAME.seconds.
# The nodes' folders are in memory, so that the disk adds nothing on either backend.
sweep() {
	local name=/run/$1 start=$EPOCHREALTIME
	shift
	rm -rf "$name"
	TMPDIR=/run "$lossybench" run "$@" --out "$name" >/run/log 2>&1 || fail "$* failed: $(</run/log)"
	jq -n "$EPOCHREALTIME - $start" >"$name.seconds"
}

# both FLAG... runs the same seeds on each backend.
both() {
	sweep kernel "$@" --network kernel
	sweep virtual "$@" --network virtual
	jq -rs '"\(map(select(.host_bound)) | length) of \(length) kernel trials were host-bound, and are left out"' /run/kernel/trials.jsonl
}

# figure NAME FIGURE [SUMMARY] takes both as expressions of jq. The summary of the trials is their mean by default.
figure() { jq -s "map(select(.host_bound | not) | $2) | select(length > 0) | ${3:-add / length}" "/run/$1/trials.jsonl"; }

# A split vote makes a failover several times as long, and so would decide the mean.
middle='sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2'

# agree TITLE UNIT FIGURE [SUMMARY]
agree() {
	local real
	real=$(figure kernel "${@:3}")
	[[ -z $real ]] || judge "$1" "$2" "$(figure virtual "${@:3}")" kernel "$real" 0.9 1.1
}

# quicker TITLE LEAST
quicker() { judge "$1, on kernel" s "$(</run/kernel.seconds)" virtual "$(</run/virtual.seconds)" "$2" -; }

compare_etcd() {
	local delay loss cell
	both $examples/etcd/failover.yaml --trials "${TRIALS:-6}"
	for delay in 10 40; do
		for loss in 0 3; do
			cell="select(.link.delay_ns == $delay * 1e6 and .link.loss == $loss / 100)"
			agree "etcd, $delay ms, $loss%: median" ms "$cell | select(.faults | not) | .latency_ns / 1e6"
			agree "etcd, $delay ms, $loss%: p99" ms "$cell | select(.faults | not) | .p99_ns / 1e6"
			agree "etcd, $delay ms, $loss%: failover" ms "$cell | select(.faults) | .failover_ns / 1e6" "$middle"
		done
	done
	quicker "etcd's sweep" 4
}

# Each pair is a loss, and the trials that it needs.
compare_postgresql() {
	local pair
	for pair in 0%:2 1%:8; do
		both $examples/postgresql/standby.yaml --set synchronous-commit=on --loss "${pair%:*}" --trials "${pair#*:}"
		agree "PostgreSQL, ${pair%:*}: commit" ms .extra.commit
	done
}

compare_redis() {
	local loss
	for loss in 0% 1%; do
		both $examples/redis/sentinel.yaml --loss $loss --trials 10
		agree "Redis, $loss: write" ms .extra.write
		agree "Redis, $loss: failover" ms '.failover_ns / 1e6' "$middle"
	done
}

compare_nginx() {
	local pair
	for pair in 0%:2 3%:24; do
		both $examples/nginx/wrk.yaml --loss "${pair%:*}" --trials "${pair#*:}"
		agree "nginx, ${pair%:*}: median" ms .extra.typical
		agree "nginx, ${pair%:*}: p99" ms .extra.tail
		agree "nginx, ${pair%:*}: requests" 1/s .extra.requests
	done
}

compare_exact() {
	local busy=()
	for _ in 1 2; do
		while :; do :; done &
		busy+=($!)
	done
	sweep virtual $examples/etcd/failover.yaml --network virtual --delay 20ms --loss 0% --trials 1
	kill "${busy[@]}"
	judge "etcd beside two busy loops" ms "$(figure virtual 'select(.faults | not) | .latency_ns / 1e6')" "4 delays" 80 0.99 1.01
}

compare_broadcast() {
	both "${broadcast[@]}" --set settle=3s --transport tcp,quic --delay 20ms --loss 0%,2%,5% --trials "${TRIALS:-6}"
	agree "broadcast: until visible" ms '.extra.visible_ns / 1e6'
	quicker "broadcast's sweep" 6
}

# The memory is the highest sum of the proportional set sizes of all processes.
compare_crowd() {
	local most=0 now
	sweep virtual "${broadcast[@]}" --network virtual --nodes 100 --delay 10ms --trials 1 &
	while kill -0 $! 2>/dev/null; do
		now=$({ cat /proc/[0-9]*/smaps_rollup 2>/dev/null || true; } | awk '$1 == "Pss:" { sum += $2 } END { print sum }')
		((now < most)) || most=$now
		sleep 2
	done
	wait $!
	judge "100 Python nodes, in $(jq round /run/virtual.seconds) s" GB "$(jq -n "$most * 1024 / 1e9")" limit 3 - 1
}

compare "etcd postgresql redis nginx exact broadcast crowd" "$@"
