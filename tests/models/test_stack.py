import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

import intervalbench as ib
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.fitting.bootstrap import bootstrap_refits
from intervalbench.fitting.configured import configure
from intervalbench.fitting.spec import ModelSpec
from intervalbench.metrics.likelihood import common_knots
from intervalbench.models import (
    ForwardSelector,
    ICODENPlus,
    IntervalCox,
    NoPredictors,
    Stack,
    WeibullAFT,
)
from intervalbench.models.stacking.mixture import (
    PRIOR_PEOPLE,
    row_chances,
    stacking_weights,
)
from intervalbench.store.schema import SCORES
from intervalbench.study.plan import make_plan
from intervalbench.study.ray.model_code import model_files
from intervalbench.study.scoring import score
from intervalbench.study.study_file import read_study
from lab_models import Exponential
from made_up import score_rows, write
from studies import write_eyes, write_study

COHORT = ib.simulate("s1", n=120)
X, Y = COHORT.X.iloc[:, :4], COHORT.y
LATE = ib.intervals(Y["left"] + 1, Y["right"] + 1, 1 + 0.9 * Y["left"] * (np.arange(120) % 2))
TIMES = [0, 0.8, 1.2]
QUICK = ["weibull", "no-predictors"]


def stack(members=QUICK, y=Y, **keywords):
    return Stack(members, n_folds=2).fit(X, y, **keywords)


class Spy(Exponential):
    seen = []  # noqa: RUF012

    def fit(self, X, y, groups=None):
        self.people_ = set(X["person"])
        return super().fit(X, y)

    def predict_survival(self, X, times):
        self.seen.append((self.people_, set(X["person"])))
        return super().predict_survival(X, times)


class FailsInFolds(Exponential):
    def fit(self, X, y):
        if len(y) < len(Y):
            raise FloatingPointError("overflow")
        return super().fit(X, y)


class NeverConverges(Exponential):
    converged_ = False


def test_members_that_each_explain_their_own_rows_get_their_shares():
    counts = np.array([30, 10, 0])
    chances = np.eye(3).repeat(counts, axis=1)
    expected = (counts + PRIOR_PEOPLE / 3) / (40 + PRIOR_PEOPLE)
    found = stacking_weights(chances, np.ones((3, 40)), np.ones(40))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_weights_stay_near_equal_until_the_evidence_is_clear():
    def best_members_weight(people):
        chances = np.full((4, 10), 0.3) * [[1.01], [1], [1], [1]]
        return stacking_weights(chances, np.ones((4, 10)), np.full(10, people / 10))[0]

    assert best_members_weight(50) < 0.31
    assert best_members_weight(5000) > 0.95


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 1000), members=st.integers(1, 6))
def test_no_other_weights_are_likelier(seed, members):
    rng = np.random.default_rng(seed)
    chances, entered = rng.uniform(0.05, 1, (2, members, 50))

    def gain(w):
        prior = PRIOR_PEOPLE * np.log(w).mean(axis=-1)
        return np.log(w @ (chances * entered) / (w @ entered)).sum(axis=-1) + prior

    weights = stacking_weights(chances, entered, np.ones(50))
    assert weights.sum() == pytest.approx(1)
    assert gain(weights) >= gain(rng.dirichlet(1000 * weights + 1, 200)).max() - 1e-8


def test_its_curve_is_the_weighted_mean_of_members_fitted_to_all_rows():
    model = stack([{"model": "weibull", "params": {"l2": 3.0}}, NoPredictors(), Exponential()])
    alone = [each.fit(X, Y) for each in (WeibullAFT(l2=3.0), NoPredictors(), Exponential())]
    expected = np.average([each.predict_survival(X, TIMES) for each in alone], 0, model.weights_)
    np.testing.assert_allclose(model.predict_survival(X, TIMES), expected, atol=1e-12)
    assert model.labels_ == ["weibull", "NoPredictors", "Exponential"]
    assert model.weights_[2] < 0.1


def test_with_entry_times_the_likelihood_that_is_maximised_is_the_stacks_own():
    model, knots = stack(y=LATE), common_knots(LATE)
    each = [row_chances(member, X, LATE, knots, 1.0) for member in model.members_]
    chances, entered = np.stack(each, axis=1)
    expected = model.weights_ @ (chances * entered) / (model.weights_ @ entered)
    np.testing.assert_allclose(row_chances(model, X, LATE, knots, 1.0)[0], expected, atol=2e-6)


