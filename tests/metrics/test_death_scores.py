import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import intervalbench as ib
from death_cases import ConstantHazards, every_kind_of_row
from intervalbench.data.outcomes import without_death
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.evaluation import score_rows
from intervalbench.metrics.illness_death import likelihood_slopes, log_likelihoods, row_paths
from intervalbench.models import IllnessDeath, NoPredictors, WeibullAFT

Y = every_kind_of_row()
X = np.zeros((len(Y), 1))


def test_each_kind_of_row_scores_its_closed_form():
    model = ConstantHazards()
    found = score_rows(model, X, Y).values
    assert list(found) == ["death_nll"]
    assert found["death_nll"] == pytest.approx(-model.log_likelihoods(Y), abs=1e-9)


def test_torch_gives_the_same_likelihood_and_its_gradient_is_the_slopes():
    import torch

    times, log_weights, died = row_paths(Y)
    values = np.random.default_rng(0).normal(size=(2, 3, *times.shape))
    found, shares = log_likelihoods(np, *values, log_weights, died)
    inputs = torch.tensor(values, requires_grad=True)
    same, _ = log_likelihoods(torch, *inputs, torch.tensor(log_weights), torch.tensor(died))
    same.sum().backward()
    assert same.detach().numpy() == pytest.approx(found)
    assert inputs.grad.numpy() == pytest.approx(np.array(likelihood_slopes(np, shares, died)))


@pytest.mark.parametrize(("shape", "scale"), [(0.5, 2.0), (11.0, 90.0), (400.0, 2005.0)])
def test_the_nodes_integrate_an_interval_that_starts_at_zero(shape, scale):
    right = scale * np.array([0.1, 0.5, 1.5]) ** (1 / shape)
    times, log_weights, _ = row_paths(ib.intervals([0] * 3, right, None, right, [0] * 3))
    cumulative = (times[:, 1:-1] / scale) ** shape
    density = shape * cumulative / times[:, 1:-1] * np.exp(-cumulative)
    found = (np.exp(log_weights[:, :-1]) * density).sum(axis=1)
    assert found == pytest.approx(1 - np.exp(-((right / scale) ** shape)), rel=0.01)


def test_an_impossible_row_costs_the_same_in_any_unit():
    def cost(unit):
        y = ib.intervals([unit], [np.inf], None, [2 * unit], [1])
        return ib.evaluate(ConstantHazards(0.1, 0, 0), X[:1], y)["death_nll"] - np.log(2 * unit)

    assert [cost(1), cost(365)] == pytest.approx([-np.log(1e-6)] * 2)


def test_a_cumulative_hazard_that_falls_is_refused():
    with pytest.raises(InputError, match="falls"):
        ib.evaluate(ConstantHazards(death=-0.2), X, Y)


def test_the_two_likelihoods_never_mix():
    cohort = ib.simulate("death-linear", n=200, p=6)
    X, y, censored = cohort.X, cohort.y, without_death(cohort.y)
    with_death, two_state = NoPredictors().fit(X, y), NoPredictors().fit(X, censored)
    assert "death_nll" not in ib.evaluate(two_state, X, censored)
    with pytest.raises(InputError, match="Use death_nll"):
        ib.evaluate(with_death, X, y, metrics=["nll"])
    with pytest.raises(InputError, match="Use nll"):
        ib.evaluate(two_state, X, censored, metrics=["death_nll"])
    with pytest.raises(InputError, match="needs end and died"):
        ib.evaluate(with_death, X, censored)
    with pytest.raises(UnsupportedDataError, match="can't allow for death"):
        ib.evaluate(two_state, X, y)


def test_the_truth_scores_best_and_censoring_deaths_scores_worst():
    train, test = (ib.simulate("death-linear", n=1200, p=6, seed=seed) for seed in (0, 1))

    class Truth:
        def predict_transition_hazards(self, X, times):
            return test.truth.transition_hazards(times)

    models = [
        Truth(),
        make_pipeline(StandardScaler(), IllnessDeath()).fit(train.X, train.y),
        NoPredictors().fit(train.X, train.y),
    ]
    true, fitted, yardstick = (ib.evaluate(each, test.X, test.y, test) for each in models)
    assert true["death_nll"] < fitted["death_nll"] < yardstick["death_nll"]
    assert true["risk_mse"] < 1e-9
    censoring = WeibullAFT().fit(train.X, without_death(train.y))
    biased = ib.evaluate(censoring, test.X, test.y, test, metrics=["risk_mse"])
    assert 5 * fitted["risk_mse"] < min(yardstick["risk_mse"], biased["risk_mse"])


def test_rows_without_follow_up_are_left_out():
    blank = ib.intervals([1.0], [np.inf], [1.0], [1.0], [0])
    longer = np.concatenate([blank, Y])
    model = ConstantHazards()
    assert ib.evaluate(model, np.zeros((len(longer), 1)), longer) == ib.evaluate(model, X, Y)
