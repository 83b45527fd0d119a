"""A store answers only what it would compute again, whatever has happened to it.

The plan, ledger, writer, scheduler and workers are the real ones. They run in this process, with no
Ray, so that a test can stop a run between any two results.
"""

import os
import shutil
import sys
import tempfile
import warnings
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from intervalbench import compact_store, compare_models, load_results, merge_stores
from intervalbench.cli.printing import print_leaderboard
from intervalbench.store import writer as writing
from intervalbench.store.files import Store
from intervalbench.store.results import load_table
from intervalbench.store.schema import BOOTSTRAP, CURVES, PLANS, SCORES, TRIALS
from intervalbench.study import plan as planning
from intervalbench.study.ledger import Ledger
from intervalbench.study.progress import StudyProgress
from intervalbench.study.scheduling import worker as working
from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity
from intervalbench.study.scheduling.dispatch import Dispatcher
from intervalbench.study.scheduling.messages import JobEnded
from intervalbench.study.study_file import validate_study
from intervalbench_dashboards.content import content
from studies import assert_same_results, lab, simulated, write_eyes

MODEL = '''
import os
import time

from lab_models import Learner
from myhelper import SCALE

class Mine(Learner):
    """While the machine is in trouble, the trials that would have been the best go wrong."""

    max_epochs = 6

    def fit(self, X, y, groups=None):
        super().fit(X, y, groups)
        self.rate_ *= SCALE
        return self

    def fit_epochs(self, X, y, groups=None):
        trouble = os.environ["TROUBLE"] if 0.6 < self.factor < 1.7 else ""
        if trouble == "crash":
            raise OSError("The disk was full.")
        time.sleep(0.3 * (trouble == "slow"))
        yield from super().fit_epochs(X, y, groups)
'''


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("TROUBLE", "")
    monkeypatch.setattr(writing, "FILES_TO_JOIN", 3)
    # The hard time limit ends its process, which here is pytest's.
    monkeypatch.setattr(working, "time_limit", lambda seconds: nullcontext())


def plan_in(folder, datasets, scale=1, label="mine", trials=6, **study):
    (folder / "mylab.py").write_text(MODEL)
    (folder / "myhelper.py").write_text(f"SCALE = {scale}\n")
    mine = lab(label=label, trials=trials) | {"model": "mylab:Mine"}
    content = {"datasets": datasets, "models": [mine], **study}
    return planning.make_plan(validate_study(content), folder)


def running(plan, location):
    """A run that pauses after storing each trial or score. Abandoning it is a kill."""
    ledger = Ledger(plan, Store(location), StudyProgress(plan, quiet=True))
    ledger.writer.add(PLANS, plan.rows())
    ledger.writer.flush()
    jobs, capacity, news = ledger.jobs_left, Capacity(1), []
    backlog = Backlog(jobs, ledger.trials_so_far(jobs), capacity, news.append)
    sizes = {(job.dataset, job.configured.spec.name): 1 for job in jobs}
    dispatcher, worker = Dispatcher(backlog, capacity, sizes), working.Worker(plan.datasets.get)
    if jobs:
        number, _ = dispatcher.request_worker()
        dispatcher.worker_reported(number, worker.first_report())
    left = len(jobs)
    while left:
        for number, assignment in list(dispatcher.assignments()):
            if assignment:
                dispatcher.worker_reported(number, worker.carry_out(assignment))
        while news:
            message = news.pop(0)
            if isinstance(message, JobEnded):
                ledger.add_score(jobs[message.position], message.score)
                left -= 1
            else:
                ledger.add_trial(jobs[message.position], message.columns)
            ledger.writer.flush()
            yield message


def run(plan, location):
    """Run to the end, and return how many scores had to be computed."""
    return sum(isinstance(message, JobEnded) for message in running(plan, location))