def test_no_member_is_judged_on_a_person_that_it_has_seen():
    person = np.arange(len(Y)) // 3
    Stack([Spy()], n_folds=3).fit(X.assign(person=person), Y, groups=person)
    assert all(not trained & asked for trained, asked in Spy.seen)
    assert set().union(*(asked for _, asked in Spy.seen)) == set(person)


def test_a_member_that_declines_or_fails_is_left_out_and_named():
    with pytest.warns(UserWarning, match="left out") as said:
        model = stack(["rf-r", "weibull", FailsInFolds()], LATE)
    assert [str(each.message) for each in said] == [
        "The stack left out 'rf-r'. RightCensoredForest can't take entry times.",
        "The stack left out 'FailsInFolds'. FloatingPointError: overflow.",
    ]
    assert model.weights_.tolist() == [0, 1, 0]
    np.testing.assert_allclose(
        model.predict_survival(X, [2]), WeibullAFT().fit(X, LATE).predict_survival(X, [2])
    )


def test_it_is_flagged_only_if_unconverged_members_hold_its_weight():
    with pytest.warns(UserWarning, match="'NeverConverges' did not converge"):
        assert not stack([NeverConverges()]).converged_
        assert stack([NeverConverges(), "weibull"]).converged_


def test_it_declines_what_its_members_cannot_take():
    weights, deaths = np.linspace(0.5, 2, len(Y)), ib.simulate("death-linear", n=60)
    with pytest.raises(UnsupportedDataError, match=r"sampling weights.*: icoden, rf-i\."):
        stack(None, sample_weight=weights)
    with pytest.raises(UnsupportedDataError, match="Stack can't allow for death"):
        Stack().fit(deaths.X, deaths.y)
    with pytest.raises(UnsupportedDataError, match=r"No member.*can't take entry times"):
        stack(["rf-r"], LATE)
    weighed = WeibullAFT().fit(X, Y, sample_weight=weights)
    np.testing.assert_allclose(stack(sample_weight=weights).members_[0].coef_, weighed.coef_)


def test_counts_are_repeated_rows():
    counts = 1 + np.arange(len(Y)) % 2
    rows = np.arange(len(Y)).repeat(counts)
    repeated = Stack(QUICK, n_folds=2).fit(X.iloc[rows], Y[rows])
    counted = stack(y=ib.intervals(Y["left"], Y["right"], count=counts))
    np.testing.assert_allclose(counted.weights_, repeated.weights_)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "must list from 1 to 50"),
        ("weibull, cox-rigde", "Did you mean 'cox-ridge'"),
        ([WeibullAFT], r"write WeibullAFT\(\)"),
        ([3], "not 3"),
        ([{"model": "rf-i", "search": {}}], "can't have `search`"),
        ([{"model": "rf-i", "param": {}}], "Did you mean 'params'"),
        ([{"model": "weibull", "columns": ["age"]}], "Unknown predictor 'age'"),
        (["weibull", {"model": "weibull", "params": {"l2": -1}}], "'weibull 2': l2 must be"),
    ],
)
def test_a_mistake_in_the_members_is_named(members, message):
    with pytest.raises(InputError, match=message):
        stack(members)


def test_every_form_of_built_in_member_is_saved(tmp_path):
    selecting = make_pipeline(ForwardSelector(k=1), WeibullAFT())
    inner = {"model": "stack", "params": {"members": ["no-predictors"], "n_folds": 2}}
    model = stack([IntervalCox(l2=1.0), {"model": "weibull", "columns": ["x2"]}, selecting, inner])
    ib.save_model(model, tmp_path / "m")
    loaded = ib.load_model(tmp_path / "m")
    pd.testing.assert_frame_equal(loaded.summary(), model.summary())
    np.testing.assert_array_equal(
        loaded.predict_survival(X, TIMES), model.predict_survival(X, TIMES)
    )
    assert (loaded.members[0].l2, loaded.members_[1].n_features_in_) == (1.0, 1)


