#!/usr/bin/env bash
# Measures the emulated network beside programs that we did not write.
#
#   scripts/peers/fabric.sh [delay|mathis|rate|throughput|loss|allocations]...
#
# Without arguments it runs all, in about 90 seconds. It needs Linux, the kernel
# backend and an idle machine. The exit status is 1 if a target is missed.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

tools=$PWD/bin/peers
toxiproxy=$tools/toxiproxy-v2.11.0
server=198.18.0.1

prepare() {
	need ping:iputils-ping iperf3:iperf3 wirefilter:vde-wirefilter
	go -C scripts/peers/echo build -o "$tools/echo"
	go test -c -o "$tools/fabric.test" ./internal/network/fabric
	[[ -x $toxiproxy/server && -x $toxiproxy/cli ]] ||
		GOBIN=$toxiproxy go install github.com/Shopify/toxiproxy/v2/cmd/{server,cli}@v2.11.0
}

# listening PORT waits for a server in this network namespace.
listening() {
	for _ in {1..500}; do
		[[ $(ss -Hltn "sport = $1") ]] && return
		sleep 0.01
	done
	fail "nothing listens on port $1"
}

# emulated SERVER CLIENT [LINK FLAG...] runs two shell commands, on nodes 1 and 2,
# and prints the client's output. The client starts once the server listens on 5201.
emulated() {
	rm -f /run/ready
	"$lossybench" exec --timeout 1m "${@:3}" -- bash -c "
		$(declare -f fail listening)
		if ((LOSSYBENCH_NODE == 1)); then
			$1 & listening 5201; touch /run/ready; wait \$!
		else
			until [[ -e /run/ready ]]; do sleep 0.01; done; $2
		fi" 2>/run/exec.log | sed -n 's/^\[2\] //p' || fail "exec failed: $(</run/exec.log)"
}

# two_hosts NAME moves the devices NAME1 and NAME2 into namespaces of those names.
two_hosts() {
	local i
	for i in 1 2; do
		ip netns add "$1$i"
		ip link set "$1$i" netns "$1$i"
		ip -n "$1$i" address add "198.18.0.$i/24" dev "$1$i"
		ip -n "$1$i" link set "$1$i" up
	done
}

# ping prints only three digits of each round trip, but its mean in full.
mean_ping() { awk -F/ '/rtt min/ { print $5 }'; }
excess() { awk -v round_trip="$(median "$@")" 'BEGIN { print round_trip - 10 }'; }
received() { awk '/receiver$/ { print $(NF - 2) }'; }

start_wirefilter() {
	# wirefilter opens the two devices itself, so that no other process adds delay.
	echo tap://wire1 >/run/wire1
	echo tap://wire2 >/run/wire2
	wirefilter -v /run/wire1:/run/wire2 -d 5 --daemon
	for _ in {1..500}; do
		ip link show wire2 &>/dev/null && break
		sleep 0.01
	done
	two_hosts wire
	ip netns exec wire2 ping -c 1 -w 5 "$server" >/dev/null # Resolves the address.
}

start_toxiproxy() {
	"$toxiproxy/server" -host 127.0.0.1 &>/run/toxiproxy.log &
	listening 8474
	"$toxiproxy/cli" --host http://127.0.0.1:8474 create --listen 127.0.0.1:5202 --upstream 127.0.0.1:5201 echo >/dev/null
	local way
	for way in upstream downstream; do
		"$toxiproxy/cli" --host http://127.0.0.1:8474 toxic add --type latency --attribute latency=5 "--$way" echo >/dev/null
	done
}

