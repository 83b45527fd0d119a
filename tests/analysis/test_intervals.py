import importlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

import intervalbench as ib
from intervalbench.analysis.leaderboard.comparison import differences
from intervalbench.analysis.leaderboard.pairs import head_to_head
from intervalbench.metrics import bootstrap
from intervalbench.metrics.evaluation import RowScores, score_rows
from intervalbench.models import IntervalCox
from intervalbench.store.bootstrap import by_metric
from support import ROOT

PEOPLE = 200
LOSSES = np.random.default_rng(0).exponential(size=(2, PEOPLE))
EVERYONE = np.arange(PEOPLE)
OUTCOMES = ib.intervals(EVERYONE, EVERYONE + 1)
OVER_PEOPLE = np.ptp(stats.ttest_rel(*LOSSES).confidence_interval()) / 2


@pytest.fixture
def many_draws(monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 20_000)


def compare(tested, design="folds", losses=LOSSES, n_train=10**9, with_draws=slice(None)):
    """The second-ranked model's difference, given the people that each split tests."""
    scores, draws = [], []
    for split, person in enumerate(tested):
        for model, loss in zip("ab", losses, strict=True):
            rows = RowScores(OUTCOMES[person], {"nll": loss[person]})
            key = {"key": f"{model}{split}"}
            scores.append(
                key | rows.scores | {"model": model, "split": split, "n_test": len(person)}
            )
            draws += [key | each for each in bootstrap.bootstrap_scores(rows, person, seed=1)]
    table = pd.DataFrame(scores).assign(dataset="d", status="ok", design=design, n_train=n_train)
    found = by_metric(pa.Table.from_pylist(draws[with_draws])) if draws else {}
    return differences(table, head_to_head(table, ["nll"]), found).iloc[1]


def dealt(folds):
    """Folds with like mean differences, so that they show no more spread than their people."""
    order = np.argsort(np.subtract(*LOSSES))
    return [order[k::folds] for k in range(folds)]


def test_folds_give_the_paired_t_interval_over_people(many_draws):
    row = compare(dealt(5))
    assert row["over"] == "people" and row["margin"] == pytest.approx(OVER_PEOPLE, rel=0.02)


def test_a_second_eye_or_a_repeat_of_the_same_people_adds_no_certainty():
    once = compare(dealt(5))["margin"]
    assert compare([fold.repeat(2) for fold in dealt(5)])["margin"] == pytest.approx(once)
    assert compare(dealt(5) * 3)["margin"] == pytest.approx(once, rel=0.01)


def test_an_external_cohort_also_allows_for_the_error_of_the_one_fit(many_draws):
    for n_train, factor in [(10**9, 1), (PEOPLE, 1.5)]:
        margin = compare([EVERYONE], "external", n_train=n_train)["margin"]
        assert margin == pytest.approx(OVER_PEOPLE * np.sqrt(factor), rel=0.02)


def test_fits_that_differ_by_luck_get_the_interval_over_splits():
    luck = np.array([0.3, -0.1, 0.2, 0.4, 0.1])
    row = compare(np.split(EVERYONE, 5), losses=[LOSSES[0], LOSSES[0] + luck.repeat(40)])
    expected = np.ptp(stats.ttest_1samp(luck, 0).confidence_interval()) / 2
    assert row["margin"] == pytest.approx(expected, rel=1e-4)


def test_equal_curves_are_tied():
    assert compare(dealt(5), losses=[LOSSES[0], LOSSES[0] + 1e-14])["verdict"] == "tied"


def test_a_split_without_draws_only_widens_the_interval(many_draws):
    row = compare(dealt(5), with_draws=slice(1, None))
    assert row["over"] == "people"
    assert row["margin"] == pytest.approx(OVER_PEOPLE * np.sqrt(5 / 4), rel=0.05)


def test_splits_of_under_five_people_keep_no_draws():
    row = compare(dealt(50))
    assert row["over"] == "splits" and row["margin"] > 0


def test_a_released_store_keeps_its_intervals():
    said = ib.compare_models(ROOT / "tests/store/format-1-store").verdicts["detail"].item()
    assert "+0.011 in nll (95% interval -0.039 to 0.062 over 2 splits)" in said


def test_each_row_s_influence_is_what_leaving_it_out_would_change():
    cohort = ib.simulate("s1", n=300)
    model = IntervalCox().fit(cohort.X, cohort.y)
    rows = score_rows(model, cohort.X, cohort.y, truth=cohort)
    for k in (0, 1, 2):
        values = {name: np.delete(each, k) for name, each in rows.values.items()}
        without = replace(rows, y=np.delete(rows.y, k), values=values).scores
        for name, score in rows.scores.items():
            change = pytest.approx(score - without[name], rel=0.1, abs=1e-12)
            assert rows.influence(name)[k] == change, name


def test_with_two_eyes_equal_models_tie_and_real_gains_are_found(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments/benchmarks")
    study = importlib.import_module("verdicts")
    equal, gains = study.EQUALS["Useful predictors"], study.GAINS
    for_equals, for_gains = (
        study.simulate(c, 2, 30, {"folds": 5}, ["nll"]) for c in (equal, gains)
    )
    assert study.share_called(equal, for_equals, "nll").mean() <= 0.06
    over_splits = study.share_called(gains, for_gains._replace(bootstrap={}), "nll").mean()
    assert study.share_called(gains, for_gains, "nll").mean() > over_splits
