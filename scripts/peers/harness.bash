# shellcheck shell=bash
# What the comparisons share. They source it from the top of the checkout.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
lossybench=$PWD/bin/lossybench
missed=0

fail() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# need PROGRAM:PACKAGE...
need() {
	local pair
	for pair; do
		command -v "${pair%:*}" >/dev/null || fail "needs ${pair%:*}, from Debian's package ${pair#*:}"
	done
}

# isolate ARG... calls the script's own function prepare, then starts the script
# again in namespaces of its own. So no packet reaches the host's network, and
# every process and device goes when the script does. /run is its scratch folder.
isolate() {
	if [[ $$ != 1 || ! -v PEERS_ISOLATED ]]; then
		need go:golang unshare:util-linux ip:iproute2
		CGO_ENABLED=0 go build -o "$lossybench" ./bench/cmd/lossybench
		prepare "$@"
		local as_root=()
		((EUID == 0)) || as_root=(--map-root-user)
		PEERS_ISOLATED=1 exec unshare "${as_root[@]}" --net --pid --mount-proc --kill-child "scripts/peers/${0##*/}" "$@"
	fi
	# A namespace's first process ignores the signals that it does not handle.
	trap 'exit 130' INT TERM
	mount -t tmpfs tmpfs /run
	ip link set lo up
	echo "$(nproc) cores, $(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo), Linux $(uname -r)"
}

# logged TEXT FILE waits for a program to say something.
logged() {
	for _ in {1..1000}; do
		grep -qs "$1" "$2" && return
		sleep 0.01
	done
	fail "waited in vain for '$1' in: $(<"$2")"
}

# median NUMBER... takes an odd count.
median() { printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"; }

# judge WHAT UNIT OURS PEER THEIRS LEAST MOST prints a row. OURS/THEIRS must lie
# from LEAST to MOST, either of which may be -.
judge() {
	[[ $3 =~ ^[0-9.]+$ && $5 =~ ^[0-9.]+$ ]] || fail "$1 was not measured: got '$3' and '$5'"
	awk -v what="$1" -v unit="$2" -v ours="$3" -v peer="$4" -v theirs="$5" -v least="$6" -v most="$7" 'BEGIN {
		ratio = ours / theirs
		met = (least == "-" || ratio >= least) && (most == "-" || ratio <= most)
		target = least == "-" ? "at most " most : most == "-" ? "at least " least : least " to " most
		printf "%-36s %8.5g %-6s  %-10s %8.5g  ratio %.3f, %s: %s\n", what, ours, unit, peer, theirs, ratio, target, met ? "met" : "MISSED"
		exit !met
	}' || missed=1
}

finish() { return "$missed"; }

# compare 'KNOWN...' ASKED... runs the script's function compare_NAME for each name
# that was asked for, or for all.
compare() {
	local known=$1 comparison
	shift
	# shellcheck disable=SC2086 # A list of words.
	(($#)) || set -- $known
	for comparison; do
		[[ " $known " == *" $comparison "* ]] || fail "unknown comparison '$comparison': choose from $known"
	done
	isolate "$@"
	for comparison; do
		"compare_$comparison"
	done
	finish
}
