import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm, weibull_min

from intervalbench.errors import UnsupportedDataError
from intervalbench.models.npmle import ridge
from intervalbench.models.registry import BUILT_IN, make_model
from intervalbench.testing import check_model


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_model_keeps_the_contract(name):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    model = make_model(name)
    quick = {"max_epochs": 3, "n_estimators": 10, "members": ["cox-ridge", "no-predictors"]}
    quick |= {"n_folds": 2} if name == "stack" else {}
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


class Weibull(Exponential):
    """A parametric family, written in the usual way with no thought for awkward data."""

    def fit(self, X, y):
        def loss(theta):
            law = weibull_min(np.exp(theta[0]), scale=np.exp(theta[1]))
            inside = law.sf(y["left"]) - law.sf(y["right"])
            each = np.where(y["left"] == y["right"], law.pdf(y["left"]), inside)
            return (law.logsf(y["entry"]) - np.log(each.clip(1e-300))).sum()

        with np.errstate(all="ignore"):
            self.theta_ = minimize(loss, [0, np.log(y["left"].mean())]).x
        return self

    def predict_survival(self, X, times):
        shape, scale = np.exp(self.theta_)
        return weibull_min.sf(times, shape, scale=scale) * np.ones((len(X), 1))


class LogNormal(Exponential):
    """Least squares on log times, with each event in the middle of its interval."""

    takes_entry = False

    def fit(self, X, y):
        X, logs = self.matrix(X), np.log(self.times(y))
        self.converged_ = X.shape[1] < len(X)
        self.centre_, self.mean_, self.sd_ = X.mean(axis=0), logs.mean(), self.spread(logs)
        self.coef_ = np.zeros(X.shape[1])
        used = self.columns(X)
        self.coef_[used] = np.linalg.lstsq((X - self.centre_)[:, used], logs - self.mean_)[0]
        return self

    def predict_survival(self, X, times):
        location = self.mean_ + (self.matrix(X) - self.centre_) @ self.coef_
        with np.errstate(divide="ignore"):
            return norm.sf(np.log(times), location[:, None], self.sd_)

    def matrix(self, X):
        return X.to_numpy()

    def times(self, y):
        return np.where(np.isfinite(y["right"]), (y["left"] + y["right"]) / 2, y["left"])

    def spread(self, logs):
        return logs.std()

    def columns(self, X):
        return np.unique(X, axis=1, return_index=True)[1]


class FloorsItsSpread(LogNormal):
    def spread(self, logs):
        return max(logs.std(), 0.1)


class SplitsTwins(LogNormal):
    def columns(self, X):
        return slice(None)


class BinsTimes(LogNormal):
    def times(self, y):
        binned = y.copy()
        binned["right"] = np.ceil(y["right"] / 0.3) * 0.3
        return super().times(binned)


class LosesNarrowIntervals(LogNormal):
    def times(self, y):
        return np.where(y["right"] - y["left"] < 1e-4, 2 * y["left"], super().times(y))


class SeesNoMaximumInNarrowIntervals(LogNormal):
    def fit(self, X, y):
        super().fit(X, y).converged_ &= np.min(y["right"] - y["left"]) > 1e-5
        return self


class FitsNoiseInSilence(LogNormal):
    def fit(self, X, y):
        super().fit(X, y).converged_ = True
        fitted = self.mean_ + (self.matrix(X) - self.centre_) @ self.coef_
        self.sd_ = np.std(np.log(self.times(y)) - fitted) + 0.1 * self.sd_
        return self


class UsesSinglePrecision(LogNormal):
    def matrix(self, X):
        return X.to_numpy(np.float32).astype(float)


class NeedsTwoVisits(LogNormal):
    def fit(self, X, y):
        super().fit(X, y).coef_ *= len(np.unique(y["left"])) > 2
        return self


@pytest.mark.parametrize(
    "model", [Exponential, Exponential(2.0), DeclinesByFlag, DeclinesByError, Weibull, LogNormal]
)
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
        (FloorsItsSpread, "Adding 65 to every time"),
        (SplitsTwins, "A copy of a column"),
        (BinsTimes, "differ only by rounding"),
        (LosesNarrowIntervals, "At a width of 2e-05 they differ"),
        (SeesNoMaximumInNarrowIntervals, "the fit didn't converge"),
        (FitsNoiseInSilence, "more noise columns than rows"),
        (UsesSinglePrecision, "Adding 1e9 to a predictor"),
        (NeedsTwoVisits, "the same single visit"),
    ],
)
def test_each_fault_is_named_alone(model, fault):
    with pytest.raises(AssertionError, match=fault) as caught:
        check_model(model)
    assert str(caught.value).count("\n- ") == 1


def test_a_ridge_path_that_starts_too_low_is_caught(monkeypatch):
    # This counts the 40 rows of the noise cohort where its 2,000 columns should count.
    monkeypatch.setattr(ridge, "HEAVIEST", ridge.HEAVIEST * 40 / 2000)
    with pytest.raises(AssertionError, match="more noise columns than rows"):
        check_model("cox-ridge")
