#!/bin/bash
# One shard of a campaign for each task of an array. `submit` starts the array and the merge.
#
#   sbatch --array=1-N fuzz.sbatch OUT [OPTIONS OF miscomp fuzz]
#
# SHARDS is the N of the whole campaign; it is needed only when part of the array is run again.
#SBATCH --job-name=miscomp
#SBATCH --requeue
set -uo pipefail

out=$1
shift
shard=$SLURM_ARRAY_TASK_ID
mkdir -p "$out/shards/$shard"

"${MISCOMP:-miscomp}" fuzz "$@" \
    --shard "$shard/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --jobs "${SLURM_CPUS_PER_TASK:-1}" \
    --out "$out/shards/$shard" --format json > "$out/shards/$shard.json"
status=$?

# A finding is work done. Only a shard that did not do its work counts as failed.
[ "$status" -le 1 ] || exit "$status"
