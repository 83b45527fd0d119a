"""The dispatcher with real workers, in one process and on a simulated clock.

That lets a test choose which worker reports first, which dies, and how fast a card is.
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
from intervalbench.study.plan import make_plan
from intervalbench.study.scheduling import orders
from intervalbench.study.scheduling import worker as worker_module
from intervalbench.study.scheduling.backlog import Backlog
from intervalbench.study.scheduling.capacity import Capacity, plan_capacity
from intervalbench.study.scheduling.dispatch import Dispatcher
from intervalbench.study.scheduling.messages import Scored, Tried
from intervalbench.study.scheduling.worker import Worker
from intervalbench.study.scoring import Score, score
from intervalbench.study.study_file import validate_study
from lab_models import Learner
from studies import assert_as_if_one_at_a_time, lab, simulated

STEP_SECONDS = 0.01
TRIAL_BYTES = 1000


def plan(models, replicates=1, **study):
    """A plan of these models alone, without the yardstick that a study adds."""
    content = {"datasets": [simulated(replicates)], "models": models, **study}
    planned = make_plan(validate_study(content))
    return replace(planned, configured_models=planned.configured_models[: len(models)])


class Simulation:
    """Runs a plan to its end. ``mishap(order, on_card)`` gives the seconds until a worker dies."""

    def __init__(self, plan, capacity, card_bytes=0, card_speed=1, start=None, mishap=None):
        self.plan, self.now, self.orders, messages = plan, 0.0, [], []
        self._capacity, self._card_bytes, self._card_speed = capacity, card_bytes, card_speed
        self._start, self._mishap = start or (lambda on_card: 0), mishap or (lambda *_: None)
        self._workers, self._events = {}, {}
        sizes = {(job.dataset, job.configured.spec.name): TRIAL_BYTES for job in plan.jobs}
        backlog = Backlog(plan.jobs, {}, capacity, messages.append)
        dispatcher = Dispatcher(backlog, capacity, sizes, lambda: self.now)
        while sum(isinstance(each, Scored) for each in messages) < len(plan.jobs):
            while hired := dispatcher.hire():
                self._hire(*hired)
            assert self._events, "every worker waits for another"
            number = min(self._events, key=lambda number: self._events[number][0])
            self.now, report = self._events.pop(number)
            dispatcher.reported(number, report) if report else dispatcher.lost(number)
            for number, order in dispatcher.orders():
                if order:
                    self._carry_out(number, order)
        self.scores = {m.position: m.score.columns for m in messages if isinstance(m, Scored)}
        self.trials = [
            plan.jobs[m.position].names | m.columns for m in messages if isinstance(m, Tried)
        ]

    def _hire(self, number, on_card):
        with patch.object(worker_module, "_card_bytes", return_value=self._card_bytes):
            worker = Worker(self.plan.datasets.get, self._capacity.gpus_each * on_card)
        self._workers[number] = worker, on_card
        self._events[number] = self.now + self._start(on_card), worker.greeting()

    def _carry_out(self, number, order):
        worker, on_card = self._workers[number]
        self.orders.append((number, on_card, order))
        if (seconds := self._mishap(order, on_card)) is not None:
            self._events[number] = self.now + seconds, None
            return
        report, each_step = worker.carry_out(order), STEP_SECONDS / self._card_speed**on_card
        for task, outcome in report.outcomes.items():
            seconds, result = outcome.steps * each_step, outcome.result
            if not isinstance(result, Score):
                result = replace(result, seconds=len(result.curve) * each_step)
            report.outcomes[task] = replace(outcome, result=result, seconds=seconds)
        seconds = sum(outcome.seconds for outcome in report.outcomes.values())
        self._events[number] = self.now + seconds, report


@pytest.fixture(scope="module", autouse=True)
def no_card_to_name():
    with patch.object(worker_module, "hardware", lambda device: device):
        yield


class LearnersAtOnce:
    """Stands in for a card: Learners train as a pack, in memory that holds so many of them."""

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


@pytest.fixture
def packed(monkeypatch):
    """Eight searches of 40 trials, of a model that trains in packs."""
    monkeypatch.setattr(Learner, "pack", LearnersAtOnce, raising=False)
    planned = plan([lab("Learner", trials=40)], replicates=8)
    return replace(
        planned, configured_models=[replace(planned.configured_models[0], trains_in_packs=True)]
    )


MIXED = plan([lab("Learner", trials=14), lab(trials=4), lab(label="plain")], replicates=2)


@settings(max_examples=15)
@given(st.sampled_from([1, 2, 3, 7, 40]), st.sampled_from([1, 2, 5, 64]), st.integers(0, 999))
def test_any_workers_packs_and_deaths_give_the_results_of_one_trial_at_a_time(workers, size, seed):
    chance, deaths = random.Random(seed), Counter()

    def sometimes_dies(order, on_card):
        tasks = [turn.task for turn in order.turns]
        if chance.random() < 0.15 and max(deaths[task] for task in tasks) < 2:
            deaths.update(tasks)
            return 0.01

    with patch.object(orders, "CPU_PACK", size):
        run = Simulation(
            MIXED, Capacity(workers), start=lambda _: chance.random() / 3, mishap=sometimes_dies
        )
    assert_as_if_one_at_a_time(MIXED, run.trials)
    assert {columns["status"] for columns in run.scores.values()} == {"ok"}
    assert max(len(order.keep) for *_, order in run.orders) <= size + 1


def test_quick_trials_travel_together_and_none_is_started_twice():
    run = Simulation(plan([lab("Learner", trials=60)], replicates=2), Capacity(1))
    turns = [(turn, order) for *_, order in run.orders for turn in order.turns]
    assert sum(turn.task not in order.keep for turn, order in turns) == 2 * (60 + 1)
    assert len(run.orders) < len(turns) / 2


def test_a_lone_search_gains_from_more_workers_even_if_they_come_late():
    lone, lateness = plan([lab("Learner", trials=200)]), iter([0] + [0.5] * 7)
    many = Simulation(lone, Capacity(8), start=lambda _: next(lateness))
    assert many.now < Simulation(lone, Capacity(1)).now / 4


@pytest.mark.parametrize(("seconds", "status"), [(0.1, "failed"), (99, "timeout")])
def test_only_the_trial_that_kills_its_worker_is_blamed(seconds, status):
    def trial_9_kills(order, on_card):
        return seconds if any(turn.task.trial == 9 for turn in order.turns) else None

    planned = plan([lab("Learner", trials=20, timeout=60)])
    run = Simulation(planned, Capacity(1), mishap=trial_9_kills)
    assert {t["trial"]: t["status"] for t in run.trials if t["message"]} == {9: status}
    assert len(run.trials) == 20
    first = next(order for *_, order in run.orders if trial_9_kills(order, False))
    assert len(first.turns) > 1
    assert first.patience < 60


def test_workers_that_die_as_they_start_end_the_run():
    backlog = Backlog(MIXED.jobs, {}, Capacity(1), print)
    dispatcher = Dispatcher(backlog, Capacity(1), {})
    with pytest.raises(ChildProcessError, match="die as they start"):
        for _ in range(3):
            dispatcher.lost(dispatcher.hire()[0])


def test_a_neural_winner_is_scored_as_it_is_with_the_score_of_a_refit():
    space = {"hidden": [[4, 4], [8, 8]]}
    planned = plan(
        [{"model": "icoden", "params": {"max_epochs": 3}, "search": {"trials": 2, "space": space}}]
    )
    with patch("intervalbench.study.scoring.fit_to") as refit:
        (columns,) = Simulation(planned, Capacity(2)).scores.values()
    refit.assert_not_called()
    (job,) = planned.jobs
    chosen = job.configured.candidates(job.seed)[columns["chosen_trial"]]
    refitted = score(
        job, planned.datasets[job.dataset], job.configured.make(job.seed, "cpu", chosen)
    )
    assert columns["nll"] == refitted.columns["nll"]


A_CARD_HELPS = Capacity(2, card_workers=1, gpus_each=1.0)


def test_a_fast_card_and_the_cpus_share_the_work(packed):
    run = Simulation(packed, A_CARD_HELPS, card_bytes=10**9, card_speed=30)
    assert run.now < Simulation(packed, Capacity(2)).now / 3
    assert {(t["device"], t["gpus"]) for t in run.trials} == {("cpu", 0), ("cuda", 1)}
    assert {each["device"] for each in run.scores.values()} == {"cpu", "cuda"}
    on_card = [order for _, on_card, order in run.orders if on_card]
    assert len({turn.task.position for turn in on_card[0].turns}) >= 3
    assert all(turn.task.trial is not None for order in on_card for turn in order.turns)
    assert_as_if_one_at_a_time(packed, run.trials)


@pytest.mark.parametrize(
    "card",
    [
        {"card_bytes": 0},
        {"card_speed": 0.02},
        {"start": lambda on_card: 1e9 * on_card},
        {"mishap": lambda order, on_card: 1e9 if on_card else None},
        {"mishap": lambda order, on_card: 1 if on_card else None},
    ],
    ids=["unusable", "slow", "never comes", "hangs", "dies"],
)
def test_no_card_makes_a_study_slower(packed, card):
    run = Simulation(packed, A_CARD_HELPS, **{"card_bytes": 10**9} | card)
    assert run.now <= 1.05 * Simulation(packed, Capacity(2)).now
    assert_as_if_one_at_a_time(packed, run.trials)


def test_full_workers_do_not_wait_for_a_card_that_holds_the_first_trials(packed, monkeypatch):
    monkeypatch.setattr(orders, "CPU_PACK", 2)
    monkeypatch.setattr(orders, "SMALLEST_PACK_THAT_PAYS", 1)
    lone = replace(packed, datasets=plan(["cox-i"]).datasets)
    card = {"card_bytes": 10**9, "mishap": lambda order, on_card: 1e9 if on_card else None}
    assert Simulation(lone, A_CARD_HELPS, **card).now < 100


def test_a_card_that_is_slower_than_a_core_is_given_up(packed, monkeypatch):
    monkeypatch.setattr(orders, "SMALLEST_PACK_THAT_PAYS", 1)
    monkeypatch.setattr(orders, "SECONDS_TO_JUDGE_A_CARD", 1)

    def trials_on_a_card(speed):
        run = Simulation(packed, A_CARD_HELPS, card_bytes=10 * TRIAL_BYTES, card_speed=speed)
        return sum(trial["device"] == "cuda" for trial in run.trials)

    assert trials_on_a_card(0.8) <= 20
    assert trials_on_a_card(1.5) > 80


def test_a_trial_that_fails_only_on_a_card_is_run_on_a_cpu(packed, monkeypatch):
    train = TrialPack.train

    def fail_on_a_card(pack, goals, watchdog=None):
        for trial in (trial for trial in goals if trial.record.device == "cuda"):
            trial.record.status, trial.record.message = "failed", "CUDA error"
        train(pack, goals, watchdog)

    monkeypatch.setattr(TrialPack, "train", fail_on_a_card)
    run = Simulation(packed, A_CARD_HELPS, card_bytes=10**9)
    assert any(on_card for _, on_card, _ in run.orders)
    assert_as_if_one_at_a_time(packed, run.trials)


def test_packs_are_sized_from_the_cards_memory_and_halved_when_it_runs_out(packed, monkeypatch):
    monkeypatch.setattr(LearnersAtOnce, "holds", 30)
    run = Simulation(packed, Capacity(1, 1, 1.0, True), card_bytes=100 * TRIAL_BYTES)
    assert [len(order.turns) for *_, order in run.orders[:3]] == [100, 50, 25]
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
def test_what_the_cards_are_used_for(model, share, expected):
    planned = plan([model], replicates=20, resources={"gpus_per_trial": share})
    assert plan_capacity(planned, planned.jobs, None, cpus=8, gpus=2) == expected


def test_a_share_of_a_gpu_that_the_cluster_lacks_is_refused():
    planned = plan(["icoden"], resources={"gpus_per_trial": 0.5})
    with pytest.raises(InputError, match="has none"):
        plan_capacity(planned, planned.jobs, None, cpus=8, gpus=0)