def board(plan, location):
    """The leaderboard's rows for the study's own names, without the times."""
    with warnings.catch_warnings(action="ignore"):
        table = compare_models(location).table
    models = [configured.spec.name for configured in plan.configured_models]
    ours = table["model"].isin(models) & ~table["dataset"].str.contains("#")
    # Ranks and the intervals' widths also depend on how many earlier versions stand beside these.
    kept = table[ours].drop(columns=["seconds_mean", "seconds_sd", "rank", "verdict"])
    kept = kept.assign(has_interval=kept.pop("lower").notna() & kept.pop("upper").notna())
    return kept.sort_values(["dataset", "model"], ignore_index=True)


def assert_as_in_a_fresh_store(plan, location, fresh):
    """The same leaderboard, the same draws behind its intervals, and the same curves."""
    pd.testing.assert_frame_equal(board(plan, location), board(plan, fresh))
    keys = [job.key for job in plan.jobs]
    for table in (CURVES, BOOTSTRAP):
        columns = [name for name in table.schema.names if name not in ("run_id", "written")]
        got, expected = (
            load_table(each, table, columns, keys).sort_values([*table.identity], ignore_index=True)
            for each in (location, fresh)
        )
        assert len(expected)
        pd.testing.assert_frame_equal(got, expected)


def cohorts(folder, names=("north", "south"), seed=0):
    """A training table and two external cohorts, which are all synthetic."""
    entries = [write_eyes(folder / f"{k}.csv", 25, seed + k) for k in range(3)]
    external = [
        {"table": entry["table"], "name": name}
        for entry, name in zip(entries[1:], names, strict=True)
    ]
    return entries[0] | {"name": "eyes", "split": {"external": external}}


class TwoStores(RuleBasedStateMachine):
    STORES = st.sampled_from("ab")

    def __init__(self):
        super().__init__()
        self.folder, self.runs = Path(tempfile.mkdtemp()), []
        self.edits = dict.fromkeys(["code", "label", "names", "data", "search"], False)
        os.environ["TROUBLE"] = ""
        for name in "ab":
            (self.folder / name).mkdir()

    def plan(self):
        code, label, names, data, search = self.edits.values()
        dataset = cohorts(self.folder, ("north", "south")[:: -1 if names else 1], 10 * data)
        return plan_in(self.folder, [dataset], 1 + code, "ours" if label else "mine", 6 - search)

    @initialize(trouble=st.booleans(), results=st.integers(0, 16))
    def begin(self, trouble, results):
        os.environ["TROUBLE"] = "crash" * trouble
        self.start("a", results)

    @rule(what=st.sampled_from(["code", "label", "names", "data", "search"]), store=STORES)
    def edit_and_run(self, what, store):
        self.edits[what] ^= True
        self.start(store, 9)

    @rule()
    def trouble_comes_or_goes(self):
        os.environ["TROUBLE"] = "" if os.environ["TROUBLE"] else "crash"

    @rule(store=STORES, results=st.integers(1, 16))
    def start(self, store, results):
        self.runs.append(running(self.plan(), self.folder / store))
        list(islice(self.runs[-1], results))

    @precondition(lambda self: self.runs)
    @rule(results=st.integers(1, 8))
    def the_oldest_run_goes_on(self, results):
        list(islice(self.runs[0], results))

    @precondition(lambda self: self.runs)
    @rule()
    def kill_the_newest_run(self):
        self.runs.pop().close()

    @rule(stores=st.permutations("ab"))
    def merge(self, stores):
        merge_stores(*(self.folder / name for name in stores))

    @rule(store=STORES)
    def compact(self, store):
        compact_store(self.folder / store)

    @rule(store=STORES, table=st.sampled_from([SCORES, TRIALS, BOOTSTRAP, CURVES, PLANS]))
    def damage(self, store, table):
        for path in Store(self.folder / store).files(table)[:1]:
            Path(path).write_bytes(Path(path).read_bytes()[:200])

    def teardown(self):
        try:
            for each in self.runs[:1]:
                list(each)
            os.environ["TROUBLE"], plan = "", self.plan()
            for name in ("a", "fresh"):
                run(plan, self.folder / name)
            assert_as_in_a_fresh_store(plan, self.folder / "a", self.folder / "fresh")
            assert run(plan, self.folder / "a") == 0
        finally:
            shutil.rmtree(self.folder)


