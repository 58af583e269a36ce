#!/bin/sh
# Runs the elections over TCP, TLS and QUIC on three networks, and says which won where.
# Usage: scripts/compare-transports.sh OUT [flags of lossybench run]
# Running it again finishes an interrupted sweep.
set -eu
root=$(dirname "$0")/..
PATH=$PATH:$root/bin
out=${1:?"give a result folder, then any flags of lossybench run"}
shift

lossybench run "$root/bench/examples/transports.yaml" --out "$out" --resume "$@"
echo
lossybench compare "$out" --by transport
