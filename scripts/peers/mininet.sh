#!/usr/bin/env bash
# Times a whole run of 60 nodes (up, one Ring election with no delay, down) beside
# Mininet's 60 hosts on one bridge (up, nothing, down): the median of 11, in turns.
#
# It needs root and an idle machine, and takes about a minute. The exit status is 1
# if lossybench is not twelve times faster.

cd "$(dirname "$0")/../.." || exit
# shellcheck source=scripts/peers/harness.bash
source scripts/peers/harness.bash

prepare() {
	((EUID == 0)) || fail "Mininet needs root"
	need mn:mininet brctl:bridge-utils
}

# seconds COMMAND... first lets the kernel finish removing the last run's namespaces.
seconds() {
	sleep 0.5
	local start=$EPOCHREALTIME
	"$@" &>/run/output || fail "$* failed: $(</run/output)"
	awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

# Mininet raises the host's limits and, after an error, deletes files in /tmp and
# the home folder, so it sees none of them.
time_mininet() {
	HOME=/run unshare --mount bash -ec "
		$(declare -f fail seconds)
		mount --bind -o ro /proc/sys /proc/sys
		mount -t tmpfs tmpfs /tmp
		cd /tmp
		seconds mn --topo single,60 --switch lxbr --controller none --test none"
}

isolate "$@"
ours=() theirs=()
for round in {1..11}; do
	ours+=("$(seconds "$lossybench" run --workload ring --nodes 60 --transport tcp --network kernel --delay 0 --trials 1 --out "/run/results-$round")")
	theirs+=("$(time_mininet)")
done
echo "lossybench: ${ours[*]}"
echo "Mininet:    ${theirs[*]}"
judge "60 nodes up and down" s "$(median "${ours[@]}")" Mininet "$(median "${theirs[@]}")" - 0.0833
finish
