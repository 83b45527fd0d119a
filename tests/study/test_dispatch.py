"""The dispatcher with real workers, in one process and on a simulated clock.

That lets a test choose which worker reports first, which dies, and how fast a GPU is.
"""

import random
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intervalbench.errors import InputError
from intervalbench.fitting.pack import TrialPack
from intervalbench.models.adapter import AdaptedModel
from intervalbench.models.training import fit_to
from intervalbench.study.plan import make_plan
from intervalbench.study.scheduling import assigner
from intervalbench.study.scheduling import worker as worker_module
from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity, ClusterSize, plan_capacity
from intervalbench.study.scheduling.dispatch import Dispatcher
from intervalbench.study.scheduling.messages import JobEnded, TrialEnded, WorkerReport
from intervalbench.study.scheduling.worker import Worker
from intervalbench.study.scoring import Score, score
from intervalbench.study.study_file import validate_study
from studies import assert_as_if_one_at_a_time, lab, simulated

STEP_SECONDS = 0.01
TRIAL_BYTES = 1000


def plan(models, replicates=1, **study):
    """A plan of these models alone, without the yardstick that a study adds."""
    content = {"datasets": [simulated(replicates)], "models": models, **study}
    planned = make_plan(validate_study(content))
    return replace(planned, configured_models=planned.configured_models[: len(models)])


class Simulation:
    """Runs a plan to its end. ``mishap`` gives the seconds until an assignment's worker dies."""

    def __init__(self, plan, capacity, gpu_bytes=0, gpu_speed=1, start=None, mishap=None):
        self.plan, self.now, self.assignments, messages = plan, 0.0, [], []
        self._capacity, self._gpu_bytes, self._gpu_speed = capacity, gpu_bytes, gpu_speed
        self._start, self._mishap = start or (lambda on_gpu: 0), mishap or (lambda *_: None)
        self._workers, self._events = {}, {}
        sizes = {(job.dataset, job.configured.spec.name): TRIAL_BYTES for job in plan.jobs}
        backlog = Backlog(plan.jobs, {}, capacity, messages.append)
        dispatcher = Dispatcher(backlog, capacity, sizes, lambda: self.now)
        while sum(isinstance(each, JobEnded) for each in messages) < len(plan.jobs):
            while requested := dispatcher.request_worker():
                self._request(*requested)
            assert self._events, "every worker waits for another"
            number = min(self._events, key=lambda number: self._events[number][0])
            self.now, report = self._events.pop(number)
            dispatcher.worker_reported(number, report) if report else dispatcher.worker_died(number)
            for number in dispatcher.withdraw_requests():
                del self._events[number]
            for number, assignment in dispatcher.assignments():
                if assignment:
                    self._carry_out(number, assignment)
        self.unanswered = len(self._events)
        self.scores = {m.position: m.score.columns for m in messages if isinstance(m, JobEnded)}
        self.trials = [
            plan.jobs[m.position].names | m.columns for m in messages if isinstance(m, TrialEnded)
        ]

    def _request(self, number, on_gpu):
        with patch.object(worker_module, "_gpu_bytes", return_value=self._gpu_bytes):
            worker = Worker(self.plan.datasets.get, self._capacity.gpus_each * on_gpu)
        self._workers[number] = worker, on_gpu
        self._events[number] = self.now + self._start(on_gpu), worker.first_report()

    def _carry_out(self, number, assignment):
        worker, on_gpu = self._workers[number]
        self.assignments.append((number, on_gpu, assignment))
        if (seconds := self._mishap(assignment, on_gpu)) is not None:
            self._events[number] = self.now + seconds, None
            return
        report, each_step = worker.carry_out(assignment), STEP_SECONDS / self._gpu_speed**on_gpu
        for task, ended in report.results.items():
            seconds, result = ended.steps * each_step, ended.result
            if not isinstance(result, Score):
                result = replace(result, seconds=len(result.curve) * each_step)
            report.results[task] = replace(ended, result=result, seconds=seconds)
        seconds = sum(ended.seconds for ended in report.results.values())
        self._events[number] = self.now + seconds, report


