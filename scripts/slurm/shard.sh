#!/bin/sh
#SBATCH --job-name=lossybench
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
# One task of submit.sh's array. A requeued task resumes where it stopped.
set -eu
binary=$1 shards=$2 out=$3
shift 3
exec "$binary" run "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$out/shard-$SLURM_ARRAY_TASK_ID" --resume
