#!/usr/bin/env bash
# Measures durable FTPS topics beside NATS JetStream: three replicas on loopback, one
# publisher of 128-byte lines, and no subscriber, the two taking turns.
#
#   scripts/peers/jetstream.sh [throughput]
#
# It takes about two minutes, and needs Linux and an idle machine. The exit status is 1
# if a target is missed. MESSAGES and ROUNDS (an odd number) change the amount of work.
#
# What is alike. Both keep their files in bin/peers, on the same disk, and acknowledge
# a line only after a sync: JetStream runs with `sync_interval: always`, which is not
# its default. Both publishers read the same file, keep the same number of lines in
# flight, and are timed from their start until they exit.
# What differs. FTPS sends the lines that wait as one batch, and drops a batch that is
# sent twice. JetStream is sent each line by itself, with no id to compare.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

tools=$PWD/bin/peers
data=$tools/jetstream-data
nats_server=$tools/nats-server-v2.15.3/nats-server
url=nats://127.0.0.1:4221
gossip=127.0.0.1:7400
messages=${MESSAGES:-200000}

prepare() {
	go -C scripts/peers/jetstream build -o "$tools/jetstream"
	[[ -x $nats_server ]] || GOBIN=${nats_server%/*} go install github.com/nats-io/nats-server/v2@v2.15.3
}

start_replica() {
	cat >"/run/nats$1.conf" <<-EOF
		server_name: n$1
		listen: 127.0.0.1:422$1
		jetstream { store_dir: "$data/nats$1", sync_interval: always }
		cluster { name: peers, listen: 127.0.0.1:622$1, routes: [nats://127.0.0.1:6221, nats://127.0.0.1:6222, nats://127.0.0.1:6223] }
	EOF
	"$nats_server" --config "/run/nats$1.conf" &>"/run/nats$1.log" &
	"$lossybench" ftps store --gossip "$gossip" --data "$data/ftps$1" --retain 1GiB 2>"/run/store$1.log" &
	logged 'Server is ready' "/run/nats$1.log"
}

# rate COMMAND... prints the thousands of lines a second that a publisher had acknowledged.
rate() {
	local began=$EPOCHREALTIME
	"$@" </run/lines 2>/run/pub.log || fail "${1##*/} failed: $(</run/pub.log)"
	awk -v count="$messages" -v began="$began" -v ended="$EPOCHREALTIME" 'BEGIN { print count / (ended - began) / 1000 }'
}

compare_throughput() {
	local i in_flight round topic ours theirs
	rm -rf "$data"
	trap 'rm -rf "$data"' EXIT
	seq -f '%0128.0f' "$messages" >/run/lines
	"$lossybench" ftps gossip --listen "$gossip" 2>/run/gossip.log &
	"$lossybench" ftps server --gossip "$gossip" --servers 1 2>/run/server.log &
	for i in 1 2 3; do
		start_replica "$i"
	done
	for in_flight in 256 4096; do
		ours=() theirs=()
		for round in $(seq "${ROUNDS:-5}"); do
			topic=t$in_flight-$round
			"$tools/jetstream" create "$url" "$topic"
			theirs+=("$(rate "$tools/jetstream" pub "$url" "$topic" "$in_flight")")
			"$lossybench" ftps pub "$topic" --gossip "$gossip" --qos durable </dev/null 2>/run/pub.log || fail "no topic: $(</run/pub.log)"
			ours+=("$(rate "$lossybench" ftps pub "$topic" --gossip "$gossip" --qos durable --in-flight "$in_flight")")
		done
		judge "durable lines, $in_flight in flight" k/s "$(median "${ours[@]}")" JetStream "$(median "${theirs[@]}")" 2 -
	done
}

compare throughput "$@"
