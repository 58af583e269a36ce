#!/usr/bin/env bash
# Compares the time of one TCP transfer in virtual time with that on the kernel's stack,
# over 84 combinations of delay, rate, queue, size and congestion control.
#
#   scripts/peers/transfers.sh
#
# It takes about five minutes, and needs Linux, the kernel backend and an idle machine.
# The exit status is 1 unless the means agree within 15% in nine cells of ten, and within 30% in all.
# Host-bound trials are left out, and may leave at most one cell in ten without a figure.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

prepare() { need jq:jq; }

declare -A sizes=([2mbit]='128KiB,512KiB' [5mbit]='256KiB,1MiB' [20mbit]='512KiB,4MiB' [50mbit]='2MiB')

# transfer NETWORK TRIALS RATE [QUEUE]
transfer() {
	local out=/run/$1-$3-${4:-default}
	"$lossybench" run --workload stream --nodes 2 --network "$1" --trials "$2" --rate "$3" ${4:+--queue "$4"} --delay 5ms,20ms,50ms \
		--set "bytes=${sizes[$3]}" --set tcp-congestion=reno,cubic --out "$out" >"$out.log" 2>&1 || fail "$* failed: $(<"$out.log")"
}

measure() {
	local rate job jobs=()
	for rate in "${!sizes[@]}"; do
		transfer virtual 10 "$rate"
		transfer virtual 10 "$rate" 24KiB
	done
	# These queues outlast a short stall of the host, so their trials can share it.
	for rate in "${!sizes[@]}"; do
		transfer kernel 4 "$rate" &
		jobs+=($!)
	done
	for rate in 2mbit 5mbit; do
		transfer kernel 4 "$rate" 24KiB &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job"
	done
	transfer kernel 4 20mbit 24KiB
	transfer kernel 4 50mbit 24KiB
}

# A cell whose kernel trials were all host-bound has no ratio.
cells() {
	jq -s 'def mean(network): map(select(.network == network and (.host_bound | not)) | .latency_ns / 1e6) | if length > 0 then add / length else null end;
		group_by([.link.rate_bps, .link.queue_bytes, .link.delay_ns, (.params.bytes | tonumber), .params["tcp-congestion"]])
		| map({link: .[0].link, params: .[0].params, virtual: mean("virtual"), kernel: mean("kernel")} | .ratio = if .kernel then .virtual / .kernel else null end)' \
		/run/*/trials.jsonl
}

within() { jq "map(select(.ratio and (.ratio - 1 | fabs) <= $1)) | length" /run/cells.json; }

compare_transfers() {
	measure
	cells >/run/cells.json
	printf 'Mbit/s\tqueue\tdelay\tKiB\tcontrol\tvirtual\tkernel\tratio\n'
	jq -r '.[] | [.link.rate_bps / 1e6, .link.queue_bytes // "default", .link.delay_ns / 1e6, (.params.bytes | tonumber) / 1024, .params["tcp-congestion"],
		(.virtual | round), if .kernel then (.kernel | round), (.ratio * 100 | round) / 100 else "host-bound" end] | @tsv' /run/cells.json
	local measured
	measured=$(within infinite)
	judge "Cells that are not host-bound" cells "$measured" all "$(jq length /run/cells.json)" 0.9 -
	judge "Transfer times within 15%" cells "$(within 0.15)" measured "$measured" 0.9 -
	judge "Transfer times within 30%" cells "$(within 0.3)" measured "$measured" 1 -
}

compare transfers "$@"
