#!/bin/bash
# One run on several nodes. Submit it from a folder that they all see; submit it again to continue.
#   sbatch examples/slurm-dask.sh housing.yaml runs/housing --set repeats=10
#SBATCH --job-name=psodbn
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
config=$1 out=$2
shift 2

private=$(mktemp -d "$PWD/.dask-XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$private"' EXIT

# Whoever can reach a Dask cluster can run code on it, so this one admits only the job's own key.
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=psodbn -days 365 \
    -keyout "$private/key.pem" -out "$private/cert.pem"
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$private/cert.pem
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$private/cert.pem"
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$private/key.pem"
done
no_dashboard=(--no-dashboard --dashboard-address 127.0.0.1:0)

dask scheduler --protocol tls --host "$SLURMD_NODENAME" --port 0 "${no_dashboard[@]}" \
    --scheduler-file "$private/scheduler.json" &
until address=$(grep -so 'tls://[^"]*' "$private/scheduler.json"); do
    kill -0 $!  # gives up if the scheduler has died
    sleep 0.2
done

srun --cpus-per-task "$SLURM_CPUS_PER_TASK" \
    dask worker "$address" --nworkers "$SLURM_CPUS_PER_TASK" --nthreads 1 "${no_dashboard[@]}" &
psodbn search "$config" --out "$out" --scheduler "$address" "$@"
