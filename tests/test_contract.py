import numpy as np
import pytest

from intervalbench.errors import UnsupportedDataError
from intervalbench.models.registry import BUILT_IN, make_model
from intervalbench.testing import check_model


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_model_keeps_the_contract(name):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    model = make_model(name)
    quick = {"max_epochs": 3, "n_estimators": 10}
    check_model(model.set_params(**{k: v for k, v in quick.items() if k in model.get_params()}))


class Exponential:
    """Someone's own model, which inherits from nothing."""

    def __init__(self, prior=1.0):
        self.prior = prior

    def get_params(self, deep=True):
        return {"prior": self.prior}

    def set_params(self, **params):
        vars(self).update(params)
        return self

    def fit(self, X, y):
        event = np.isfinite(y["right"])
        end = np.where(event, (y["left"] + y["right"]) / 2, y["left"])
        self.rate_ = (event.sum() + self.prior) / (end - y["entry"]).sum()
        return self

    def predict_survival(self, X, times):
        return np.exp(-self.rate_ * np.asarray(times)) * np.ones((len(X), 1))


class IgnoresEntry(Exponential):
    def fit(self, X, y):
        y = y.copy()
        y["entry"] = 0
        return super().fit(X, y)


class DeclinesByFlag(IgnoresEntry):
    takes_entry = False


class DeclinesByError(Exponential):
    def fit(self, X, y):
        if y["entry"].any() or (y["left"] == y["right"]).any():
            raise UnsupportedDataError("Only plain intervals.")
        return super().fit(X, y)


class Rises(Exponential):
    def predict_survival(self, X, times):
        return 1 - super().predict_survival(X, times)


class Transposed(Exponential):
    def predict_survival(self, X, times):
        return super().predict_survival(X, times).T


class SortsTimes(Exponential):
    def predict_survival(self, X, times):
        return super().predict_survival(X, np.sort(times))


class ScalesByBatch(Exponential):
    def predict_survival(self, X, times):
        return super().predict_survival(X, times) ** np.exp(X[["a"]] - X["a"].mean()).to_numpy()


class Unseeded(Exponential):
    def fit(self, X, y):
        super().fit(X, y).rate_ *= next(self.drift)
        return self

    drift = iter(np.linspace(1, 1.1, 100))


class EditsData(Exponential):
    def fit(self, X, y):
        y["left"] /= 2
        return super().fit(X, y)


class ChangesItsParameter(Exponential):
    def __init__(self, prior=1.0):
        self.prior = prior + 1


@pytest.mark.parametrize("model", [Exponential, Exponential(2.0), DeclinesByFlag, DeclinesByError])
def test_an_outside_model_passes(model):
    assert check_model(model) is None


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (IgnoresEntry, "Entry times must be used"),
        (Rises, "rise with time"),
        (Transposed, "The shape was"),
        (SortsTimes, "in any order"),
        (ScalesByBatch, "which other rows"),
        (Unseeded, "same data and random_state"),
        (EditsData, "It changed the data"),
        (ChangesItsParameter, "clone must work"),
    ],
)
def test_each_fault_is_named_alone(model, fault):
    with pytest.raises(AssertionError, match=fault) as caught:
        check_model(model)
    assert str(caught.value).count("\n- ") == 1
