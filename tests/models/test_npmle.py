import numpy as np
import pytest
from hypothesis import given

from intervalbench.models.npmle import curvature, information
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.support import find_support, merge_equal_rows
from npmle_support import SHAPES, direct_maximum, draw, small_outcomes


def pooled(support):
    return maximise(support, np.empty((len(support.left), 0)))


@given(small_outcomes() | small_outcomes(entry=True))
def test_innermost_intervals_lose_nothing_against_jumps_anywhere(y):
    support = find_support(y)
    fit = pooled(support)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(
        direct_maximum(np.empty((len(y), 0)), y)[1], abs=1e-4
    )
    assert pooled(merge_equal_rows(support)).log_likelihood == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize("shape", SHAPES)
def test_direct_optimisation_finds_the_same_maximum(shape):
    cohort = draw(shape, 300 if shape == "95% censored" else 60, seed=2)
    X = cohort.X.to_numpy()[:, :2]
    fit = maximise(find_support(cohort.y), X)
    coef, log_likelihood = direct_maximum(X, cohort.y)
    assert fit.converged
    assert fit.log_likelihood >= log_likelihood - 1e-7
    assert fit.coef == pytest.approx(coef, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_conjugate_gradients_agree_with_cholesky(shape, monkeypatch):
    cohort = draw(shape, 400)
    support, X = find_support(cohort.y), cohort.X.to_numpy()
    penalty = Penalty(l2=1.0, l1=np.full(5, 3.0))
    fits = []
    for system in (curvature.DenseSystem, curvature.SparseSystem):
        monkeypatch.setattr("intervalbench.models.npmle.newton.make_system", system)
        fits.append(maximise(support, X, penalty))
    assert fits[0].converged and fits[1].converged
    assert fits[1].coef == pytest.approx(fits[0].coef, abs=1e-5)


def test_a_weight_counts_as_copies_of_the_row():
    cohort = draw("delayed entry", 150)
    X, copies = cohort.X.to_numpy(), np.random.default_rng(0).integers(1, 4, 150)
    weighted = maximise(find_support(cohort.y, copies.astype(float)), X)
    repeated = maximise(find_support(cohort.y.repeat(copies)), X.repeat(copies, axis=0))
    assert weighted.log_likelihood == pytest.approx(repeated.log_likelihood)
    assert weighted.coef == pytest.approx(repeated.coef, abs=1e-6)


def test_a_warm_start_ends_where_a_cold_one_does():
    cohort = draw("irregular visits", 300)
    support, X = find_support(cohort.y), cohort.X.to_numpy()
    warm = maximise(support, X, start=maximise(support, X, Penalty(l2=500.0)))
    assert warm.coef == pytest.approx(maximise(support, X).coef, abs=1e-6)


def test_a_coarse_baseline_gives_the_same_standard_errors(monkeypatch):
    cohort = draw("80% exact", 550)
    support, X = find_support(cohort.y), cohort.X.to_numpy()
    fit = maximise(support, X)

    def standard_errors():
        weighed = information.Profile(support, X, fit).weigh(X)
        return np.sqrt(np.linalg.inv(X.T @ weighed).diagonal())

    exact = standard_errors()
    monkeypatch.setattr(information, "MOST_DENSE_STEPS", 60)
    assert standard_errors() == pytest.approx(exact, rel=5e-3)
