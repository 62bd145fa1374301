#!/bin/bash
# One run per seed. A job that is pre-empted or out of time is requeued, and continues its run.
#   sbatch examples/slurm-array.sh housing.yaml runs/housing
#SBATCH --job-name=psodbn
#SBATCH --array=0-9
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -eu
config=$1 out=$2 seed=$SLURM_ARRAY_TASK_ID
shift 2

# Slurm does not requeue a job at its time limit, so the job does on the warning before it.
requeue() {
    kill "$run"
    wait "$run" || scontrol requeue "${SLURM_ARRAY_JOB_ID}_$seed"
    exit
}
trap requeue USR1

psodbn search "$config" --set "seed=$seed" --out "$out/seed-$seed" "$@" &
run=$!
wait "$run"
