import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import intervalbench as ib
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox
from intervalbench.models.selection import ForwardSelector
from intervalbench.models.stepwise import forward_selection
from npmle_support import draw

COHORT = draw("irregular visits", 500)
X, Y = COHORT.X, COHORT.y


def log_likelihood(columns):
    return IntervalCox().fit(X[columns], Y).log_likelihood_


def test_each_step_is_the_best_of_separate_fits():
    ranking, steps = forward_selection(X, Y)
    alone = {name: log_likelihood([name]) for name in X}
    assert list(ranking.index) == sorted(alone, key=alone.get, reverse=True)
    assert dict(ranking["log_likelihood"]) == pytest.approx(alone, abs=1e-3)
    chosen = []
    for step in steps.itertuples():
        options = {name: log_likelihood([*chosen, name]) for name in X if name not in chosen}
        chosen.append(max(options, key=options.get))
        assert step.measure == chosen[-1]
        assert step.log_likelihood == pytest.approx(max(options.values()), abs=1e-3)
    assert len(chosen) == 5


def test_wrong_signs_and_listed_measures_go_last():
    found = forward_selection(X.assign(same=1), Y, signs={"a": "-", "b": -1}, demote=["e"])
    assert list(found.ranking.index[-3:]) == ["e", "a", "same"]
    assert list(found.ranking["demoted"]) == ["", "", "", "listed", "wrong sign", "constant"]
    assert found.measures == ["b", "c", "d", "e"]


def test_only_the_pool_is_drawn_on():
    found = forward_selection(X, Y, pool=2)
    assert set(found.measures) == set(found.ranking.query("in_pool").index) == {"a", "b"}


def test_a_measure_may_not_turn_the_sign_of_one_already_in():
    # Alone, "mixed" raises the hazard. Given "a", it is "b" in disguise, and lowers it.
    frame = X[["a"]].assign(mixed=X["a"] + 0.3 * X["b"])
    assert forward_selection(frame, Y).measures == ["a", "mixed"]
    assert forward_selection(frame, Y, signs={"mixed": 1}).measures == ["a"]
    assert forward_selection(frame, Y, signs={"mixed": 1}, demote="a").measures == ["mixed"]


def test_categories_enter_whole_and_copies_never():
    level = np.array(["low", "mid", "high"])[np.digitize(X["b"], [-0.5, 0.5])]
    level[np.flatnonzero(np.isinf(Y["right"]))[:2]] = "none"
    frame = X[["a"]].assign(level=level, copy=2 * X["a"]).mask(X["d"] > 2, axis=0)
    assert sorted(forward_selection(frame, Y).measures) == ["a", "level"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signs": {"A": 1}}, "Did you mean 'a'"),
        ({"demote": ["z"]}, "Unknown measure 'z'"),
        ({"signs": {"a": 2}}, "sign of 'a'"),
        ({"k": 0}, "k must be"),
        ({"signs": {"b": [1]}}, "sign of 'b'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        forward_selection(X, Y, **options)


def test_nothing_to_select_is_an_error():
    with pytest.raises(InputError, match="No measure can be selected"):
        forward_selection(X[["a"]], Y, signs={"a": -1})


def test_the_selector_keeps_columns_by_name_or_position():
    selector = clone(ForwardSelector(k=2)).fit(X, Y, groups=COHORT.groups)
    kept = X[selector.selected_]
    assert set(selector.get_feature_names_out()) == {"a", "b"}
    assert selector.transform(X[["b", "e", "a"]]).equals(kept)
    assert (ForwardSelector(k=2).fit_transform(X.to_numpy(), Y) == kept.to_numpy()).all()
    with pytest.raises(InputError, match="needs the predictor"):
        selector.transform(X[["a"]])


def test_the_selector_is_a_pipeline_step():
    pipeline = make_pipeline(ForwardSelector(k=2), IntervalCox()).fit(X, Y)
    kept = X[["a", "b"]]
    expected = ib.evaluate(IntervalCox().fit(kept, Y), kept, Y)
    assert ib.evaluate(pipeline, X, Y) == pytest.approx(expected)
