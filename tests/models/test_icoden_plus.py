import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, ndtr
from scipy.stats import multivariate_normal, norm

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.models import ICODENPlus, IntervalCox
from intervalbench.models.plus import curves, estimator, linear
from intervalbench.models.plus.growth import person_weights
from intervalbench.models.plus.likelihood import EXACT_WIDTH, PlusLikelihood
from intervalbench.models.plus.priors import VARIANCES, Evidence
from intervalbench.models.plus.terms import Term, TermDesign, bends, weibull_terms
from intervalbench.study.plan import make_plan
from intervalbench.study.study_file import validate_study
from support import shared

TIMES = np.array([0.2, 0.5, 1.0, 2.0])
MIXED = ib.intervals(
    left=[0, 1, 2, 1.5, 0.7, 1, 3],
    right=[1, 2, np.inf, 1.5, 2.5, 1.2, np.inf],
    entry=[0, 0, 0, 0.5, 0.3, 1, 2],
)


def normals(n, p):
    return np.random.default_rng(1).standard_normal((n, p))


def exponentials(n):
    return np.random.default_rng(2).exponential(size=n)


def at_visits(time):
    return observe_at_visits(time, np.full(len(time), 12), 0.3, np.random.default_rng(3))


def fit_proportional(X, effect):
    """A fit to exponential times, and its mean squared error."""
    model = ICODENPlus().fit(X, at_visits(exponentials(len(X)) / np.exp(effect)))
    return model, error(model, X, np.exp(-TIMES * np.exp(effect)[:, None]))


def error(model, X, truth):
    return np.mean((model.predict_survival(X, TIMES) - truth) ** 2)


def replicate(scenario, p, number):
    """The training and test rows of one replicate of the paper's Table 1."""
    dataset = {"simulate": {"scenario": scenario, "p": p}, "split": {"replicates": number}}
    plan = make_plan(validate_study({"datasets": [dataset], "models": ["icoden-plus"]}))
    return plan.datasets[plan.jobs[0].dataset].load(f"replicate {number}", None)


def sure_terms(model):
    table = model.summary().query("probability > 0.95")
    return set(zip(table["term"], table["acts_on"], strict=True))


def random_design(rng, scale):
    """Terms on every head."""
    rows = [Term(head, "any", rng.normal(size=(7, 2))) for head in range(curves.ROW_HEADS)]
    design = TermDesign(weibull_terms(7) + bends(curves.CLOCK) + bends(curves.LINK) + rows)
    design.coef = scale * rng.normal(size=len(design.coef))
    return design


def test_the_link_is_the_integral_of_its_slope():
    slopes = np.exp(normals(len(curves.LINK_KNOTS), 1)[:, 0])
    z = np.array([-9.0, -2.2, 0.0, 0.3, 4.5, 7.0])
    grids = np.linspace(0, z, 100_001)
    expected = np.trapezoid(np.interp(grids, curves.LINK_KNOTS, slopes), grids, axis=0)
    assert curves.link_integral(slopes, z) == pytest.approx(expected, abs=1e-6)


def test_with_no_terms_the_curve_is_a_weibull_averaged_over_its_level():
    axes, design = curves.learn_axes(MIXED), random_design(np.random.default_rng(0), 0)
    hazard = curves.cumulative_hazard(axes, design.heads(design.coef), np.full(7, 0.5), TIMES[None])
    logs = axes["pivot"] + np.exp(axes["log_slope"]) * (np.log(TIMES) - axes["origin"])
    expected = [
        quad(lambda z, a=a: np.exp(-np.exp(a + z / 2)) * norm.pdf(z), -9, 9)[0] for a in logs
    ]
    assert np.exp(-hazard[0]) == pytest.approx(expected, abs=1e-4)


