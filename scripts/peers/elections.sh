#!/usr/bin/env bash
# Measures elections beside their ideal, and the cost of large clusters.
#
#   scripts/peers/elections.sh [ring|bully|crowd|thousand]...
#
# Without arguments it runs all, in about five minutes. It needs Linux, the kernel
# backend, 8 GiB of memory and an idle machine. The exit status is 1 if a target is missed.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

prepare() { need jq:jq pgrep:procps; }

# elect WORKLOAD NODES TRANSPORT DELAY TRIALS [FLAG...] leaves its results in /run/results.
elect() {
	rm -rf /run/results
	"$lossybench" run --workload "$1" --nodes "$2" --transport "$3" --delay "$4" --trials "$5" "${@:6}" --timeout 2m \
		--network kernel --out /run/results --format json >/run/summary.json 2>/run/log || fail "$1 failed: $(</run/log)"
}

milliseconds() { jq ".cells[0].$1_ns.value / 1e6" /run/summary.json; }

compare_ring() {
	local pair
	for pair in tcp:1.03 quic:1.05; do
		elect ring 60 "${pair%:*}" 5ms 11
		judge "Ring, 60 nodes, 5 ms, ${pair%:*}" ms "$(milliseconds latency)" ideal "$(milliseconds ideal)" 1 "${pair#*:}"
		elect ring 60 "${pair%:*}" 5ms 11 --keep-awake
		judge "  with --keep-awake" ms "$(milliseconds latency)" ideal "$(milliseconds ideal)" 1 "${pair#*:}"
	done
}

compare_bully() {
	local pair
	for pair in tcp:1.5 quic:2.5; do
		elect bully 60 "${pair%:*}" 25ms 11
		judge "Bully, 60 nodes, 25 ms, ${pair%:*}" ms "$(milliseconds latency)" ideal "$(milliseconds ideal)" 1 "${pair#*:}"
		judge "  its slowest trial" ms "$(milliseconds max)" median "$(milliseconds latency)" - 3
	done
}

compare_crowd() {
	local pair verdict
	for pair in tcp:250 quic:120; do
		elect bully "${pair#*:}" "${pair%:*}" 25ms 1
		verdict=met
		jq -e '.status == "ok" and .leader == .nodes and .host_bound' /run/results/trials.jsonl >/dev/null || verdict=MISSED missed=1
		echo "Bully, ${pair#*:} nodes, ${pair%:*}: the right leader in $(milliseconds latency) ms, marked host-bound: $verdict"
	done
}

ring_seconds() {
	local start=$EPOCHREALTIME
	elect ring "$1" tcp 1ms 1
	awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

# ring_megabytes NODES prints a node's mean proportional memory, at its peak among
# the samples that saw every node. Sampling takes time, so it has a run to itself.
ring_megabytes() {
	elect ring "$1" tcp 1ms 1 &
	while kill -0 $! 2>/dev/null; do
		{ pgrep -f ' node [0-9]+$' | sed 's|.*|/proc/&/smaps_rollup|' | xargs -r cat 2>/dev/null || true; } |
			awk -v nodes="$1" '/^Pss:/ { seen++; kib += $2 } END { if (seen == nodes) print kib * 1024 / nodes / 1e6 }'
		sleep 0.1
	done | sort -g | tail -n 1
	wait $!
}

compare_thousand() {
	local hundred thousand
	hundred=$(median "$(ring_seconds 100)" "$(ring_seconds 100)" "$(ring_seconds 100)")
	thousand=$(ring_seconds 1000)
	judge "Ring, 1,000 nodes, whole run" s "$thousand" limit 20 - 1
	# Linear cost gives 10, and the margin is for a noisy machine.
	judge "  beside a tenth of the nodes" s "$thousand" "100 nodes" "$hundred" - 12
	judge "  memory a node" MB "$(ring_megabytes 1000)" limit 5 - 1
}

compare "ring bully crowd thousand" "$@"