@pytest.mark.parametrize("member", ["lab_models:Exponential", Exponential()])
def test_an_outside_member_is_refused_before_a_fit_that_must_be_saved(member, tmp_path):
    with pytest.raises(InputError, match="Only built-in models can be saved"):
        ib.fit(COHORT, Stack(["weibull", member]), out=tmp_path / "m", quiet=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"members": ["weibull"', '"members": ["lab_models:Exponential"', "running code"),
        ('"class": "WeibullAFT"', '"class": "Later"', "^[^(]*upgrade to that release"),
    ],
)
def test_a_file_may_name_no_outside_or_unknown_member(tmp_path, old, new, message):
    ib.save_model(stack(["weibull"]), tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as saved, zipfile.ZipFile(tmp_path / "new", "w") as edited:
        manifest = json.loads(saved.read("model.json"))
        del manifest["checksum"]
        edited.writestr("model.json", json.dumps(manifest).replace(old, new))
        for name in set(saved.namelist()) - {"model.json"}:
            edited.writestr(name, saved.read(name))
    with pytest.raises(InputError, match=message):
        ib.load_model(tmp_path / "new")


@pytest.mark.parametrize(
    "settings",
    [
        {"params": {"members": ["weibull", "lab_models:Exponential"]}},
        {"search": {"space": {"members": [["weibull"], ["lab_models:Exponential"]]}}},
    ],
)
def test_a_winner_never_runs_a_member_that_a_store_names(settings, tmp_path):
    stored = {name: json.dumps(value) for name, value in settings.items()}
    write(tmp_path, SCORES, score_rows({"stack": [1, 2]}, **stored))
    with pytest.raises(InputError, match="has the outside model lab_models:Exponential"):
        ib.fit(COHORT, winner=tmp_path, quiet=True)


@pytest.mark.parametrize("model", ["stack", Stack([IntervalCox()])], ids=["name", "estimator"])
def test_its_version_follows_its_members_alone(model, monkeypatch):
    def version():
        return configure(ModelSpec(model=model), 1).version

    first = version()
    monkeypatch.setattr(WeibullAFT, "version", 99)
    assert version() == first
    monkeypatch.setattr(IntervalCox, "version", 99)
    assert version() != first


def test_a_study_ships_its_outside_members_and_stores_its_weights(tmp_path):
    members = ["weibull", "lab_models:Exponential", "rf-r"]
    entry = {"model": "stack", "params": {"members": members, "n_folds": 2}}
    path = write_study(tmp_path, [entry], [write_eyes(tmp_path / "eyes.csv", entry=True)])
    plan = make_plan(read_study(path), tmp_path)
    assert list(model_files(plan)) == ["lab_models.py"]
    job = next(job for job in plan.jobs if job.configured.spec.model == "stack")
    with pytest.warns(UserWarning, match="left out"):
        row = score(job, plan.datasets[job.dataset], job.configured.make(0, "cpu", {})).columns
    weights = json.loads(row["member_weights"])
    assert (row["status"], list(weights), weights["rf-r"]) == ("ok", members, 0)
    assert sum(weights.values()) == pytest.approx(1)
    assert "can't take entry times" in row["message"]


def test_the_leaderboard_says_which_member_was_left_out(tmp_path):
    rows = score_rows({"stack": [1, 2]}, member_weights='{"weibull": 1.0, "rf-r": 0.0}')
    write(tmp_path, SCORES, rows + score_rows({"weibull": [1, 2]}))
    printed = " ".join(str(ib.compare_models(tmp_path)).split())
    assert "stack left out rf-r on 2 splits" in printed


def test_a_member_varies_in_a_bootstrap_as_it_would_alone():
    alone, stacked = (
        next(bootstrap_refits(make, COHORT, seed=0))
        for make in (lambda _: ICODENPlus(0), lambda _: Stack([ICODENPlus(0)], n_folds=2))
    )
    np.testing.assert_allclose(stacked.members_[0].coef_, alone.coef_)
    assert stacked.members_[0].errors_ is None


def test_fit_prints_the_weights_and_gives_linear_members_the_tables_splines():
    table = X.assign(left=Y["left"], right=Y["right"])
    fitted = ib.fit(table, Stack(QUICK, 2), left="left", right="right", splines=["x1"], quiet=True)
    assert list(fitted.members_[0].encoding_["knots"]) == ["x1"]
    assert all(word in str(fitted) for word in ("weight", "weibull", "no-predictors"))
