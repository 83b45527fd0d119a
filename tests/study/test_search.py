from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray.tune.schedulers import ASHAScheduler

import intervalbench as ib
from intervalbench.analysis.leaderboard.projection import Overheads, projected_seconds
from intervalbench.fitting.configured import configure
from intervalbench.fitting.local_search import run_search, tune
from intervalbench.fitting.pack import Trial, TrialPack
from intervalbench.fitting.search import Search
from intervalbench.fitting.spec import ModelSpec
from intervalbench.fitting.trial import TrialRecord
from studies import lab

COHORT = ib.simulate("example", n=200)


def configured(*arguments, **settings):
    return configure(ModelSpec(**lab(*arguments, **settings)), timeout=60)


def judged_by_ray_one_at_a_time(curves):
    """How many steps each trial runs under a plain ASHAScheduler, and whether it is stopped."""
    asha = ASHAScheduler("step", "loss", "min", 40, 4, 3, stop_last_trials=False)
    verdicts = []
    for number, curve in enumerate(curves):
        trial, verdict = SimpleNamespace(trial_id=number), (len(curve), "completed")
        asha.on_trial_add(None, trial)
        for rung in (4, 12, 36):
            result = {"step": rung, "loss": min(curve[:rung])}
            if asha.on_trial_result(None, trial, result) == "STOP" and rung <= len(curve):
                verdict = rung, "stopped"
                break
        verdicts.append(verdict)
    return verdicts


def report_in_any_order(search, curves, random):
    while due := [number for number in range(len(curves)) if search.is_due(number)]:
        number = random.choice(due)
        curve, goal = curves[number], search.goal(number)
        if goal <= len(curve):
            search.report(TrialRecord(number, "stopped", curve=curve[:goal]))
        else:
            search.report(TrialRecord(number, "completed", curve=curve))
    assert search.is_over
    return [(len(record.curve), record.status) for _, record in sorted(search.records.items())]


@given(st.integers(1, 30), st.integers(0, 999))
def test_reports_in_any_order_and_any_resumption_give_ashas_own_decisions(trials, seed):
    random = Random(seed)
    # Rounding makes ties, and the lengths end before, at and after each rung.
    lengths = [random.choice([2, 4, 9, 12, 20, 36, 50]) for _ in range(trials)]
    curves = [[round(random.random(), 2) for _ in range(length)] for length in lengths]
    learner = configured("Learner", trials=trials)
    whole = Search(learner, seed=0)
    assert report_in_any_order(whole, curves, random) == judged_by_ray_one_at_a_time(curves)

    stored = random.sample(list(whole.records.values()), random.randint(0, trials))
    resumed = Search(learner, 0, stored)
    assert report_in_any_order(resumed, curves, random) == judged_by_ray_one_at_a_time(curves)
    assert resumed.winner == whole.winner


def test_the_search_loop_trains_each_trial_as_far_as_asha_allows():
    learner, seed = configured("Learner", trials=9), 0
    search = run_search(learner, COHORT, seed)
    models = [learner.make(seed, "cpu", candidate) for candidate in search.candidates]
    curves = [list(model.fit_epochs(COHORT.X, COHORT.y)) for model in models]
    records = [record for _, record in sorted(search.records.items())]
    assert [(len(r.curve), r.status) for r in records] == judged_by_ray_one_at_a_time(curves)
    assert {record.status for record in records} == {"completed", "stopped"}
    assert all(r.curve == curve[: len(r.curve)] for r, curve in zip(records, curves, strict=True))


@pytest.mark.parametrize(("solver", "tolerance"), [("fast", 0), ("tensor", 1e-3)])
def test_a_trial_in_a_pack_equals_the_same_trial_alone_whatever_befalls_others(solver, tolerance):
    icoden = configure(ModelSpec(model="icoden", params={"max_epochs": 5, "solver": solver}), 60)
    other_rows = ib.simulate("example", n=150, seed=1)
    members = [
        ({"hidden": [8, 8]}, COHORT),
        ({"hidden": [8, 8], "learning_rate": 1e6}, COHORT),
        ({"batch_size": 0}, COHORT),
        ({"hidden": [7, 8], "l1": 0.01}, COHORT),
        ({"hidden": [4, 4]}, other_rows),
    ]

    def trials():
        return [
            Trial(TrialRecord(i), icoden, icoden.make(i, "cpu", params), rows, i)
            for i, (params, rows) in enumerate(members)
        ]

    packed, alone = trials(), trials()
    pack = TrialPack(packed)
    pack.train(dict.fromkeys(packed, 2))
    pack.drop(packed[4])
    # One trial waits at its rung while the others run to their ends.
    pack.train(dict.fromkeys(packed[:3], 9))
    pack.train({packed[3]: 9})
    for trial, goal in zip(alone, [9, 9, 9, 9, 2], strict=True):
        TrialPack([trial]).train({trial: goal})

    statuses = [trial.record.status for trial in packed]
    assert statuses == ["completed", "failed", "failed", "completed", "stopped"]
    for one, other in zip(packed, alone, strict=True):
        assert one.record.curve == pytest.approx(other.record.curve, abs=tolerance, rel=0)
    curves = [each[3].model.predict_survival(COHORT.X, [0.5, 1]) for each in (packed, alone)]
    assert curves[0] == pytest.approx(curves[1], abs=tolerance, rel=0)


@pytest.mark.parametrize("name", ["Learner", "Exponential"])
def test_tuning_finds_the_right_factor(name):
    space = {"factor": [0.01, 0.1, 1.0, 10.0]}
    assert tune(configured(name, trials=4, space=space), COHORT, seed=0) == {"factor": 1.0}


def test_projection_by_hand():
    search, free = [1.0, 1.0, 1.0, 1.0, 2.0], Overheads(0, 0)
    assert projected_seconds([search], 1, Overheads(10, 0.5)) == 18.5
    assert projected_seconds([search, search], 2, free) == 6
    assert projected_seconds([search], 2, free) == 4
    assert projected_seconds([search], 1024, free) == 3
    assert projected_seconds([[0.0]] * 8, 2, Overheads(0, 0, shortest_step=1)) == 4


@given(st.lists(st.lists(st.floats(0, 9), min_size=1), min_size=1), st.integers(1, 64))
def test_a_projection_lies_between_perfect_scaling_and_none(work, workers):
    total = sum(map(sum, work))
    seconds = projected_seconds(work, workers, Overheads(0, 0))
    assert total / workers - 1e-9 <= seconds <= total + 1e-9
