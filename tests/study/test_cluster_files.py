"""The files in cluster/, checked as far as is possible with no such cluster."""

import re
import shlex
import subprocess

import yaml
from ray.autoscaler._private.util import validate_config

from support import ROOT

CLUSTER = ROOT / "cluster"


def test_the_vm_launcher_file_fits_rays_schema():
    config = yaml.safe_load((CLUSTER / "vm-launcher.yaml").read_text())
    validate_config(config)
    assert config["available_node_types"]["gpu"]["resources"]["GPU"] == 1


def test_the_kuberay_job_runs_a_shipped_study_into_a_volume_on_the_pinned_ray():
    job = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())["spec"]
    _, _, study, _, store, _, workers = shlex.split(job["entrypoint"])
    (head,) = job["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
    assert (ROOT / study).is_file()
    cpu_group = job["rayClusterSpec"]["workerGroupSpecs"][0]
    cores = cpu_group["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"]
    assert int(workers) == cpu_group["maxReplicas"] * int(cores)
    assert store.startswith(head["volumeMounts"][0]["mountPath"] + "/")
    assert f"ray=={job['rayClusterSpec']['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()


def test_the_container_copies_only_what_exists():
    copies = re.findall(r"^COPY (.+) \S+$", (CLUSTER / "Containerfile").read_text(), re.MULTILINE)
    sources = " ".join(copies).split()
    assert "platform" in sources
    assert all((ROOT / source).exists() for source in sources)


def test_the_slurm_script_asks_for_its_arguments():
    ran = subprocess.run(["bash", CLUSTER / "slurm.sh"], capture_output=True, text=True)
    assert "Give a study file" in ran.stderr
