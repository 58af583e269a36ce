#!/bin/sh
# Sweeps the elections from 5 to 60 nodes, fits their growth, and saves the plots.
# Usage: scripts/node-sweep.sh OUT [flags of lossybench run]
# Running it again finishes an interrupted sweep.
set -eu
root=$(dirname "$0")/..
PATH=$PATH:$root/bin
out=${1:?"give a result folder, then any flags of lossybench run"}
shift

lossybench run "$root/bench/examples/scaling.yaml" --out "$out" --resume "$@"
lossybench report "$out" --plots "$out/plots" >/dev/null
