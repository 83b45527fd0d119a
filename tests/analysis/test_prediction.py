import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.analysis.prediction import predict
from intervalbench.analysis.row_flags import row_flags
from intervalbench.errors import InputError
from intervalbench.models import Turnbull, WeibullAFT
from saved_models import FOLDER, NEW_ROWS

COHORT = ib.simulate("example", n=200)
MODEL = WeibullAFT().fit(COHORT.X, COHORT.y)


@given(starts=st.lists(st.floats(0, 100), min_size=2, max_size=2))
def test_conditioning_matches_the_weibull_formula_far_into_the_tail(starts):
    x, start = np.array([[0.0], [1.0]]), np.array(starts)
    answers = predict(MODEL, x, [0.5], start)
    scale, shape = np.exp(MODEL.intercept_ + x @ MODEL.coef_), MODEL.shape_
    spent = (start / scale) ** shape
    survival = np.exp(np.minimum(spent - (0.5 / scale) ** shape, 0))
    np.testing.assert_allclose(answers["survival_0.5"], survival)
    median = scale * (spent + np.log(2)) ** (1 / shape)
    np.testing.assert_allclose(answers["median"], median, rtol=1e-6)


def test_a_median_is_never_invented():
    X = np.zeros((2, 1))
    never_half = Turnbull().fit(None, ib.intervals([0, 2, 2, 2, 2], [1, *[np.inf] * 4]))
    assert list(predict(never_half, X)["median"]) == [np.inf, np.inf]
    all_gone = Turnbull().fit(None, ib.intervals([0, 1, 1, 1], [1, 2, 2, 2]))
    answers = predict(all_gone, X, [1.5], event_free_at=[1, 5])
    np.testing.assert_allclose(
        answers.drop(columns="flag"), [[0.5, 1.5], [np.nan, np.nan]], atol=1e-6
    )


def model_of_ages(entry=True):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": np.linspace(66, 95, 90), "stage": ["mild", "mild", "severe"] * 30})
    left = X["age"] + rng.uniform(0, 3, 90)
    right = np.where(rng.random(90) < 0.5, left + 2, np.inf)
    return WeibullAFT().fit(X, ib.intervals(left, right, X["age"] if entry else None))


def test_each_row_is_flagged_for_its_own_values():
    new = pd.DataFrame({"age": [66, 45, None, 66], "stage": [*["severe"] * 3, "Severe"]})
    answers = predict(model_of_ages(), new, [80])
    outside = "outside the training range: age 45 (66 to 95)"
    assert list(answers["flag"]) == ["", outside, "imputed: age", ""]
    assert answers["median"][3] == answers["median"][0]


@pytest.mark.parametrize(("draw", "outlier"), [("normal", 8), ("uniform", 2), ("exponential", 30)])
def test_among_many_columns_an_outlier_is_flagged_and_chance_is_not(draw, outlier):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(getattr(rng, draw)(size=(420, 2000))).add_prefix("g")
    X["age"] = rng.uniform(66, 95, 420)
    model, new = (
        ib.models.ICODENPlus(max_rounds=0).fit(X[:120], COHORT.y[:120]),
        X[120:].reset_index(drop=True),
    )
    new.loc[0, "g7"], new.loc[1, "age"] = outlier, 7.5
    flags = pd.Series(row_flags(model, new, np.array([]), np.zeros(300)))
    assert flags[0].startswith(f"outside the training range: g7 {outlier} (")
    assert flags[1].startswith("outside the training range: age 7.5 (")
    assert (flags[2:] != "").mean() < 0.05


@pytest.mark.parametrize("entry", [True, False])
def test_times_outside_the_training_follow_up_are_flagged(entry):
    model, new = model_of_ages(entry), pd.DataFrame({"age": [70] * 3, "stage": "mild"})
    early, late = predict(model, new, [5, 80, 120])["flag"][0].split("; ")
    assert early.startswith("time 5 is before follow-up")
    assert late.startswith("time 120 is after follow-up")
    flags = predict(model, new, [80], event_free_at=[0, 70, 5])["flag"]
    assert [flag.partition(" follow")[0] for flag in flags] == [
        "",
        "",
        "event-free time 5 is before",
    ]


def test_a_model_saved_without_ranges_flags_what_it_can():
    model = ib.load_model(FOLDER / "format-1-weibull-1.model")
    assert list(predict(model, NEW_ROWS, [0.5])["flag"]) == ["", "imputed: site", "imputed: age"]


@pytest.mark.parametrize("start", [-1, np.nan, [1, 2, 3]])
def test_a_bad_start_is_refused(start):
    with pytest.raises(InputError, match="event_free_at"):
        predict(MODEL, COHORT.X, [1], start)


def test_a_wide_skewed_table_is_refused_for_a_wrong_unit_but_not_for_its_tails():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(260, 300))).add_prefix("gene")
    left = rng.integers(4, size=60)
    train, new = table[:60].assign(L=left, R=left + 1), table[60:]
    model = ib.fit(train, "cox-ridge", left="L", right="R", quiet=True)
    assert (new > 4 * table[:60].max()).any(axis=None)
    assert len(ib.predict(model, new, [1], quiet=True)) == 200
    with pytest.raises(InputError, match="'gene7' lies far outside"):
        ib.predict(model, new.assign(gene7=1000 * new["gene7"]), [1], quiet=True)