@pytest.mark.filterwarnings("ignore:Left out a damaged file")
class TestAnyHistoryGivesAFreshStoresLeaderboard(TwoStores.TestCase):
    settings = settings(max_examples=4, stateful_step_count=10)


def test_a_timed_out_trial_is_shown_everywhere_and_tried_again(tmp_path, monkeypatch, capsys):
    store, datasets = tmp_path / "store", [simulated(1)]
    monkeypatch.setenv("TROUBLE", "slow")
    run(plan_in(tmp_path, datasets, timeout=0.25), store)
    comparison = compare_models(store)
    hampered = comparison.table.set_index("model").loc["mine"]
    assert hampered["failed_trials"] >= 2
    print_leaderboard(comparison)
    assert "mine, search incomplete on 1 split" in capsys.readouterr().out
    assert "Failed trials" in comparison.export("latex")
    assert "failed_trials" in comparison.export("csv")
    assert "Stopped at the time limit of 0.25 s" in content(Store(store))["overview"]

    monkeypatch.setenv("TROUBLE", "")
    patient = plan_in(tmp_path, datasets, timeout=600)
    assert [run(patient, store), run(patient, store), run(patient, tmp_path / "fresh")] == [1, 0, 2]
    assert_same_results(store, tmp_path / "fresh")
    assert load_results(store).set_index("model")["nll"]["mine"] < hampered["nll_mean"]


def test_a_retry_killed_at_any_point_keeps_nothing_that_a_failure_decided(tmp_path, monkeypatch):
    plan = plan_in(tmp_path, [simulated(1)])
    run(plan, tmp_path / "fresh")
    monkeypatch.setenv("TROUBLE", "crash")
    run(plan, tmp_path / "store")
    monkeypatch.setenv("TROUBLE", "")
    while list(islice(running(plan, tmp_path / "store"), 1)):
        pass
    assert_same_results(tmp_path / "store", tmp_path / "fresh")


def test_a_later_search_with_failed_trials_leaves_nothing_in_a_merged_store(tmp_path, monkeypatch):
    plan = plan_in(tmp_path, [cohorts(tmp_path)])
    run(plan, tmp_path / "fresh")
    monkeypatch.setenv("TROUBLE", "crash")
    run(plan, tmp_path / "store")
    merge_stores(tmp_path / "fresh", tmp_path / "store")
    assert_as_in_a_fresh_store(plan, tmp_path / "store", tmp_path / "fresh")


def test_scores_follow_their_files_when_external_cohorts_swap_names(tmp_path):
    found = []
    for names in (("north", "south"), ("south", "north")):
        plan = plan_in(tmp_path, [cohorts(tmp_path, names)], trials=0)
        run(plan, tmp_path / "store")
        found.append(board(plan, tmp_path / "store").query("model == 'mine'")["nll_mean"].tolist())
    assert found[0] == found[1][::-1] != found[1]


def test_scores_from_the_released_scoring_are_never_served(tmp_path, monkeypatch):
    store = shutil.copytree(Path(__file__).parent / "format-1-store", tmp_path / "store")
    dataset = {"simulate": {"scenario": "example", "n": 100}, "split": {"replicates": 2}}
    study = validate_study({"datasets": [dataset], "models": ["cox-i"]})
    with monkeypatch.context() as released:
        released.setattr(planning, "SCORING_VERSION", 1)
        run(planning.make_plan(study), store)
    assert run(planning.make_plan(study), store) == 4
    names = load_results(store)["dataset"]
    assert (names == "example n=100").sum() == 4
    assert "example n=100 #03d009" in set(names)


def test_objects_among_the_parameters_count_by_their_whole_content():
    def keys(weights):
        study = {"datasets": [simulated(1)], "models": [lab(mishap=weights)]}
        return planning.make_plan(validate_study(study)).jobs[0].key

    changed = np.where(np.arange(5000) == 2500, 1.0, 0.0)
    assert keys(np.zeros(5000)) == keys(np.zeros(5000)) != keys(changed)