@pytest.fixture(scope="module", autouse=True)
def no_gpu_to_name():
    with patch.object(worker_module, "hardware", lambda device: device):
        yield


class LearnersAtOnce:
    """Stands in for a GPU: Learners train as a pack, in memory that holds so many of them."""

    holds = 10**9

    def __init__(self, members):
        self._epochs = [model.fit_epochs(X, y, groups) for model, X, y, groups in members]
        self.seconds = [0.0] * len(members)

    def step(self, members):
        if len(self._epochs) > self.holds:
            raise MemoryError
        return {i: next(self._epochs[i], None) for i in members}

    def drop(self, member):
        self._epochs[member] = None


@pytest.fixture(scope="module")
def packed():
    """Eight searches of 40 trials, of a model that trains in packs."""
    planned = plan([lab("Learner", trials=40)], replicates=8)
    in_packs = replace(planned.configured_models[0], trains_in_packs=True)
    with patch.object(AdaptedModel, "pack", LearnersAtOnce, create=True):
        yield replace(planned, configured_models=[in_packs])


@pytest.fixture(scope="module")
def seconds_with_no_gpu(packed):
    return Simulation(packed, Capacity(2)).now


MIXED = plan([lab("Learner", trials=14), lab(trials=4), lab(label="plain")], replicates=2)


@settings(max_examples=15)
@given(st.sampled_from([1, 2, 3, 7, 40]), st.sampled_from([1, 2, 5, 64]), st.integers(0, 999))
def test_any_workers_packs_and_deaths_give_the_results_of_one_trial_at_a_time(workers, size, seed):
    chance, deaths = random.Random(seed), Counter()

    def sometimes_dies(assignment, on_gpu):
        tasks = [run.task for run in assignment.runs]
        if chance.random() < 0.15 and max(deaths[task] for task in tasks) < 2:
            deaths.update(tasks)
            return 0.01

    with patch.object(assigner, "MOST_TRIALS_ON_A_CPU", size):
        run = Simulation(
            MIXED, Capacity(workers), start=lambda _: chance.random() / 3, mishap=sometimes_dies
        )
    assert_as_if_one_at_a_time(MIXED, run.trials)
    assert {columns["status"] for columns in run.scores.values()} == {"ok"}
    assert max(len(assignment.keep) for *_, assignment in run.assignments) <= size + 1


def test_quick_trials_travel_together_and_none_is_started_twice():
    run = Simulation(plan([lab("Learner", trials=60)], replicates=2), Capacity(1))
    runs = [(run, assignment) for *_, assignment in run.assignments for run in assignment.runs]
    assert sum(run.task not in assignment.keep for run, assignment in runs) == 2 * (60 + 1)
    assert len(run.assignments) < len(runs) / 2


def test_a_lone_search_gains_from_more_workers_even_if_they_come_late():
    lone, lateness = plan([lab("Learner", trials=200)]), iter([0] + [0.5] * 7)
    many = Simulation(lone, Capacity(8), start=lambda _: next(lateness))
    assert many.now < Simulation(lone, Capacity(1)).now / 4


@pytest.mark.parametrize(("seconds", "status"), [(0.1, "failed"), (99, "timeout")])
def test_only_the_trial_that_kills_its_worker_is_blamed(seconds, status):
    def trial_9_kills(assignment, on_gpu):
        return seconds if any(run.task.trial == 9 for run in assignment.runs) else None

    planned = plan([lab("Learner", trials=20, timeout=60)])
    run = Simulation(planned, Capacity(1), mishap=trial_9_kills)
    assert {t["trial"]: t["status"] for t in run.trials if t["message"]} == {9: status}
    assert len(run.trials) == 20
    first = next(
        assignment for *_, assignment in run.assignments if trial_9_kills(assignment, False)
    )
    assert len(first.runs) > 1
    assert first.step_time_limit < 60


def test_workers_that_die_as_they_start_end_the_run():
    backlog = Backlog(MIXED.jobs, {}, Capacity(1), print)
    dispatcher = Dispatcher(backlog, Capacity(1), {})
    with pytest.raises(ChildProcessError, match="die as they start"):
        for _ in range(3):
            dispatcher.worker_died(dispatcher.request_worker()[0])


