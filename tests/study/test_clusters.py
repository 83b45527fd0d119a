"""A real cluster on loopback: a head with a job server and no CPUs, and nodes that come and go."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from doc_pages import follow
from intervalbench.store.results import load_results
from lab_models import read_log
from loopback_ray import free_port, quiet_environment
from studies import (
    assert_same_results,
    lab,
    simulated,
    wait_until,
    write_eyes,
    write_study,
)
from support import ROOT, command, in_process, intervalbench


class Cluster:
    """Drives cluster_host.py, which keeps Ray's settings out of the test process."""

    def __init__(self, home):
        self.env = quiet_environment(home)
        self.host = subprocess.Popen(
            [sys.executable, ROOT / "tests/cluster_host.py"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self.env,
        )
        self.address, self.url = self.ask("addresses").split()

    def ask(self, request):
        print(request, file=self.host.stdin, flush=True)
        answers = (line for line in self.host.stdout if line.startswith("answer "))
        return next(answers).removeprefix("answer ").strip()

    def cli(self, *arguments, **env):
        return in_process(*arguments, env=self.env | env)

    def start_run(self, study, store, *options):
        arguments = command("run", study, "--store", store, "--address", self.address, *options)
        # The address that is given must win over this one, at which nothing listens.
        env = self.env | {"RAY_ADDRESS": f"127.0.0.1:{free_port()}"}
        return subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("home"))
    cluster.ask("add 2 0")
    yield cluster
    cluster.host.communicate(timeout=60)


def test_a_submitted_job_ships_only_what_it_needs_and_ends_with_its_true_status(cluster, tmp_path):
    table = write_eyes(tmp_path / "eyes.csv")
    study = write_study(tmp_path / "lab", [lab(), lab(label="bad", mishap="raise")], [table])
    (study.parent / "private.csv").write_text("not for the cluster")
    store = tmp_path / "my results; $HOME"

    options = ("--address", cluster.url, "--store", store, "--workers", 1)
    failed = cluster.cli("submit", study, *options)
    assert failed.returncode == 1, failed.stderr
    assert "ranked by nll" in failed.stdout
    assert load_results(store)["status"].value_counts().to_dict() == {"ok": 6, "failed": 3}
    shipped = {path.name for path in Path(cluster.ask("session")).rglob("working_dir_files/**/*")}
    assert {"eyes.csv", "lab_models.py", "engine.py"} <= shipped
    assert "private.csv" not in shipped

    job = re.search(r"Submitted job (\S+)", failed.stdout)[1]
    assert (
        "failed  study  9/9 scores" in cluster.cli("status", job, "--address", cluster.url).stdout
    )
    assert re.search(r"eyes +bad +3 +0 +3", cluster.cli("status", store).stdout)

    assert cluster.cli("submit", study, *options, "--models", "Exponential").returncode == 0


def test_the_manual_s_cluster_commands_run(cluster, tmp_path):
    env = cluster.env | {"JOBS": cluster.url, "STORE": str(tmp_path / "store")}
    assert "succeeded" in follow(ROOT / "docs/clusters.md", tmp_path, env)
    assert set(load_results(tmp_path / "store")["status"]) == {"ok"}


def test_a_job_can_be_stopped(cluster, tmp_path):
    log = tmp_path / "log"
    study = write_study(tmp_path, [lab(pause=600, log=str(log))])
    options = ("--address", cluster.url, "--store", tmp_path / "store", "--no-wait")
    job = cluster.cli("submit", study, *options, "--workers", 1).stdout.split()[-1]
    worker = wait_until(lambda: read_log(log))[0]["pid"]

    assert cluster.cli("stop", job, "--address", cluster.url).stdout == f"Job {job} stopped.\n"
    wait_until(lambda: not psutil.pid_exists(worker), seconds=60)


def test_a_dead_address_and_too_many_workers_are_refused_at_once(cluster, tmp_path):
    scale, there = ("scale", "--store", tmp_path, "--address"), {"env": cluster.env, "timeout": 240}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        refused = intervalbench(*scale, address, **there)
    assert (refused.returncode, f"nothing answers at {address}" in refused.stderr) == (2, True)
    refused = intervalbench(*scale, cluster.address, "--workers", "1,64", **there)
    assert "room for 2 workers, not 64" in refused.stderr
    assert "Timing" not in refused.stderr


def test_a_wrong_token_is_refused(cluster):
    refused = cluster.cli("status", "--address", cluster.url, RAY_AUTH_TOKEN="wrong")
    assert refused.returncode == 2
    assert "RAY_AUTH_TOKEN" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_plain_ray_job_submit_refuses_a_store_that_would_vanish(cluster, tmp_path):
    write_study(tmp_path, [lab()])
    submit = ["ray", "job", "submit", "--address", cluster.url, "--working-dir", tmp_path, "--"]
    submit += ["intervalbench", "run", "study.yaml", "--store", "results"]
    refused = subprocess.run(submit, env=cluster.env, capture_output=True, text=True, timeout=240)
    assert refused.returncode != 0
    assert "would vanish" in refused.stdout


def test_losing_a_worker_and_a_node_changes_no_result(cluster, tmp_path):
    log = tmp_path / "log"
    models = [lab("Learner", trials=6, pause=0.2, log=str(log))]
    study = write_study(tmp_path, models, [simulated(3)])
    assert cluster.start_run(study, tmp_path / "calm", "--workers", 1).wait(240) == 0
    log.unlink()

    run = cluster.start_run(study, tmp_path / "stormy")
    wait_until(lambda: len(read_log(log)) >= 3)
    ray_processes = psutil.Process(cluster.host.pid).children(recursive=True)
    (coordinator,) = (each for each in ray_processes if each.name().startswith("ray::Coord"))
    assert "--head" in coordinator.parent().cmdline(), "it must outlive the workers' nodes"
    # From here on, a new worker can find the model only in the copy that was sent to the cluster.
    (tmp_path / "lab_models.py").unlink()
    psutil.Process(read_log(log)[-1]["pid"]).kill()
    wait_until(lambda: len(read_log(log)) >= 9)
    cluster.ask(f"remove {read_log(log)[-1]['node']}")
    cluster.ask("add 2 0")

    assert run.wait(240) == 0, run.stderr.read()
    assert len({fit["node"] for fit in read_log(log)}) == 2
    assert_same_results(tmp_path / "stormy", tmp_path / "calm")


def test_a_cluster_with_no_autoscaler_refuses_gpus_at_once_and_stores_no_plan(cluster, tmp_path):
    study = write_study(tmp_path, [lab("Learner")], [simulated(1)])
    run = cluster.start_run(study, tmp_path / "store", "--gpus-per-trial", 0.5)
    assert "the cluster has none" in run.communicate(timeout=240)[1]
    assert not list(tmp_path.rglob("*.parquet"))
