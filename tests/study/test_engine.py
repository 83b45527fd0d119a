"""Studies on one real Ray, which has four logical CPUs and two logical GPUs."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import psutil
import pytest
import ray
from typer.testing import CliRunner

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from intervalbench.store.results import load_table
from intervalbench.store.schema import BOOTSTRAP, CURVES, RUNS, SCALING, TRIALS
from intervalbench.study.plan import make_plan
from intervalbench.study.ray import cluster
from intervalbench.study.study_file import validate_study
from lab_models import read_log
from studies import (
    assert_as_if_one_at_a_time,
    assert_same_results,
    lab,
    simulated,
    wait_until,
    without_yardstick,
    write_eyes,
    write_study,
)

SEARCHES = [lab("Learner", trials=9)], [simulated(4)]


@pytest.fixture(scope="module", autouse=True)
def cards_work(tmp_path_factory):
    """Starts Ray. While the file that this gives exists, new workers believe in their cards."""
    flag, real_init = tmp_path_factory.mktemp("cards") / "work", ray.init

    def in_each_worker():
        if flag.exists():
            from intervalbench.study.scheduling import worker

            worker._gpu_bytes, worker.hardware = lambda share: 10**9, str

    def init(runtime_env, **settings):
        runtime_env = runtime_env | {"worker_process_setup_hook": in_each_worker}
        return real_init(**settings, runtime_env=runtime_env, num_gpus=2)

    with patch("ray.init", init), cluster.connected(workers=4):
        yield flag


def run(store, models, datasets=None, **options):
    study = {"datasets": datasets or [simulated()], "models": models}
    # Each worker takes seconds to start, so a test asks for more only if it needs them.
    options = {"quiet": True, "gpus_per_trial": 0, "workers": 1} | options
    return without_yardstick(ib.run_study(study, store, **options))


def test_a_second_run_does_only_what_is_missing_failed_or_changed(tmp_path):
    store, log = tmp_path / "store", str(tmp_path / "log")
    table = write_eyes(tmp_path / "eyes.csv")
    models = [lab(log=log), lab(label="bad", log=log, mishap="raise")]

    def fits(models):
        before = len(read_log(log))
        results = run(store, models, [table])
        return len(read_log(log)) - before, results

    count, first = fits(models)
    assert count == 6
    assert first.groupby("model")["status"].agg(set).to_dict() == {
        "Exponential": {"ok"},
        "bad": {"failed"},
    }
    reason = r"RuntimeError in lab_models.py, line \d+: \[bold\]no luck\[/bold\]"
    assert first["message"].str.fullmatch(reason).sum() == 3
    assert len(ib.load_results(store)) == 9

    count, renamed = fits([lab(label="renamed", log=log)])
    assert count == 0
    assert renamed["nll"].tolist() == first["nll"].dropna().tolist()

    count, again = fits([lab(log=log, factor=3.0), lab(label="renamed", log=log), models[1]])
    assert count == 6, "the changed model and the failed one"
    changed = again.query("model == 'Exponential'")
    assert (changed["nll"].to_numpy() > renamed["nll"].to_numpy()).all()

    write_eyes(tmp_path / "eyes.csv", seed=1)
    assert fits([lab(log=log, factor=3.0)])[0] == 3
    everything = ib.load_results(store)
    assert not everything.duplicated(["dataset", "model", "split"]).any()
    assert everything["dataset"].nunique() == 2

    scored = everything.query("status == 'ok'")
    assert set(load_table(store, BOOTSTRAP)["key"]) == set(scored["key"])
    assert json.loads(load_table(store, RUNS)["versions"][0])["ray"] == ray.__version__
    assert {"nll", "seed", "hardware", "format_version"} < set(pd.read_parquet(store / "scores"))


def test_a_search_sees_only_encoded_training_rows_and_keeps_people_together(tmp_path):
    log = tmp_path / "log"
    table = write_eyes(tmp_path / "eyes.csv")
    table["split"] = {"folds": 3, "first": 1}
    space = {"factor": [0.05, 1.0, 20.0]}
    (result,) = run(
        tmp_path / "store", [lab(trials=3, space=space, log=str(log))], [table]
    ).itertuples()

    *inner, final = read_log(log)
    assert len(final["groups"]) * 2 == result.n_train == 80
    assert all(set(fit["groups"]) < set(final["groups"]) for fit in inner)
    assert final["columns"] == ["age", "smoking=former", "smoking=never"]
    assert final["finite"]
    assert final["home"] == str(Path.home())
    assert len({fit["pid"] for fit in [*inner, final]}) == 1, "the actor is reused"
    assert json.loads(result.chosen) == {"factor": 1.0}


@pytest.fixture(scope="module")
def on_one_worker(tmp_path_factory):
    store = tmp_path_factory.mktemp("one")
    run(store, *SEARCHES)
    return store


def assert_searched_as_one_at_a_time(store, models, datasets):
    plan = make_plan(validate_study({"models": models, "datasets": datasets}))
    assert_as_if_one_at_a_time(plan, load_table(store, TRIALS).to_dict("records"))


def test_results_on_any_number_of_workers_are_those_of_one_trial_at_a_time(on_one_worker, tmp_path):
    with patch("ray.put", wraps=ray.put) as put:
        run(tmp_path, *SEARCHES, workers=3)
    assert put.call_count == 1, "the data set is sent once, for all its splits, models and workers"
    assert_same_results(tmp_path, on_one_worker)
    assert_searched_as_one_at_a_time(tmp_path, *SEARCHES)


def test_a_lone_search_uses_every_worker_and_no_gpu_that_torch_cannot_use(tmp_path):
    store, log = tmp_path / "store", tmp_path / "log"
    models = [lab("Learner", trials=12, log=str(log), wait_for_workers=3)]
    results = run(store, models, [simulated(1)], workers=3, gpus_per_trial=None)

    assert len({fit["pid"] for fit in read_log(log) if not fit["gpus"]}) == 3
    for rows in (results, load_table(store, TRIALS)):
        assert ((rows["gpus"] == 0) == (rows["device"] == "cpu")).all()
    assert_searched_as_one_at_a_time(store, models, [simulated(1)])


def test_by_default_a_card_works_beside_all_the_cpu_workers(cards_work, tmp_path):
    store, log = tmp_path / "store", tmp_path / "log"
    models = [lab("Learner", trials=6, pause=0.2, log=str(log), wait_for_workers=2)]
    cards_work.touch()
    try:
        run(store, models, gpus_per_trial=None)
    finally:
        cards_work.unlink()
    places = load_table(store, TRIALS)[["device", "gpus"]]
    assert set(places.itertuples(index=False)) == {("cpu", 0), ("cuda", 1)}
    assert_searched_as_one_at_a_time(store, models, [simulated()])


def test_a_run_gives_back_all_that_it_reserved(on_one_worker):
    wait_until(lambda: [ray.available_resources().get(kind) for kind in ("CPU", "GPU")] == [4, 2])


def test_a_study_goes_on_after_its_tuner_is_killed(tmp_path):
    store, log = tmp_path / "store", tmp_path / "log"
    models = [lab("Learner", trials=10, pause=0.2, log=str(log))]
    with ThreadPoolExecutor(1) as background:
        study = background.submit(run, store, models, [simulated(1)])
        wait_until(lambda: len(read_log(log)) >= 4)
        for process in psutil.Process().children(recursive=True):
            if process.name().startswith("ray::Coordinat"):
                process.kill()
        assert study.result()["status"].tolist() == ["ok"]
    assert len({fit["pid"] for fit in read_log(log)}) == 2
    assert_searched_as_one_at_a_time(store, models, [simulated(1)])


def test_a_study_stopped_by_a_full_disk_resumes_to_the_same_results(on_one_worker, tmp_path):
    def full_after_the_first_trials(descriptor):
        if list(tmp_path.glob("trials/*.parquet")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with patch("os.fsync", full_after_the_first_trials), pytest.raises(OSError, match="No space"):
        run(tmp_path, *SEARCHES)
    run(tmp_path, *SEARCHES)
    assert_same_results(tmp_path, on_one_worker)


def test_asha_cuts_at_rungs_and_every_curve_is_stored(on_one_worker):
    results, trials = ib.load_results(on_one_worker), load_table(on_one_worker, TRIALS)
    assert len(trials) == 36
    assert (trials["curve"].map(len) == trials["steps"]).all()
    assert set(trials.query("status == 'stopped'")["steps"]) <= {4, 12, 36}
    assert trials["steps"].sum() < 0.7 * trials["max_steps"].sum()
    assert set(load_table(on_one_worker, CURVES)["key"]) == set(results["key"])


def test_with_a_share_of_a_gpu_each_neural_fit_sees_its_workers_own_card(tmp_path):
    neural, plain = tmp_path / "neural", tmp_path / "plain"
    models = [
        lab("Learner", trials=8, log=str(neural), wait_for_workers=3),
        lab(trials=2, log=str(plain)),
    ]
    results = run(tmp_path / "store", models, [simulated(1)], gpus_per_trial=0.5, workers=4)

    assert results.set_index("model")["gpus"][["Exponential", "Learner"]].tolist() == [0, 0.5]
    trials = load_table(tmp_path / "store", TRIALS)
    assert set(trials[["model", "max_steps", "gpus"]].itertuples(index=False)) == {
        ("Learner", 40, 0.5),
        ("Exponential", 3, 0),
    }
    assert not any(fit["gpus"] for fit in read_log(plain))
    # A process that has started CUDA can't change cards, so none may ever be given a second.
    cards = {(fit["pid"], fit["visible"], *fit["gpus"]) for fit in read_log(neural)}
    assert len(cards) == len({pid for pid, *_ in cards})
    assert {tuple(card) for _, *card in cards} == {("0", "0"), ("1", "1")}


@pytest.fixture(scope="module")
def with_faults(tmp_path_factory):
    """The scores and trials of a study in which nearly everything goes wrong."""
    folder = tmp_path_factory.mktemp("faults")
    models = [
        lab(label="hangs", mishap="hang", timeout=0.5),
        lab(label="dies", mishap="die"),
        lab(label="greedy", mishap="memory"),
        lab("NoEntry"),
        lab(label="fine"),
        lab("Learner", trials=3, space={"mishap": ["hang", "diverge", None]}, timeout=1),
        lab("Learner", label="hopeless", trials=2, mishap="diverge"),
    ]
    table = write_eyes(folder / "eyes.csv", entry=True) | {"split": {"folds": 3, "first": 1}}
    results = run(folder / "store", models, [table]).set_index("model")
    return results, load_table(folder / "store", TRIALS)


def test_each_kind_of_fault_is_a_row_with_its_reason(with_faults):
    results, _ = with_faults
    assert results["status"].to_dict() == {
        "Learner": "ok",
        "NoEntry": "skipped",
        "dies": "failed",
        "fine": "ok",
        "greedy": "failed",
        "hangs": "timeout",
        "hopeless": "failed",
    }
    assert "worker died" in results["message"]["dies"]
    assert "MemoryError" in results["message"]["greedy"]
    assert "entry times" in results["message"]["NoEntry"]
    assert "became nan" in results["message"]["hopeless"]


def test_a_trial_that_hangs_or_diverges_is_never_chosen(with_faults):
    results, trials = with_faults
    assert json.loads(results["chosen"]["Learner"]) == {"mishap": None}
    statuses = trials.query("model == 'Learner'")["status"]
    assert sorted(statuses) == ["completed", "failed", "timeout"]


def test_a_study_for_another_cluster_is_not_run_on_the_one_in_use(tmp_path):
    with pytest.raises(InputError, match="already connected"):
        run(tmp_path, [lab()], address="127.0.0.1:1")
    assert not list(tmp_path.rglob("*.parquet"))


def test_scale_stores_measurements_and_labelled_projections(on_one_worker, tmp_path):
    store = shutil.copytree(on_one_worker, tmp_path / "store")
    study = write_study(tmp_path, [lab(pause=0.05)], [simulated(8)])
    options = ["--store", str(store), "--workers", "1,2", "--n", "100,200", "--p", "20,40"]
    ran = CliRunner().invoke(app, ["scale", str(study), *options], catch_exceptions=False)
    assert "PROJECTED" in ran.stdout

    rows = load_table(store, SCALING)
    assert rows["cluster"].str.contains("4 CPUs, 2 GPUs").all()
    larger = [1, 2, 8, 16, 32, 64, 128, 256, 512, 1024]
    assert rows.groupby(["kind", "projected"])["workers"].agg(list).to_dict() == {
        ("strong", False): [1, 2],
        ("weak", False): [1, 2],
        ("strong", True): larger,
        ("store", True): larger,
        ("cost", False): [1, 1, 1],
    }
    one, two = rows.query("kind == 'strong' and not projected").itertuples()
    assert two.efficiency == pytest.approx(one.seconds / two.seconds / 2)
    # On the run that it is built from, the projection must give back the measurement.
    replayed = rows.query("kind == 'strong' and projected").iloc[0]
    assert replayed["seconds"] == pytest.approx(one.seconds, rel=0.05)
    assert set(rows.query("kind == 'store'")["trials"]) == {36}