compare_delay() {
	start_wirefilter
	start_toxiproxy
	local ping=(ping -nq -c 20 -i 0.02 "$server") our_ping=() their_ping=() our_echo=() awake_echo=() their_echo=()
	for _ in {1..9}; do
		our_ping+=("$("$lossybench" exec --delay 5ms -- sh -c "[ \$LOSSYBENCH_NODE = 1 ] || ${ping[*]}" 2>/dev/null | mean_ping)")
		their_ping+=("$(ip netns exec wire2 "${ping[@]}" | mean_ping)")
		our_echo+=("$(emulated "${tools@Q}/echo serve :5201" "${tools@Q}/echo ask $server:5201" --delay 5ms)")
		awake_echo+=("$(emulated "${tools@Q}/echo serve :5201" "${tools@Q}/echo ask $server:5201" --delay 5ms --keep-awake)")
		"$tools/echo" serve 127.0.0.1:5201 &
		listening 5201
		their_echo+=("$("$tools/echo" ask 127.0.0.1:5202)")
		wait $!
	done
	judge "excess round trip, ping" ms "$(excess "${our_ping[@]}")" wirefilter "$(excess "${their_ping[@]}")" - 0.5
	judge "excess round trip, TCP echo" ms "$(excess "${our_echo[@]}")" Toxiproxy "$(excess "${their_echo[@]}")" - 0.25
	judge "  with --keep-awake" ms "$(excess "${awake_echo[@]}")" Toxiproxy "$(excess "${their_echo[@]}")" - 0.25
}

# iperf SECONDS [LINK FLAG...] prints the Mbit/s received, leaving out the first second.
iperf_client="iperf3 --client $server --congestion reno --format m --omit 1 --time"
iperf() { emulated "iperf3 --server --one-off" "$iperf_client $1" "${@:2}" | received; }

compare_mathis() {
	local model
	model=$(awk 'BEGIN { mss = 1448; rtt = 0.020; loss = 0.01; print 8 * mss / rtt * sqrt(1.5 / loss) / 1e6 }')
	judge "Reno at 10 ms and 1% loss" Mbit/s "$(iperf 25 --delay 10ms --loss 1%)" Mathis "$model" 0.75 1.25
}

compare_rate() {
	judge "Reno at 5 ms and 100 Mbit/s" Mbit/s "$(iperf 5 --delay 5ms --rate 100mbit)" link 100 0.9 1
}

fabric_tests() { LOSSYBENCH_REQUIRE_KERNEL=1 "$tools/fabric.test" "$@"; }

compare_throughput() {
	ip link add veth1 type veth peer name veth2
	two_hosts veth
	local veth=() kernel=() userspace=()
	for _ in 1 2 3; do
		ip netns exec veth1 iperf3 --server --one-off >/dev/null &
		ip netns exec veth1 bash -c "$(declare -f fail listening); listening 5201"
		veth+=("$(ip netns exec veth2 sh -c "$iperf_client 2" | received)")
		wait $!
		kernel+=("$(iperf 2)")
		# No other program can run on the userspace stack, so the flow is a benchmark's.
		userspace+=("$(fabric_tests -test.run '^$' -test.bench UserspaceTCP/unimpaired -test.benchtime 2s | awk '/Mbit/ { print $(NF - 1) }')")
	done
	judge "unimpaired flow, kernel" Mbit/s "$(median "${kernel[@]}")" veth "$(median "${veth[@]}")" 0.7 -
	judge "unimpaired flow, userspace" Mbit/s "$(median "${userspace[@]}")" veth "$(median "${veth[@]}")" 0.03 -
}

compare_loss() {
	local verdict=met
	fabric_tests -test.run LossIsPerWirePacket -test.v >/run/loss.log || verdict=MISSED missed=1
	sed -n 's/^ *loss_test.go:[0-9]*: /  /p' /run/loss.log | sort
	echo "loss within its 99.99% interval, mean burst within four standard errors: $verdict"
}

compare_allocations() {
	local count verdict=met
	count=$(fabric_tests -test.run '^$' -test.bench Datagram | awk '/allocs/ { print $(NF - 1) }')
	[[ $count == 0 ]] || verdict=MISSED missed=1
	echo "$count allocations a packet, from socket to socket: $verdict"
}

compare "delay mathis rate throughput loss allocations" "$@"
