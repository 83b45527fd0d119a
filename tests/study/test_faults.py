"""The command line, with a Ray of its own, under the faults that a long night brings."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from intervalbench.store.files import Store
from intervalbench.store.results import load_results
from intervalbench.store.schema import SCORES, TRIALS
from loopback_ray import free_port
from studies import assert_same_results, lab, simulated, still_running, wait_until, write_study
from support import command, in_process, intervalbench, unavailable

# What strace prints for the address of a bind, connect or send.
ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"')


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    models = [lab(), lab("Learner", trials=8, pause=0.15)]
    return write_study(tmp_path_factory.mktemp("study"), models, [simulated(4)])


@pytest.fixture(scope="module")
def uninterrupted(study):
    """One clean run, from an empty home, under strace where that is installed."""
    folder = study.parent
    (folder / "home").mkdir()
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", folder / "trace"]
    trace += ["-e", "trace=bind,connect,sendto"]
    run = command("run", study, "--store", folder / "store", "--workers", 2)
    finished = subprocess.run(
        trace + run if shutil.which("strace") else run,
        env=os.environ | {"HOME": str(folder / "home")},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return finished


def test_a_run_prints_progress_and_the_leaderboard_and_none_of_rays_chatter(uninterrupted):
    assert "12/12 scores, 32 trials" in uninterrupted.stderr
    assert "ranked by nll" in uninterrupted.stdout
    assert not re.search(r"\bray\b|INFO|WARNING", uninterrupted.stderr, re.IGNORECASE)


def test_the_private_ray_stays_on_loopback_and_out_of_the_home_folder(study, uninterrupted):
    assert not list((study.parent / "home").iterdir())
    if not shutil.which("strace"):
        unavailable("needs strace")
    found = ADDRESS.findall((study.parent / "trace").read_text())
    addresses = {(four or six).removeprefix("::ffff:") for four, six in found}
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1"}


def test_a_study_survives_ctrl_c_sigkill_and_a_truncated_file(study, uninterrupted, tmp_path):
    store = Store(tmp_path)
    arguments = ("run", study, "--store", tmp_path, "--workers", 2)

    def trials():
        return len(store.read(TRIALS, ["key"]))

    def interrupt(how, after_trials):
        driver = psutil.Popen(
            command(*arguments), stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        wait_until(lambda: trials() >= after_trials)
        ray_processes, stored = driver.children(recursive=True), trials()
        how(driver)
        _, errors = driver.communicate(timeout=60)
        wait_until(lambda: not still_running(ray_processes), seconds=30)
        assert ray_processes
        assert trials() >= stored
        return driver.returncode, errors

    # A terminal sends Ctrl-C to the whole process group.
    status, errors = interrupt(lambda driver: os.killpg(driver.pid, signal.SIGINT), 1)
    assert status == 130
    assert "Traceback" not in errors and "the same command goes on" in errors
    moment = trials() + random.Random(7).randint(1, 6)
    assert interrupt(psutil.Popen.kill, moment)[0] == -signal.SIGKILL
    assert len(load_results(store)) < 12

    os.truncate(store.files(SCORES)[0], 100)
    resumed = intervalbench(*arguments)
    assert resumed.returncode == 0, resumed.stderr
    assert "damaged" in resumed.stderr
    assert_same_results(tmp_path, study.parent / "store")
    assert trials() == 32, "no finished trial ran twice"


def test_asking_for_gpus_that_can_never_come_fails_at_once(study, tmp_path):
    options = ("--store", tmp_path, "--gpus-per-trial", 0.5, "--workers", 1)
    no_cards = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    refused = intervalbench("run", study, *options, env=no_cards, timeout=120)
    assert refused.returncode == 2
    assert "the cluster has none" in refused.stderr
    assert not list(tmp_path.rglob("*.parquet")), "a refused run leaves no plan"


def test_a_driver_killed_while_ray_starts_leaves_no_folder_and_no_process(tmp_path):
    start = "from intervalbench.study.ray.private_ray import private_ray\n"
    start += "with private_ray(1): input()"
    # This folder's name is short enough for Ray's sockets, which pytest's own isn't.
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        environment = os.environ | {"TMPDIR": folder}
        driver = psutil.Popen([sys.executable, "-c", start], stdin=subprocess.PIPE, env=environment)
        wait_until(lambda: list(Path(folder).rglob("sockets/raylet*")))
        started = driver.children(recursive=True)
        driver.kill()
        driver.communicate()
        wait_until(
            lambda: not any(Path(folder).iterdir()) and not still_running(started), seconds=30
        )


def test_a_private_ray_finds_user_packages_and_ignores_other_clusters_settings(tmp_path):
    check = """
import os, psutil, ray
from intervalbench.study.ray.cluster import connected
with connected("local", 1):
    (raylet,) = (each for each in psutil.Process().children() if each.name() == "raylet")
    settings = raylet.environ()
    assert settings["PYTHONUSERBASE"].startswith(os.environ["HOME"])
    assert settings["RAY_AUTH_MODE"] == "token"
    assert ray.get(ray.remote(os.getenv).remote("HOME")) == os.environ["HOME"]
assert os.environ["RAY_AUTH_MODE"] == "disabled"
"""
    others = dict.fromkeys(["RAY_ADDRESS", "RAY_REDIS_ADDRESS"], f"127.0.0.1:{free_port()}")
    environment = os.environ | others | {"HOME": str(tmp_path), "RAY_AUTH_MODE": "disabled"}
    environment.pop("PYTHONUSERBASE", None)
    subprocess.run([sys.executable, "-c", check], env=environment, check=True, timeout=120)


def test_a_finished_study_needs_no_ray(study, uninterrupted):
    store = Store(study.parent / "store")
    before = store.files(SCORES)
    again = intervalbench("run", study, "--store", store.location, "--address", "http://never")
    assert again.stdout == uninterrupted.stdout
    assert store.files(SCORES) == before
    estimate = in_process("run", study, "--store", store.location, "--dry-run").stdout
    assert "To do: 0 of 12 scores" in estimate
