#!/usr/bin/env bash
# The dumbbell of queues.sh, made of Linux's own qdiscs, with iperf3 and ping. It prints one
# line of JSON, with the keys of trials.jsonl. It needs a /run of its own.
#
#   linux.bash AQM FLOWS MBIT QUEUE_BYTES SECONDS

set -euo pipefail
aqm=$1 flows=$2 mbit=$3 queue=$4 seconds=$5
places=(sender left right receiver)

at() { ip netns exec "$@"; }

# Each place names a device after the neighbour that it leads to.
build() {
	local i here next
	for here in "${places[@]}"; do
		ip netns add "$here"
		at "$here" sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
	done
	for i in 0 1 2; do
		here=${places[i]} next=${places[i + 1]}
		ip -n "$here" link add name "$next" type veth peer name "$here" netns "$next"
		ip -n "$here" address add "10.0.$i.1/24" dev "$next"
		ip -n "$next" address add "10.0.$i.2/24" dev "$here"
		# A queue must see packets, and not batches of them.
		ip -n "$here" link set dev "$next" up gso_max_segs 1
		ip -n "$next" link set dev "$here" up
		((i == 2)) || ip -n "$here" route add 10.0.2.0/24 via "10.0.$i.2"
		((i == 0)) || ip -n "$next" route add 10.0.0.0/24 via "10.0.$i.1"
	done
	at sender ping -c 1 10.0.2.2 >/dev/null # This fills the tables of neighbours.
	tc -n right qdisc add dev receiver root netem delay 20ms limit 100000
	tc -n left qdisc add dev sender root netem delay 20ms limit 100000
	# The rate counts IP bytes, without Ethernet's header.
	tc -n left qdisc add dev right root handle 1: stab overhead -14 htb default 1
	tc -n left class add dev right parent 1: classid 1:1 htb rate "${mbit}mbit" burst 200 cburst 200 quantum 1500
	if [[ $aqm == fifo ]]; then
		tc -n left qdisc add dev right parent 1:1 bfifo limit "$queue"
	else
		tc -n left qdisc add dev right parent 1:1 "$aqm" limit $((queue / 1500)) noecn
	fi
}

awaited() { until grep -qs "$1" "$2"; do sleep 0.1; done; }

# Each packet is captured as it enters the left router, and again as it leaves the queue.
measure() {
	local capture
	ip netns exec left tcpdump -Z root -i any -s 96 -B 16384 -w /run/left.pcap 'tcp and dst host 10.0.2.2' 2>/run/tcpdump.log &
	capture=$!
	at receiver iperf3 --server --one-off --forceflush >/run/server.log &
	awaited listening /run/tcpdump.log
	awaited listening /run/server.log
	at sender ping -n -i 0.05 -w "$seconds" 10.0.2.2 >/run/ping.log &
	at sender iperf3 --client 10.0.2.2 --congestion reno --parallel "$flows" --time "$seconds" --format k --interval 0 >/run/client.log
	kill "$capture"
	wait
}

# spread reads numbers, and prints their median and the least.
spread() { sort -n | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1], all[1] }'; }

queue_delays() {
	tcpdump -Z root -r /run/left.pcap -n -ttttt -S 2>/dev/null | awk '$10 == "seq" {
		split($1, clock, ":"); now = clock[2] * 60 + clock[3]; packet = $5 $11
		if ($3 == "In") entered[packet] = now
		else if (packet in entered) printf "%d\n", (now - entered[packet]) * 1e6
	}'
}

report() {
	local delay ping shortest
	read -r delay _ < <(queue_delays | spread)
	read -r ping shortest < <(awk -F 'time=' 'NF == 2 { printf "%d\n", 1000 * substr($2, 1, length($2) - 3) }' /run/ping.log | spread)
	awk -v delay="$delay" -v ping=$((ping - shortest)) '/receiver$/ && !/SUM/ { rate = 1000 * $(NF - 2); n++; sum += rate; squares += rate * rate } END {
		printf "{\"goodput_bps\": %.0f, \"jain\": %.4f, \"queue_delay_ns\": %.0f, \"ping_wait_ns\": %.0f}\n", sum, sum * sum / (n * squares), delay * 1000, ping * 1000
	}' /run/client.log
}

trap 'ip -all netns delete; rm -f /run/*.log' EXIT
build
measure
report
