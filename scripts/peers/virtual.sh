#!/usr/bin/env bash
# Compares virtual time with real processes on the kernel's stack, and measures how it scales.
#
#   scripts/peers/virtual.sh [agreement|loss|ideal|scale|repeats]...
#
# Without arguments it runs all, in about ten minutes. It needs Linux, the kernel
# backend, 8 GiB of memory and an idle machine. The exit status is 1 if a target is missed.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

prepare() { need jq:jq /usr/bin/time:time; }

# sweep NAME FLAG... leaves its results in /run/NAME, and its seconds and peak KiB in /run/NAME.cost.
sweep() {
	local name=/run/$1
	shift
	rm -rf "$name"
	/usr/bin/time -f '%e %M' -o "$name.cost" "$lossybench" run "$@" --out "$name" --format json >"$name.json" 2>/run/log ||
		fail "$* failed: $(</run/log)"
}

seconds() { cut -d ' ' -f 1 "/run/$1.cost"; }
gigabytes() { awk '{ print $2 * 1024 / 1e9 }' "/run/$1.cost"; }

# agree TITLE FIGURE LOSS TRIALS FLAG... compares one figure's median, with and without that loss.
# Both backends run the same seeds, which set the graphs and the faults' timing.
agree() {
	local title=$1 figure=$2 lossy=$3 trials=$4 transport loss count
	shift 4
	for transport in tcp quic; do
		for loss in 0% "$lossy"; do
			count=$trials
			[[ $loss != 0% ]] || count=3
			sweep real "$@" --transport $transport --loss "$loss" --trials "$count" --network kernel
			sweep virtual "$@" --transport $transport --loss "$loss" --trials "$count" --network virtual
			judge "$title, $transport, $loss" ms "$(jq ".cells[0].metrics.$figure.value / 1e6" /run/virtual.json)" \
				kernel "$(jq ".cells[0].metrics.$figure.value / 1e6" /run/real.json)" 0.85 1.15
			jq -r '.cells[0] | select(.host_bound > 0) | "  \(.host_bound) of \(.trials) kernel trials were host-bound"' /run/real.json
		done
	done
}

compare_agreement() {
	agree Ring mean_ns 3% 21 --workload ring --nodes 8 --delay 10ms
	agree Yo-Yo mean_ns 3% 21 --workload yoyo --nodes 8 --delay 10ms
	agree echo mean_ns 3% 5 --workload echo --nodes 2 --delay 10ms --set rounds=100
	agree stream latency_ns 1% 7 --workload stream --nodes 2 --delay 10ms --rate 50mbit --set bytes=2MiB
	agree "FTPS p99" p99_ns 1% 5 --workload ftps --nodes 4 --delay 10ms --set publish-rate=500 --set duration=2s
	agree failover failover_ns 1% 7 --workload bully --nodes 5 --delay 10ms --fault 'elected+200ms crash leader'
}

# loss_cost NAME is the median excess over the loss-free time, among the trials that lost
# one packet and were delayed by more than a round trip: a lost acknowledgement costs nothing.
loss_cost() {
	jq -s '(map(.latency_ns) | min) as $best | map(select(.packets.lost == 1) | .latency_ns - $best | select(. > 1e7))
		| sort | .[length / 2 | floor] / 1e6' "/run/$1/trials.jsonl"
}

compare_loss() {
	local pair flags=(--workload ring --nodes 15 --delay 5ms --loss 3%)
	for pair in tcp:40 quic:15; do
		sweep real "${flags[@]}" --transport "${pair%:*}" --trials 50 --network kernel
		sweep virtual "${flags[@]}" --transport "${pair%:*}" --trials 500 --network virtual
		judge "Cost of one loss, ${pair%:*}" ms "$(loss_cost virtual)" kernel "$(loss_cost real)" 0.9 1.1
		judge "  trials a second" "" "$(jq -n "500 / $(seconds virtual)")" kernel "$(jq -n "50 / $(seconds real)")" "${pair#*:}" -
	done
}

compare_ideal() {
	sweep virtual --workload bully,ring,yoyo --nodes 60 --transport tcp,tls,quic --delay 25ms --trials 2 --network virtual
	local pick
	for pick in min max; do
		judge "60 nodes over the ideal, $pick" "" "$(jq -s "map(.latency_ns / .ideal_ns) | $pick" /run/virtual/trials.jsonl)" ideal 1 0.999 1.001
	done
	judge "  retransmissions, plus one" "" "$(jq -s 'map(.retransmits) | add + 1' /run/virtual/trials.jsonl)" none 1 1 1
}

compare_scale() {
	local flags=(--delay 5ms --network virtual --jobs 1) small=() large=()
	for _ in 1 2 3; do
		sweep small --workload ring --nodes 1000 --transport tcp --trials 1 "${flags[@]}"
		sweep large --workload ring --nodes 10000 --transport tcp --trials 1 "${flags[@]}"
		small+=("$(seconds small)") large+=("$(seconds large)")
	done
	judge "Ring, 10,000 nodes" s "$(median "${large[@]}")" "1,000" "$(median "${small[@]}")" - 12
	judge "  memory" GB "$(gigabytes large)" limit 2 - 1
	sweep small --workload bully --nodes 60 --transport quic --trials 3 "${flags[@]}"
	sweep large --workload bully --nodes 200 --transport quic --trials 1 "${flags[@]}"
	judge "Bully, 200 QUIC nodes, a connection" ms "$(jq -n "$(seconds large) * 1000 / 19900")" "60 nodes" "$(jq -n "$(seconds small) * 1000 / 3 / 1770")" - 1.3
	judge "  memory" GB "$(gigabytes large)" limit 4 - 1
}

compare_repeats() {
	local transport busy flags
	for transport in tcp tls quic; do
		flags=(--workload ring --nodes 15 --delay 5ms --loss 3% --trials 200 --network virtual --transport "$transport")
		sweep idle "${flags[@]}"
		busy=()
		for _ in 1 2; do
			while :; do :; done &
			busy+=($!)
		done
		sweep busy "${flags[@]}"
		kill "${busy[@]}"
		judge "Beside two busy loops, $transport" ms "$(jq '.cells[0].latency_ns.value / 1e6' /run/busy.json)" \
			idle "$(jq '.cells[0].latency_ns.value / 1e6' /run/idle.json)" 0.999 1.001
		jq -rs 'group_by(.trial) | "  \(map(select(.[0].latency_ns == .[1].latency_ns)) | length) of \(length) seeds gave the same latency"' \
			/run/{idle,busy}/trials.jsonl
	done
}

compare "agreement loss ideal scale repeats" "$@"
