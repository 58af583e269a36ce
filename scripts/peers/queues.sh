#!/usr/bin/env bash
# Compares Reno flows on a dumbbell with the same flows in ns-3, and behind Linux's own qdiscs.
#
#   scripts/peers/queues.sh [ns3|linux|speed]...
#
# Without arguments it runs all, in about five minutes. If the host's kernel lacks one of the qdiscs, it downloads
# Debian's kernel and runs that in an emulated machine, which takes a few minutes more. The exit status
# is 1 unless goodputs agree within 15%, delays within 15% or 3 ms, and we are twice as fast as ns-3.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash
# shellcheck source=scripts/peers/dumbbell/guest.bash
source scripts/peers/dumbbell/guest.bash

ns3=bin/peers/ns3-dumbbell
disciplines=(fifo codel fq_codel)

host_has_qdiscs() {
	# shellcheck disable=SC2016 # The inner shell expands it.
	unshare --map-root-user --net sh -c 'for qdisc in netem htb bfifo codel fq_codel; do tc qdisc replace dev lo root $qdisc || exit; done' 2>/dev/null
}

prepare() {
	need jq:jq g++:g++ /usr/bin/time:time taskset:util-linux tc:iproute2 iperf3:iperf3 tcpdump:tcpdump ping:iputils-ping
	[[ -d /usr/include/ns3 ]] || fail "needs ns-3, from Debian's package libns3-dev"
	mkdir -p "${ns3%/*}"
	g++ -std=c++17 -O2 -o "$ns3" scripts/peers/dumbbell/ns3.cc -lns3-{applications,internet,point-to-point,traffic-control,network,core}
	if [[ " $* " == *" linux "* ]]; then
		host_has_qdiscs || fetch_guest_kernel
	fi
}

# scenario AQM FLOWS MBIT QUEUE_BYTES SECONDS
scenario() {
	cat <<-EOF
		workload: flows
		network: virtual
		nodes: $((2 * $2))
		set: {duration: $5s}
		graph:
		  - {between: 1-$2, and: left, delay: 1ms}
		  - {between: left, and: right, delay: 18ms, rate: $3mbit, queue: $4, aqm: $1}
		  - {between: right, and: $(($2 + 1))-$((2 * $2)), delay: 1ms}
	EOF
}

# ours TRIALS [WRAPPER...] runs /run/dumbbell.yaml, and leaves a line for each trial in /run/ours.
ours() {
	rm -rf /run/out
	"${@:2}" "$lossybench" run /run/dumbbell.yaml --trials "$1" --out /run/out >/run/log 2>&1 || fail "the run failed: $(</run/log)"
	jq -c '.queue_delay_ns = .edges[0].delay_median_ns' /run/out/trials.jsonl >/run/ours
}

# middle FILE KEY UNIT
middle() { jq -s "map(.$2 / $3) | sort | .[length / 2 | floor]" "$1"; }

# agree TITLE PEER DELAY... compares /run/ours with /run/theirs.
agree() {
	local figure theirs margin
	judge "$1: goodput" Mbit/s "$(middle /run/ours goodput_bps 1e6)" "$2" "$(middle /run/theirs goodput_bps 1e6)" 0.85 1.15
	for figure in "${@:3}"; do
		theirs=$(middle /run/theirs "${figure}_ns" 1e6)
		margin=$(jq -n "[0.15, (300 / $theirs | floor) / 100] | max")
		judge "  ${figure/_/ }" ms "$(middle /run/ours "${figure}_ns" 1e6)" "$2" "$theirs" \
			"$(jq -n "[100 - 100 * $margin | round / 100, 0] | max")" "$(jq -n "100 + 100 * $margin | round / 100")"
	done
	printf "  Jain's index %.3f, and %.3f. The runs of $2 had %s Mbit/s.\n" "$(middle /run/ours jain 1)" "$(middle /run/theirs jain 1)" \
		"$(jq -sr 'map(.goodput_bps / 1e4 | round / 100) | "\(min) to \(max)"' /run/theirs)"
}

compare_ns3() {
	local aqm run
	for aqm in "${disciplines[@]}"; do
		scenario "$aqm" 2 10 250000 30 >/run/dumbbell.yaml
		ours 5
		for run in {1..5}; do
			"$ns3" --aqm="$aqm" --flows=2 --mbit=10 --queue=250000 --seconds=30 --RngRun="$run"
		done >/run/theirs
		agree "$aqm" ns-3 queue_delay
		# In ns-3, a ping also waits in the device behind the queue, so its wait is not the same figure.
		printf '  The ping waited %.2f ms, and %.2f ms.\n' "$(middle /run/ours ping_wait_ns 1e6)" "$(middle /run/theirs ping_wait_ns 1e6)"
	done
}

compare_linux() {
	local aqm runs
	host_has_qdiscs || echo "This kernel lacks a qdisc, so Linux $(guest_release) runs in an emulated machine."
	for aqm in "${disciplines[@]}"; do
		scenario "$aqm" 2 10 250000 30 >/run/dumbbell.yaml
		ours 5
		runs="for run in 1 2 3; do bash linux.bash $aqm 2 10 250000 30; done"
		if host_has_qdiscs; then
			(cd scripts/peers/dumbbell && bash -c "$runs")
		else
			in_guest "$runs"
		fi >/run/theirs
		(($(grep -c goodput_bps /run/theirs) == 3)) || fail "Linux's dumbbell failed: $(</run/theirs)"
		agree "$aqm" Linux queue_delay ping_wait
	done
}

# Each time is that of the whole command, with its start and its results.
compare_speed() {
	local timed=(taskset --cpu-list 0 /usr/bin/time --format '%U + %S' --output /run/cost) our_times=() their_times=()
	scenario fifo 10 100 500000 20 >/run/dumbbell.yaml
	for _ in {1..5}; do
		ours 1 "${timed[@]}"
		our_times+=("$(jq -n "$(</run/cost)")")
		"${timed[@]}" "$ns3" --aqm=fifo --flows=10 --mbit=100 --queue=500000 --seconds=20 >/run/theirs
		their_times+=("$(jq -n "$(</run/cost)")")
	done
	agree "Ten flows" ns-3 queue_delay
	judge "  CPU time of 20 s" s "$(median "${our_times[@]}")" ns-3 "$(median "${their_times[@]}")" - 0.5
}

compare "ns3 linux speed" "$@"
