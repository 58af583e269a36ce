#!/usr/bin/env bash
# Measures FTPS beside core NATS: one publisher, four subscribers, 128 bytes, the
# kernel's TCP and no delay, each client a process, the two taking turns.
#
#   scripts/peers/nats.sh [throughput|latency|allocations]...
#
# Without arguments it runs all, in about two minutes. It needs Linux, the kernel
# backend and an idle machine. The exit status is 1 if a target is missed.
#
# What differs. NATS relays through its server, and promises neither agreement nor
# flow control; FTPS sends straight to each subscriber. For throughput, NATS runs
# `nats bench` on loopback, while FTPS runs as a workload: its packets also cross
# the emulator, and every delivery is checked. For latency the paths are alike: one
# pacer writes lines to a publisher and reads them from the subscribers, all on
# loopback, so both figures include two pipes.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

tools=$PWD/bin/peers
nats_server=$tools/nats-server-v2.15.3/nats-server
nats=$tools/natscli-v0.5.0/nats
url=nats://127.0.0.1:4222
gossip=127.0.0.1:7400

prepare() {
	go -C scripts/peers/pacer build -o "$tools/pacer"
	go test -c -o "$tools/ftps.test" ./node/ftps/internal/acceptance
	[[ -x $nats_server ]] || GOBIN=${nats_server%/*} go install github.com/nats-io/nats-server/v2@v2.15.3
	[[ -x $nats ]] || GOBIN=${nats%/*} go install github.com/nats-io/natscli/nats@v0.5.0
}

start_nats() {
	"$nats_server" --addr 127.0.0.1 --port 4222 &>/run/nats.log &
	logged 'Server is ready' /run/nats.log
}

# nats_throughput prints the messages a second that a subscriber got, as a mean of the four.
nats_throughput() {
	local bench=(timeout 1m "$nats" --no-context --server "$url" bench) common=(load --msgs 1000000 --size 128 --no-progress) i pids=()
	rm -f /run/sub?.*
	for i in 1 2 3 4; do
		"${bench[@]}" sub "${common[@]}" --csv "/run/sub$i.csv" &>"/run/sub$i.log" &
		pids+=($!)
		logged Starting "/run/sub$i.log"
	done
	sleep 0.5 # It says that before it subscribes. One that missed a message would time out.
	"${bench[@]}" pub "${common[@]}" &>/run/pub.log || fail "nats bench pub failed: $(</run/pub.log)"
	for i in "${pids[@]}"; do
		wait "$i" || fail "a NATS subscriber did not get every message: $(cat /run/sub?.log)"
	done
	awk -F, 'FNR == 1 { for (i = 1; i <= NF; i++) if ($i == "MsgsPerSec") column = i; next }
		column { sum += $column; count++ } END { if (count == 4) printf "%.0f\n", sum / count }' /run/sub?.csv
}

# ftps_throughput QOS prints the same for FTPS.
ftps_throughput() {
	rm -rf /run/ftps
	"$lossybench" run --workload ftps --nodes 5 --network kernel --transport tcp --trials 1 --out /run/ftps \
		--set "qos=$1" --set size=128 --set publish-rate=max &>/run/ftps.log || fail "the FTPS trial failed: $(</run/ftps.log)"
	sed -n 's/.*"undelivered":0,"throughput":\([0-9]*\).*/\1/p' /run/ftps/trials.jsonl
}

compare_throughput() {
	start_nats
	local server=$! theirs=() sv=() ot=()
	for _ in {1..5}; do
		theirs+=("$(nats_throughput)")
		sv+=("$(ftps_throughput sv)")
		ot+=("$(ftps_throughput sv+ot)")
	done
	kill "$server"
	wait "$server" || true
	thousands() { awk -v rate="$(median "$@")" 'BEGIN { if (rate) print rate / 1000 }'; }
	judge "deliveries to a subscriber, sv" k/s "$(thousands "${sv[@]}")" NATS "$(thousands "${theirs[@]}")" 2 -
	judge "deliveries to a subscriber, sv+ot" k/s "$(thousands "${ot[@]}")" NATS "$(thousands "${theirs[@]}")" 1.2 -
}

paced() { "$tools/pacer" measure "$@" 2>/run/pacer.log || fail "the pacer failed: $(</run/pacer.log)"; }

# ftps_latency QOS TOPIC gives the publisher the lowest port, so that a subscriber is
# the sequencer, as in the workload.
ftps_latency() {
	paced "${lossybench@Q} ftps pub $2 --gossip $gossip --qos $1 --listen 127.0.0.1:7401" "${lossybench@Q} ftps sub $2 --gossip $gossip --wait"
}

compare_latency() {
	start_nats
	local servers=($!) theirs=() sv=() ot=() round
	"$lossybench" ftps gossip --listen "$gossip" 2>/run/gossip.log &
	servers+=($!)
	"$lossybench" ftps server --gossip "$gossip" --servers 1 2>/run/server.log &
	servers+=($!)
	logged serving /run/server.log
	for round in {1..5}; do
		theirs+=("$(paced "${tools@Q}/pacer pub $url" "${tools@Q}/pacer sub $url")")
		sv+=("$(ftps_latency sv "sv$round")")
		ot+=("$(ftps_latency sv+ot "ot$round")")
	done
	kill "${servers[@]}"
	wait "${servers[@]}" || true
	judge "median latency at 10,000/s, sv" us "$(median "${sv[@]}")" NATS "$(median "${theirs[@]}")" - 1
	judge "median latency at 10,000/s, sv+ot" us "$(median "${ot[@]}")" NATS "$(median "${theirs[@]}")" - 1
}

compare_allocations() {
	local counts verdict=met
	counts=$("$tools/ftps.test" -test.run '^$' -test.bench Publication | awk '/allocs/ { print $(NF - 1) }' | sort -u)
	[[ $counts == 0 ]] || verdict=MISSED missed=1
	echo "$counts allocations a publication, from the pacer to four recorders: $verdict"
}

compare "throughput latency allocations" "$@"
