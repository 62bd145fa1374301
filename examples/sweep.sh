#!/bin/sh
# Runs every config with every seed, then compares the runs. Run it again to continue.
#   SEEDS="0 1 2" examples/sweep.sh runs/sweep housing.yaml concrete.yaml
set -eu
out=${1:?usage: sweep.sh FOLDER CONFIG...}
shift

for config in "$@"; do
    name=$(basename "${config%.*}")
    for seed in ${SEEDS:-0 1 2 3 4}; do
        psodbn search "$config" --set "seed=$seed" --out "$out/$name-$seed" >&2
    done
done
psodbn compare "$out"
