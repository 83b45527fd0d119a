"""icoden-plus's learnt combinations of predictors."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.data.simulations import observe_at_visits
from intervalbench.models import ICODENPlus
from intervalbench.models.plus import curves
from intervalbench.models.plus.directions import Loadings, straight
from intervalbench.models.plus.features import learn_feature
from intervalbench.models.plus.likelihood import PlusLikelihood
from intervalbench.models.plus.posterior import Posterior
from intervalbench.models.plus.terms import Term, bends, weibull_terms

TIMES = np.array([0.2, 0.5, 1.0, 2.0])
TRAIN, TEST = slice(800), slice(800, None)


def cohort(p, effect, shape=lambda Z: 1.0, inputs=None):
    """Weibull times that depend on two orthogonal combinations, and the test rows' true curves."""
    rng = np.random.default_rng(p)
    X, loadings = rng.standard_normal((1100, p)), np.zeros((p, 2))
    loadings[:inputs] = np.linalg.qr(rng.standard_normal((inputs or p, 2)))[0]
    rate, power = np.exp(effect(X @ loadings)), np.broadcast_to(shape(X @ loadings), len(X))
    time = (rng.exponential(size=len(X)) / rate) ** (1 / power)
    y = observe_at_visits(time, np.full(len(X), 12), 0.3, rng)
    return X, y, loadings, np.exp(-rate[TEST, None] * TIMES ** power[TEST, None])


def fit(X, y, truth):
    model = ICODENPlus().fit(X[TRAIN], y[TRAIN])
    return model, np.mean((model.predict_survival(X[TEST], TIMES) - truth) ** 2)


@pytest.fixture(scope="module")
def wave():
    X, y, loadings, truth = cohort(30, lambda Z: 1.5 * np.sin(2 * Z[:, 0] + 1))
    return X, y, loadings, truth, *fit(X, y, truth)


def test_it_finds_a_wave_along_a_combination_of_thirty(wave):
    _, _, loadings, _, model, mse = wave
    assert model.converged_ and list(model.directions()) == ["direction 1"]
    assert abs(model.directions()["direction 1"] @ loadings[:, 0]) > 0.97
    assert model.summary()["term"][0] == "smooth(direction 1)"
    assert mse < 0.008


def test_units_and_signs_drop_out_of_directions(wave):
    X, y, _, _, model, _ = wave
    in_days, other = ib.intervals(365 * y["left"], 365 * y["right"]), 5 - 1e4 * X
    found = ICODENPlus().fit(other[TRAIN], in_days[TRAIN]).predict_survival(other, 365 * TIMES)
    assert found == pytest.approx(model.predict_survival(X, TIMES), abs=5e-3)


def test_a_saved_model_keeps_its_directions_and_its_limits_cover(wave, tmp_path):
    X, y, _, truth, model, _ = wave
    table = pd.DataFrame(X).add_prefix("x").assign(left=y["left"], right=y["right"])
    ib.fit(table[TRAIN], left="left", right="right", model="icoden-plus", out=tmp_path / "model")
    found = ib.predict(tmp_path / "model", table[TEST], times=[1])
    assert list(found["survival_1"]) == pytest.approx(model.predict_survival(X[TEST], [1])[:, 0])
    covered = (found["survival_1_lower"] <= truth[:, 2]) & (
        truth[:, 2] <= found["survival_1_upper"]
    )
    assert 0.88 < covered.mean() < 0.999


def test_fit_and_report_say_what_a_direction_is_made_of(wave, tmp_path):
    X, y, loadings, *_ = wave
    table = pd.DataFrame(X).add_prefix("x").assign(left=y["left"], right=y["right"])[TRAIN]
    roles = {"left": "left", "right": "right", "quiet": True}
    fitted = ib.fit(table, "icoden-plus", details=tmp_path, **roles)
    effects = pd.read_csv(tmp_path / "effects.csv", index_col="predictor")
    assert abs(effects.loc[table.columns[:30], "direction 1"] @ loadings[:, 0]) > 0.9
    assert "times their loadings" in str(fitted)
    ib.report(table, "icoden-plus", folds=2, out=tmp_path / "paper.html", **roles)
    page = (tmp_path / "paper.html").read_text()
    assert "smooth(direction 1)" in page and "times their loadings" in page