def test_the_loss_is_the_likelihood_of_the_predicted_curves():
    axes, design = curves.learn_axes(MIXED), random_design(np.random.default_rng(0), 0.2)
    heads, exact = design.heads(design.coef), MIXED["left"] == MIXED["right"]
    left = MIXED["left"] * (1 - EXACT_WIDTH * exact)
    times = np.column_stack([MIXED["entry"], left, np.minimum(MIXED["right"], 1e30)])
    entry, left, right = np.exp(-curves.cumulative_hazard(axes, heads, np.zeros(7), times)).T
    assert PlusLikelihood(MIXED, axes).row_losses(heads) == pytest.approx(
        -np.log((left - right) / entry)
    )


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    design, likelihood = random_design(rng, 0.2), PlusLikelihood(MIXED, curves.learn_axes(MIXED))
    likelihood.spread, likelihood.weight = rng.random((2, 7))
    coef = design.coef
    gradient, curvature = design.derivatives(likelihood.slopes(design.heads(coef)))
    ahead, behind = (
        np.array(
            [likelihood.row_losses(design.heads(c)).sum() for c in coef + h * np.eye(len(coef))]
        )
        for h in (1e-5, -1e-5)
    )
    assert gradient == pytest.approx((ahead - behind) / 2e-5, abs=1e-4)
    assert np.linalg.eigvalsh(curvature).min() > -1e-8


def test_evidence_is_the_normal_marginal_likelihood():
    X, y = normals(6, 3), exponentials(6)
    expected = [multivariate_normal(cov=np.eye(6) + v * X @ X.T).logpdf(y) for v in VARIANCES]
    found = Evidence.of_group(y @ X, X.T @ X).log_ratio[0]
    assert found == pytest.approx(expected - norm.logpdf(y).sum(), abs=1e-9)


def test_it_falls_back_to_a_linear_model():
    X, coef = normals(800, 8), np.array([0.8, -0.6, 0.4, -0.3, 0, 0, 0, 0])
    model, mse = fit_proportional(X, X @ coef)
    assert model.converged_ and not sure_terms(model)
    assert model.coef_ == pytest.approx(coef, abs=0.12)
    cox = IntervalCox().fit(X, at_visits(exponentials(800) / np.exp(X @ coef)))
    assert mse < error(cox, X, np.exp(-TIMES * np.exp(X @ coef)[:, None]))


def test_pure_noise_gives_everyone_nearly_one_curve():
    X = normals(300, 200)
    model, mse = fit_proportional(X, np.zeros(300))
    assert not sure_terms(model)
    assert mse < 0.004


def test_it_finds_a_pair_among_hundreds():
    X = normals(600, 200)
    model, mse = fit_proportional(X, -X[:, 30] * X[:, 170])
    assert sure_terms(model) == {("x30 * x170", "level")}
    assert mse < 0.004


def test_it_finds_a_threshold():
    X = normals(800, 6)
    model, mse = fit_proportional(X, 1.5 * (X[:, 2] > 0.4))
    assert sure_terms(model) == {("step(x2)", "level")}
    assert mse < 0.001


@pytest.mark.parametrize(
    "effect",
    [
        lambda X: np.sin(2 * X[:, 0]),
        lambda X: np.sign(X[:, 0] * X[:, 1]),
        lambda X: X[:, :3].prod(axis=1),
        lambda X: 1.5 * X[:, :3].max(axis=1) - 1,
    ],
    ids=["wave", "quadrants", "triple", "maximum"],
)
def test_it_follows_other_shapes_of_effect(effect):
    X = normals(800, 6)
    assert fit_proportional(X, effect(X))[1] < 0.005


def test_it_recovers_the_papers_crossing_curves():
    cohort = ib.simulate("example", seed=1)
    model = ICODENPlus().fit(cohort.X, cohort.y)
    assert ("x1", "shape 0") in sure_terms(model)
    assert error(model, cohort.X, cohort.true_survival(TIMES)) < 3e-4


def test_a_mixture_cure_model_puts_its_predictor_on_the_ceiling():
    X = normals(1200, 2)
    cured = expit(1.5 * X[:, 0] - 0.5)
    time = np.sqrt(exponentials(1200) / np.exp(X[:, 1] + 1))
    time[np.random.default_rng(4).random(1200) < cured] = np.inf
    model = ICODENPlus().fit(X, at_visits(time))
    truth = cured[:, None] + (1 - cured[:, None]) * np.exp(-(TIMES**2) * np.exp(X[:, [1]] + 1))
    assert ("x0", "ceiling") in sure_terms(model)
    assert error(model, X, truth) < 0.002


