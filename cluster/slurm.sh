#!/usr/bin/env bash
# Runs a study on a Ray cluster made of this job's nodes, with `intervalbench` and `ray` on PATH:
#   sbatch cluster/slurm.sh STUDY.yaml STORE [options of `intervalbench run`]
# Add --gpus-per-node=N for GPUs. After a time-out, submit the same line again to resume.
#SBATCH --job-name=intervalbench
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=2G
#SBATCH --time=12:00:00
set -euo pipefail

study=${1:?Give a study file}
store=${2:?Give a store}
shift 2

# Other users can reach these nodes, so the cluster gets a token that only this job knows.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled

# With this file in its home, Ray's head doesn't probe cloud metadata addresses.
head_home=$(mktemp -d)
echo 'provider: {type: local}' >"$head_home/ray_bootstrap_config.yaml"

head=$(hostname)
port=$((20000 + SLURM_JOB_ID % 10000))
node=(--block --num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus "${SLURM_GPUS_ON_NODE:-0}")

trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$head_home"' EXIT
HOME=$head_home ray start --head --port "$port" --include-dashboard false "${node[@]}" &
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes "$others" --ntasks "$others" --cpus-per-task "$SLURM_CPUS_PER_TASK" \
    --exclude "$SLURMD_NODENAME" ray start --address "$head:$port" "${node[@]}" &
fi

# A study sizes itself when it starts, so every node must have joined by then.
timeout 600 python - "$head:$port" "$SLURM_JOB_NUM_NODES" <<'PYTHON'
import sys
import time

import ray

while not ray.is_initialized():
    try:
        ray.init(sys.argv[1], logging_level="ERROR")
    except ConnectionError:
        time.sleep(2)
while len(ray.nodes()) < int(sys.argv[2]):
    time.sleep(2)
PYTHON

intervalbench run "$study" --store "$store" --address "$head:$port" "$@"
