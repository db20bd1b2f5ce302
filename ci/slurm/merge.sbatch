#!/bin/bash
# Joins what the shards under OUT found into OUT/findings. It may be run any number of times.
#
#   sbatch merge.sbatch OUT
exec "${MISCOMP:-miscomp}" corpus merge "$1/shards" --out "$1/findings"