def test_the_baseline_is_free():
    rng = np.random.default_rng(0)
    time = np.where(rng.random(1500) < 0.4, 0.3, 1.8) * np.exp(0.2 * rng.normal(size=1500))
    X = np.empty((1500, 0))
    truth = 0.4 * ndtr(-np.log(TIMES / 0.3) / 0.2) + 0.6 * ndtr(-np.log(TIMES / 1.8) / 0.2)
    assert error(ICODENPlus().fit(X, at_visits(time)), X, truth) < 4e-4


def test_delayed_entry_is_allowed_for():
    entry = np.random.default_rng(0).uniform(0, 2, 1000) * (np.arange(1000) % 3 > 0)
    X, time = normals(1000, 1), entry + exponentials(1000)
    model = ICODENPlus().fit(X, ib.intervals(time, time, entry))
    assert error(model, X, np.exp(-TIMES)) < 5e-4


def test_rounded_times_draw_no_spikes():
    X, time = normals(1000, 2), np.ceil(10 * exponentials(1000)) / 10
    model = ICODENPlus().fit(X, ib.intervals(time, time))
    grid = np.linspace(0.02, 1, 50)
    assert model.predict_survival(X[:1], grid)[0] == pytest.approx(np.exp(-grid), abs=0.04)


def test_units_and_signs_drop_out():
    X = normals(300, 3)
    y = at_visits(exponentials(300) / np.exp(X[:, 0] - X[:, 1] ** 2))
    expected = ICODENPlus().fit(X, y).predict_survival(X, TIMES)
    in_days, other = ib.intervals(365 * y["left"], 365 * y["right"]), 5 - 1e4 * X
    found = ICODENPlus().fit(other, in_days).predict_survival(other, 365 * TIMES)
    assert found == pytest.approx(expected, abs=1e-3)


def test_times_across_orders_of_magnitude():
    X = normals(500, 2)
    time = (exponentials(500) / np.exp(X[:, 0])) ** 10
    model = ICODENPlus().fit(X, ib.intervals(time / 2, time * 2))
    truth = np.exp(-TIMES * np.exp(X[:, :1]))
    assert np.mean((model.predict_survival(X, TIMES**10) - truth) ** 2) < 0.001