def test_linear_effects_include_what_a_direction_carries():
    X, y, loadings, truth = cohort(20, lambda Z: 2 * np.maximum(Z[:, 0], 0) - 0.8)
    model, _ = fit(X, y, truth)
    found = model.linear_effects()["per_unit"]
    assert np.linalg.norm(model.coef_) < 0.3 * np.linalg.norm(found)
    assert np.corrcoef(found, loadings[:, 0])[0, 1] > 0.95


def test_it_finds_the_product_of_two_combinations():
    X, y, loadings, truth = cohort(16, lambda Z: Z[:, 0] * Z[:, 1])
    model, mse = fit(X, y, truth)
    assert np.linalg.norm(model.directions().T @ loadings, axis=1) == pytest.approx([1, 1], abs=0.1)
    assert mse < 0.006


def test_it_finds_a_combination_of_a_few_among_hundreds():
    X, y, loadings, truth = cohort(200, lambda Z: 2 * np.abs(Z[:, 0]) - 1.5, inputs=15)
    model, mse = fit(X, y, truth)
    assert abs(model.directions()["direction 1"] @ loadings[:, 0]) > 0.95
    assert mse < 0.006


def test_a_combination_can_set_the_shape_of_the_curves():
    X, y, loadings, truth = cohort(40, lambda Z: 0 * Z[:, 0], lambda Z: np.exp(Z[:, 0] / 2))
    model, _ = fit(X, y, truth)
    assert tuple(model.summary().loc[0, ["term", "acts_on"]]) == ("direction 1", "shape 0")
    assert abs(model.directions()["direction 1"] @ loadings[:, 0]) > 0.8


@pytest.mark.parametrize("p", [12, 40, 100])
def test_a_linear_effect_gets_no_direction(p):
    X, y, _, truth = cohort(p, lambda Z: Z[:, 0])
    assert fit(X, y, truth)[0].directions().shape == (p, 0)


def test_squares_of_single_predictors_are_left_to_simple_terms():
    train = ib.simulate("s4", 1000, 50, seed=3)
    model = ICODENPlus().fit(train.X, train.y)
    assert model.directions().empty
    assert {"x2 * x2", "x3 * x4"} <= set(model.summary()["term"])


def test_the_gradient_in_the_loadings_matches_finite_differences():
    X, y, loadings, _ = cohort(4, lambda Z: Z[:, 0])
    X, y = (X[:50] - X[:50].mean(axis=0)), y[:50]
    start = weibull_terms(len(y)) + bends(curves.LINK)
    posterior = Posterior(X, PlusLikelihood(y, curves.learn_axes(y)), start)
    posterior.slopes = posterior.likelihood.slopes(posterior.heads())
    posterior.X[:, 4] = X @ loadings[:, 0]
    terms = [Loadings(curves.LEVEL, "loadings", X, column=4, inputs=np.arange(4))]
    terms[0].coef = loadings[:, 0]
    for head, power in ((curves.LEVEL, 2), (curves.CEILING, 1), (curves.SHAPE, 1)):
        feature, columns = learn_feature(posterior.X, [straight(4)] * power)
        terms.append(Term(head, "any", columns, feature=feature))
        terms[-1].coef = np.array([0.3])
    posterior.set_terms(posterior.terms + terms)
    design, coef = posterior.design, posterior.design.coef
    gradient, curvature = design.derivatives(posterior.likelihood.slopes(design.heads(coef)))

    def loss(coef):
        return posterior.likelihood.row_losses(design.heads(coef)).sum() + design.penalty(coef)

    differences = [(loss(coef + h) - loss(coef - h)) / 2e-5 for h in 1e-5 * np.eye(len(coef))]
    assert gradient == pytest.approx(differences, abs=1e-4)
    assert curvature == pytest.approx(curvature.T)