@pytest.mark.parametrize("recipe, refits", [("paper", 0), ("standard", 1)])
def test_a_neural_winner_has_the_score_of_a_refit_and_gets_one_only_if_cut_down(recipe, refits):
    space, params = {"hidden": [[4, 4], [8, 8]]}, {"max_epochs": 3, "recipe": recipe}
    planned = plan([{"model": "icoden", "params": params, "search": {"trials": 2, "space": space}}])
    with patch("intervalbench.fitting.scoring.fit_to", wraps=fit_to) as refit:
        (columns,) = Simulation(planned, Capacity(2)).scores.values()
    assert refit.call_count == refits
    (job,) = planned.jobs
    chosen = job.configured.candidates(job.seed)[columns["chosen_trial"]]
    refitted = score(
        job, planned.datasets[job.dataset], job.configured.make(job.seed, "cpu", chosen)
    )
    assert columns["nll"] == refitted.columns["nll"]


A_GPU_HELPS = Capacity(2, gpu_workers=1, gpus_each=1.0)


def test_a_fast_gpu_and_the_cpus_share_the_work(packed, seconds_with_no_gpu):
    run = Simulation(packed, A_GPU_HELPS, gpu_bytes=10**9, gpu_speed=30)
    assert run.now < seconds_with_no_gpu / 3
    assert {(t["device"], t["gpus"]) for t in run.trials} == {("cpu", 0), ("cuda", 1)}
    assert {each["device"] for each in run.scores.values()} == {"cpu", "cuda"}
    on_gpu = [assignment for _, on_gpu, assignment in run.assignments if on_gpu]
    assert len({run.task.position for run in on_gpu[0].runs}) >= 3
    assert all(run.task.trial is not None for assignment in on_gpu for run in assignment.runs)
    assert_as_if_one_at_a_time(packed, run.trials)


@pytest.mark.parametrize(
    "gpu",
    [
        {"gpu_bytes": 0},
        {"gpu_speed": 0.02},
        {"start": lambda on_gpu: 1e9 * on_gpu},
        {"mishap": lambda assignment, on_gpu: 1e9 if on_gpu else None},
        {"mishap": lambda assignment, on_gpu: 1 if on_gpu else None},
    ],
    ids=["unusable", "slow", "never comes", "hangs", "dies"],
)
def test_no_gpu_makes_a_study_slower(packed, seconds_with_no_gpu, gpu):
    run = Simulation(packed, A_GPU_HELPS, **{"gpu_bytes": 10**9} | gpu)
    assert run.now <= 1.05 * seconds_with_no_gpu
    assert_as_if_one_at_a_time(packed, run.trials)


def test_full_workers_do_not_wait_for_a_gpu_that_holds_the_first_trials(packed, monkeypatch):
    monkeypatch.setattr(assigner, "MOST_TRIALS_ON_A_CPU", 2)
    monkeypatch.setattr(assigner, "FEWEST_TRIALS_ON_A_GPU", 1)
    lone = replace(packed, datasets=plan(["cox-i"]).datasets)
    gpu = {"gpu_bytes": 10**9, "mishap": lambda assignment, on_gpu: 1e9 if on_gpu else None}
    assert Simulation(lone, A_GPU_HELPS, **gpu).now < 100


def test_a_gpu_that_is_slower_than_a_core_is_given_up(packed, monkeypatch):
    monkeypatch.setattr(assigner, "FEWEST_TRIALS_ON_A_GPU", 1)
    monkeypatch.setattr(assigner, "SECONDS_TO_JUDGE_A_GPU", 1)

    def trials_on_a_gpu(speed):
        run = Simulation(packed, A_GPU_HELPS, gpu_bytes=10 * TRIAL_BYTES, gpu_speed=speed)
        return sum(trial["device"] == "cuda" for trial in run.trials)

    assert trials_on_a_gpu(0.8) <= 20
    assert trials_on_a_gpu(1.5) > 80


