"""Ray's own autoscaler, whose nodes are processes on this machine.

The head is started as `ray.cluster_utils.AutoscalingCluster` would start it. That class can't be
used, because it runs `ray stop --force`, which ends every Ray on the machine.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.fake_multi_node import node_provider as fake

from intervalbench.store.results import load_results, load_table
from intervalbench.store.schema import RUNS
from intervalbench.study.ray.janitor import OWNER_VARIABLE, temporary_folder
from lab_models import read_log
from loopback_ray import free_port, quiet_environment
from studies import lab, simulated, write_study
from support import ROOT, intervalbench

MEMORY = 100_000_000
NODE_TYPES = {
    "ray.head.default": ({"CPU": 0}, 0),
    "cpu": ({"CPU": 1, "object_store_memory": MEMORY}, 2),
    "gpu": ({"CPU": 1, "GPU": 1, "object_store_memory": MEMORY}, 1),
}


def autoscaler_config(address):
    commands = ["initialization", "setup", "head_setup", "worker_setup"]
    commands += ["head_start_ray", "worker_start_ray"]
    return {f"{name}_commands": [] for name in commands} | {
        "cluster_name": "test",
        "max_workers": 3,
        "idle_timeout_minutes": 5,
        "upscaling_speed": 1.0,
        "provider": {
            "type": "external",
            "module": "light_ray.FakeMultiNodeProvider",
            "gcs_address": address,
            "head_node_id": fake.FAKE_HEAD_NODE_ID,
            "launch_multiple": True,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            name: {"resources": resources, "max_workers": most, "node_config": {}}
            for name, (resources, most) in NODE_TYPES.items()
        },
        "auth": {},
        "docker": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    }


@pytest.fixture
def head():
    """A head with no CPUs and version 2 of the autoscaler, as in the files in cluster/."""
    port = free_port()
    with temporary_folder("/tmp") as folder:
        config = Path(folder, "autoscaler.yaml")
        config.write_text(yaml.safe_dump(autoscaler_config(f"127.0.0.1:{port}")))
        env = quiet_environment(folder) | {"RAY_TMPDIR": folder}
        for_the_head = {
            OWNER_VARIABLE: folder,
            "SPT_NOENV": "1",
            "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), env.get("PYTHONPATH", "")]),
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_FAKE_CLUSTER": "1",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": fake.FAKE_HEAD_NODE_ID,
            "RAY_OVERRIDE_NODE_ID_FOR_TESTING": fake.FAKE_HEAD_NODE_ID,
        }
        options = {
            "port": port,
            "autoscaling-config": config,
            "num-cpus": 0,
            "num-gpus": 0,
            "object-store-memory": MEMORY,
            "include-dashboard": "false",
            "dashboard-agent-listen-port": 0,
            "min-worker-port": 0,
            "max-worker-port": 0,
        }
        start = [
            sys.executable,
            "-m",
            "light_ray",
            "start",
            "--head",
            *(f"--{k}={v}" for k, v in options.items()),
        ]
        subprocess.run(start, env=env | for_the_head, check=True, timeout=120)
        yield f"127.0.0.1:{port}", env


def test_a_head_with_no_cpus_grows_and_the_study_uses_its_cpu_and_gpu_nodes(head, tmp_path):
    address, env = head
    plain, neural, store = tmp_path / "plain", tmp_path / "neural", tmp_path / "store"
    # A plain fit ends only once two workers have begun one, and each node has room for one worker.
    models = [lab(log=str(plain), wait_for_workers=2), lab("Learner", log=str(neural))]
    study = write_study(tmp_path, models, [simulated(2)])
    options = ("--address", address, "--store", store, "--gpus-per-trial", 1)
    ran = intervalbench("run", study, *options, env=env, timeout=240)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "for a node with CPUs" in ran.stderr
    assert len({fit["node"] for fit in read_log(plain)}) >= 2
    assert all(fit["gpus"] for fit in read_log(neural))
    assert load_results(store).query("model == 'Learner'")["gpus"].tolist() == [1, 1]
    (run,) = load_table(store, RUNS).itertuples()
    assert run.workers >= 2
    assert "1 GPUs" in run.cluster
