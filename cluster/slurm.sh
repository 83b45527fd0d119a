#!/usr/bin/env bash
# Runs a study on a Ray cluster made of this job's nodes, with `intervalbench` and `ray` on PATH:
#   sbatch cluster/slurm.sh STUDY.yaml STORE [options of `intervalbench run`]
# Add --gpus-per-node=N for GPUs. After a time-out, submit the same line again to resume.
# Only the job's first node needs the study, its data and the store.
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
# Ray gets a home folder of its own below, which would hide the packages of `pip install --user`.
PYTHONUSERBASE=$(python -c 'import site; print(site.getuserbase())')
export PYTHONUSERBASE

# Runs Ray on this node until it is told to stop. Ray's files may hold data, so they go in a folder
# that only this user can read, and are removed afterwards.
run_node() {
  folder=$(mktemp -d /tmp/ibXXXXXXXX)
  trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$folder"' EXIT
  # With this file in its home, Ray's head doesn't probe cloud metadata addresses.
  echo 'provider: {type: local}' >"$folder/ray_bootstrap_config.yaml"
  # Port 0 means any free port, so that two jobs can share a node.
  HOME=$folder ray start "$@" --block --temp-dir "$folder" \
    --num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus "${SLURM_GPUS_ON_NODE:-0}" \
    --min-worker-port 0 --max-worker-port 0 --dashboard-agent-listen-port 0 &
  wait
}
export -f run_node

# The head listens on the address by which Slurm knows this node.
name=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
head=$(python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "$name")
port=$((20000 + SLURM_JOB_ID % 5000 * 2))
address=$head:$port

# scancel lets the other nodes clean up. If srun were told to stop, it would kill them outright.
trap 'scancel --quiet --signal TERM "$SLURM_JOB_ID" || true; kill "$head_process" || true; wait' EXIT
run_node --head --node-ip-address "$head" --port "$port" \
  --ray-client-server-port $((port + 1)) --include-dashboard false &
head_process=$!
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes "$others" --ntasks "$others" --cpus-per-task "$SLURM_CPUS_PER_TASK" \
    --exclude "$SLURMD_NODENAME" --chdir /tmp bash -c 'run_node "$@"' ray --address "$address" &
fi

# If a node can't join, the job should fail now, and not spend hours on a part of its nodes.
timeout 600 python - "$address" "$SLURM_JOB_NUM_NODES" <<'PYTHON'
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

intervalbench run "$study" --store "$store" --address "$address" "$@"
