import pytest
from hypothesis import given
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.analysis.projection import Overheads, projected_seconds
from intervalbench.study.entrants import enter
from intervalbench.study.local_search import tune
from intervalbench.study.search import Search
from intervalbench.study.spec import ModelSpec
from intervalbench.study.trial import Trial, TrialRecord
from studies import lab

COHORT = ib.simulate("example", n=200)


def entrant(*arguments, **settings):
    return enter(ModelSpec(**lab(*arguments, **settings)), timeout=60)


def finish(search, seed):
    for number in search.waiting:
        model = search.entrant.make(seed, "cpu", search.candidates[number])
        trial = Trial(TrialRecord(number), search.entrant, model, COHORT, seed)
        trial.run_to_next_rung()
        while trial.record.status == "stopped" and not search.should_stop(trial.record):
            trial.run_to_next_rung()
        search.finish(trial.record)
    return list(search.finished.values())


@given(st.integers(0, 999), st.integers(0, 12))
def test_a_search_resumed_at_any_trial_decides_as_it_would_have(seed, cut):
    learner = entrant("Learner", trials=12)
    whole = finish(Search(learner, seed), seed)
    resumed = finish(Search(learner, seed, whole[:cut]), seed)
    assert [(r.status, r.curve) for r in resumed] == [(r.status, r.curve) for r in whole]


@pytest.mark.parametrize("name", ["Learner", "Exponential"])
def test_tuning_finds_the_right_factor(name):
    space = {"factor": [0.01, 0.1, 1.0, 10.0]}
    assert tune(entrant(name, trials=4, space=space), COHORT, seed=0) == {"factor": 1.0}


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
