#!/bin/sh
# Runs a sweep as a Slurm job array, one shard on each exclusive node, and then merges the shards.
# Usage: scripts/slurm/submit.sh SHARDS OUT [SCENARIO.yaml] [flags of lossybench run]
#
# It prints the ids of the array and of the merge. Submitting again resumes what is unfinished.
# sbatch reads the site's options from SBATCH_PARTITION, SBATCH_ACCOUNT, SBATCH_TIMELIMIT and the like.
# The binary, the scenario and OUT must be on a file system that the nodes share.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:$here/../../bin

case ${1:-} in
'' | 0* | *[!0-9]*) set -- ;;
esac
if [ $# -lt 3 ]; then
	echo "usage: $0 SHARDS OUT [SCENARIO.yaml] [flags of lossybench run]" >&2
	exit 2
fi
shards=$1 out=$2
shift 2
if ! binary=$(command -v lossybench); then
	echo "lossybench is not on the PATH: run make build" >&2
	exit 2
fi

# A mistake should not wait in the queue. A login node may refuse what a compute node can run.
if [ -z "${LOSSYBENCH_SKIP_CHECK:-}" ]; then
	"$binary" run "$@" --dry-run >/dev/null
fi

mkdir -p "$out"
logs=$(printf %s "$out" | sed 's/%/%%/g')
array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/shard-%a.log" "$here/shard.sh" "$binary" "$shards" "$out" "$@")
array=${array%%;*}
merge=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/merge.log" "$here/merge.sh" "$binary" "$out")
echo "$array ${merge%%;*}"