def test_a_trial_that_fails_only_on_a_gpu_is_run_on_a_cpu(packed, monkeypatch):
    train = TrialPack.train

    def fail_on_a_gpu(pack, goals, watchdog=None):
        for trial in (trial for trial in goals if trial.record.device == "cuda"):
            trial.record.status, trial.record.message = "failed", "CUDA error"
        train(pack, goals, watchdog)

    monkeypatch.setattr(TrialPack, "train", fail_on_a_gpu)
    run = Simulation(packed, A_GPU_HELPS, gpu_bytes=10**9)
    assert any(on_gpu for _, on_gpu, _ in run.assignments)
    assert_as_if_one_at_a_time(packed, run.trials)


def test_packs_are_sized_from_the_gpus_memory_and_halved_when_it_runs_out(packed, monkeypatch):
    monkeypatch.setattr(LearnersAtOnce, "holds", 30)
    run = Simulation(packed, Capacity(1, 1, 1.0, True), gpu_bytes=100 * TRIAL_BYTES)
    assert [len(assignment.runs) for *_, assignment in run.assignments[:3]] == [100, 50, 25]
    assert {trial["device"] for trial in run.trials} == {"cuda"}
    assert_as_if_one_at_a_time(packed, run.trials)


ICODEN_SEARCH = {"model": "icoden", "search": {"trials": 1000}}


@pytest.mark.parametrize(
    ("model", "share", "expected"),
    [
        (ICODEN_SEARCH, None, Capacity(8, 2, 1.0)),
        (ICODEN_SEARCH, 0, Capacity(8)),
        (ICODEN_SEARCH, 0.3, Capacity(8, 6, 0.3, True)),
        (ICODEN_SEARCH | {"params": {"device": "cpu"}}, 0.5, Capacity(8)),
        (ICODEN_SEARCH | {"params": {"device": "cuda"}}, None, Capacity(8, 8, 0.25, True)),
        ({"model": "icoden", "search": {"trials": 2}}, None, Capacity(8)),
        ("icoden", None, Capacity(8)),
        ("cox-i", 0.5, Capacity(8)),
    ],
)
def test_what_the_gpus_are_used_for(model, share, expected):
    planned = plan([model], replicates=20, resources={"gpus_per_trial": share})
    assert plan_capacity(planned, planned.jobs, None, ClusterSize(8, 2)) == expected


def test_a_share_of_a_gpu_that_the_cluster_lacks_is_refused():
    planned = plan(["icoden"], resources={"gpus_per_trial": 0.5})
    with pytest.raises(InputError, match="has none"):
        plan_capacity(planned, planned.jobs, None, ClusterSize(8, 0))


def test_a_study_follows_a_cluster_that_grows_from_nothing_and_takes_back_its_requests():
    planned = plan([lab(label=f"plain {i}", factor=1 + i) for i in range(3)], replicates=50)
    capacity = plan_capacity(planned, planned.jobs, None, ClusterSize(0, 0, True, True))
    delays = iter([60] * 40)
    run = Simulation(planned, capacity, start=lambda _: next(delays, 1e9))
    assert run.now < 200
    assert run.unanswered == 0, "no request is left to start a node for nothing"

    dispatcher = Dispatcher(Backlog(planned.jobs, {}, capacity, print), capacity, {})
    requested = []
    for _ in range(4):
        new = list(iter(dispatcher.request_worker, None))
        requested.append(len(new))
        for number, _ in new:
            dispatcher.worker_reported(number, WorkerReport())
    assert requested == [32, 32, 64, 150 - 128]


@pytest.mark.parametrize(
    ("trials", "share", "size", "expected"),
    [
        (1000, 0.5, ClusterSize(2, 0, True, True), (True, True)),
        (1000, 0.5, ClusterSize(0, 0, True, False), (True, True)),
        (1000, None, ClusterSize(2, 0, True, True), (True, False)),
        (20, None, ClusterSize(2, 0, True, True), (False, False)),
        (20, None, ClusterSize(2, 1, True, True), (True, False)),
    ],
)
def test_when_a_growing_cluster_is_asked_for_gpus(trials, share, size, expected):
    model = {"model": "icoden", "search": {"trials": trials}}
    planned = plan([model], replicates=100, resources={"gpus_per_trial": share})
    capacity = plan_capacity(planned, planned.jobs, None, size)
    assert (capacity.gpu_workers > 0, capacity.gpus_required) == expected
