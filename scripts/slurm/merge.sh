#!/bin/sh
#SBATCH --job-name=lossybench-merge
# Follows submit.sh's array, however it ended. report.txt begins with what is missing or mixed.
set -eu
binary=$1 out=$2
"$binary" report "$out" --format csv >"$out/trials.csv"
"$binary" report "$out" --html "$out/report.html" >"$out/report.txt" 2>&1