def test_a_persons_repeated_rows_count_once():
    residual = normals(200, 1)[:, 0]
    assert person_weights(np.repeat(residual, 2), np.arange(400) // 2) == pytest.approx(0.5)
    assert person_weights(residual, np.arange(200)) == pytest.approx(1)
    X, y, person = normals(120, 40), at_visits(exponentials(120)), np.arange(480) // 4
    once = ICODENPlus().fit(X, y).predict_survival(X, TIMES)
    assert error(ICODENPlus().fit(X[person], y[person], groups=person), X, once) < 2e-4
    assert error(ICODENPlus().fit(X[person], y[person]), X, once) > 0.01


@settings(max_examples=25, deadline=None, derandomize=True)
@given(n=st.integers(1, 40), p=st.integers(0, 6), seed=st.integers(0, 999), unit=st.integers(-9, 9))
def test_any_small_cohort_gives_valid_curves(n, p, seed, unit):
    rng = np.random.default_rng(seed)
    X = (rng.standard_cauchy((n, p)) * rng.choice([0, 0.3, 10], p)).round()
    entry, wait, width = 10.0**unit * rng.exponential(size=(3, n)) * (rng.random((3, n)) < 0.7)
    right = entry + wait + np.where(wait + width > 0, width, 10.0**unit)
    right[1:][rng.random(n - 1) < 0.3] = np.inf
    model = ICODENPlus().fit(X, ib.intervals(entry + wait, right, entry))
    times = np.append(0, np.logspace(-300, 300, 601))
    survival = model.predict_survival(np.vstack([X, 1e6 * X]), times)
    assert (survival[:, 0] == 1).all() and (survival >= 0).all()
    assert (np.diff(survival) <= 1e-12).all()


def test_it_matches_cox_on_areds():
    table = pd.read_csv(shared("data/areds.csv"))
    X, y = table[["SevScaleBL", "ENROLLAGE", "rs2284665"]], ib.intervals(table.left, table.right)
    train = (table["id"] % 2 == 0).to_numpy()
    ours, cox = (
        model.fit(X[train], y[train], groups=table["id"][train]).score(X[~train], y[~train])
        for model in (ICODENPlus(), IntervalCox())
    )
    assert ours > cox - 0.02


def test_a_wide_table_gets_the_same_fit_in_the_span_of_its_rows(monkeypatch):
    X = normals(110, 150) + normals(110, 1)
    y = at_visits(exponentials(70) / np.exp(X[:70, 3] - X[:70].mean(axis=1)))
    spanned = ICODENPlus(max_rounds=0).fit(X[:70], y)
    monkeypatch.setattr(linear, "WIDE", 100)
    plain = ICODENPlus(max_rounds=0).fit(X[:70], y)
    assert spanned.span_ and not plain.span_
    assert spanned.coef_ == pytest.approx(plain.coef_, abs=0.01)
    curves = [model.predict_survival(X[70:], TIMES) for model in (spanned, plain)]
    assert curves[0] == pytest.approx(curves[1], abs=0.01)


def test_it_finds_one_gene_among_thousands():
    X = normals(150, 6000)
    model, mse = fit_proportional(X, 1.5 * X[:, 4321])
    assert np.abs(model.coef_).argmax() == 4321
    assert mse < 0.01


def test_a_predictor_that_separates_the_outcomes_is_not_put_on_a_shape():
    # One group of S3 is nearly all left-censored at this width. A shape there extrapolates wildly.
    train, test = replicate("s3", 300, 4)
    model = ICODENPlus().fit(train.X, train.y)
    assert set(model.summary()["acts_on"]) == {"level"}
    assert ib.evaluate(model, test.X, test.y, test, ["mse"])["mse"] < 0.08


def test_terms_that_share_one_effect_are_not_all_dropped():
    # A square and two curves of x2 enter together here, and none is needed given the others.
    train, test = replicate("s2", 50, 18)
    model = ICODENPlus().fit(train.X, train.y)
    assert ib.evaluate(model, test.X, test.y, test, ["mse"])["mse"] < 0.002


def test_rare_levels_are_not_overfitted(monkeypatch):
    # The centre has 67 levels, and many have one or two of these rows.
    table = ib.load_dataset("survset-dialysis").sample(1400, random_state=0)
    X, y = table.drop(columns=["left", "right"]), ib.intervals(table["left"], table["right"])
    found = ICODENPlus().fit(X[:200], y[:200]).score(X[200:], y[200:])
    monkeypatch.setattr(estimator, "LEAST_SCALE", 0)
    assert found > ICODENPlus().fit(X[:200], y[:200]).score(X[200:], y[200:]) + 0.003


def test_no_rounds_leaves_it_linear():
    X = normals(300, 2)
    y = at_visits(exponentials(300) / np.exp(X[:, 0] ** 2))
    assert ICODENPlus(max_rounds=0).fit(X, y).summary().empty


def test_bad_input_is_refused(monkeypatch):
    with pytest.raises(InputError, match="max_rounds"):
        ICODENPlus(max_rounds=-1).fit(normals(7, 1), MIXED)
    monkeypatch.setattr(estimator, "MOST_COEFFICIENTS", 6)
    with pytest.raises(UnsupportedDataError, match="at most 6 predictors, not 9, when there are"):
        ICODENPlus().fit(normals(7, 9), MIXED)
    with pytest.raises(InputError, match="has no group"):
        ICODENPlus().fit(normals(7, 1), MIXED, groups=[1, 1, 2, 2, None, 3, 3])
