"""The contract that a model keeps with a study, as a test that anyone's class can be put to."""

import inspect
import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event, intervals
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import UnsupportedDataError
from intervalbench.metrics.evaluation import evaluate
from intervalbench.metrics.held_out import ROUNDING
from intervalbench.models.registry import make_model
from intervalbench.models.spaces import sample

ROWS = 150
TIMES = np.array([0.0, 0.2, 0.5, 0.8, 1.2, 2.0, 30.0])
TOLERANCE = 2e-3
"""How far two ways of asking may differ. An adaptive solver's steps depend on what it is asked."""


def check_model(model: Any) -> None:
    """Raise an AssertionError that lists every way in which ``model`` breaks the contract.

    ``model`` is an unfitted estimator, its class, or a name such as ``"mylab.models:MyModel"``. It
    need not inherit from anything. It is fitted about eight times, to 150 synthetic rows.
    """
    if isinstance(model, str):
        model = make_model(model)
    case = _Case(model() if isinstance(model, type) else model)
    faults = []
    for check in (*_ESSENTIAL, *_FURTHER):
        try:
            check(case)
        except Exception as error:
            detail = error if isinstance(error, _Broken) else f"{type(error).__name__}: {error}"
            faults.append(f"- {check.__doc__} {detail}")
            if check in _ESSENTIAL:
                raise AssertionError(_report(case, faults)) from error
    if faults:
        raise AssertionError(_report(case, faults))


class _Broken(Exception):
    pass


class _Case:
    """The model under test, and a cohort with left-, interval- and right-censored rows."""

    def __init__(self, model: Any) -> None:
        rng = np.random.default_rng(0)
        self.model = model
        self.X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.integers(2, size=ROWS) * 1.0})
        self.time = rng.weibull(2, ROWS) * np.exp(-0.4 * self.X.sum(axis=1).to_numpy())
        self.y = observe_at_visits(self.time, np.full(ROWS, 5), 0.25, rng)

    def fresh(self) -> Any:
        copy = clone(self.model)
        return copy.set_params(random_state=0) if "random_state" in copy.get_params() else copy

    def fit(self, y: Outcomes, model: Any = None) -> Any:
        model = self.fresh() if model is None else model
        model.fit(self.X.copy(), y.copy())
        return model

    def predict(self, model: Any, times: Floats = TIMES, rows: Any = slice(None)) -> Floats:
        return np.asarray(model.predict_survival(self.X.iloc[rows], times), dtype=float)

    @cached_property
    def fitted(self) -> Any:
        return self.fit(self.y)

    @cached_property
    def curves(self) -> Floats:
        return self.predict(self.fitted)


def _report(case: _Case, faults: list[str]) -> str:
    return "\n".join([f"{type(case.model).__name__} breaks the model contract:", *faults])


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise _Broken(otherwise)


def _require_close(first: Floats, second: Floats, tolerance: float = TOLERANCE) -> None:
    _require(first.shape == second.shape, f"The shape was {first.shape}, not {second.shape}.")
    gap = np.abs(first - second).max()
    _require(gap <= tolerance, f"The curves differ by {gap:.3g}.")


def _require_curves(values: Floats) -> None:
    shape = (ROWS, len(TIMES))
    _require(values.shape == shape, f"The shape was {values.shape}, not {shape}.")
    _require(np.isfinite(values).all(), "Some values are NaN or infinite.")
    _require(np.abs(values - 0.5).max() <= 0.5 + ROUNDING, "Some values are outside [0, 1].")
    _require(np.diff(values).max() <= ROUNDING, "Some curves rise with time.")
    _require(values[:, 0].min() >= 1 - TOLERANCE, "S(0) is not 1.")


def _clones(case: _Case) -> None:
    """get_params, set_params and sklearn.base.clone must work."""
    model = case.fresh()
    _require(model.set_params(**model.get_params()) is model, "set_params didn't return self.")


def _fits(case: _Case) -> None:
    """fit(X, y) must return self, and leave X, y and the parameters as they were."""
    model, X, y = case.fresh(), case.X.copy(), case.y.copy()
    before = repr(model.get_params())
    _require(model.fit(X, y) is model, "It returned something else.")
    _require(X.equals(case.X) and np.array_equal(y, case.y), "It changed the data.")
    _require(repr(model.get_params()) == before, "It changed the parameters.")
    case.fitted = model


def _gives_curves(case: _Case) -> None:
    """predict_survival(X, times) must give an (n, k) array of curves that fall from 1."""
    _require_curves(case.curves)


def _takes_times_by_row(case: _Case) -> None:
    """times may have shape (n, k), and be in any order."""
    order = np.random.default_rng(0).random(case.curves.shape).argsort(axis=1)
    expected = np.take_along_axis(case.curves, order, axis=1)
    _require_close(case.predict(case.fitted, TIMES[order]), expected)
    _require_close(case.predict(case.fitted, TIMES[[4, 1, 4]]), case.curves[:, [4, 1, 4]])


def _keeps_rows_apart(case: _Case) -> None:
    """A row's curve mustn't depend on which other rows are predicted with it."""
    for rows in ([7], [30, 2, 11]):
        _require_close(case.predict(case.fitted, TIMES, rows), case.curves[rows])


def _repeats(case: _Case) -> None:
    """The same data and random_state must give the same curves, whatever was fitted before."""
    slower = intervals(3 * case.y["left"], 3 * case.y["right"])
    model = case.fit(slower)
    _require(case.predict(model).mean() > case.curves.mean(), "Later events didn't raise them.")
    _require_close(case.predict(case.fit(case.y, model)), case.curves, ROUNDING)


def _takes_exact_times(case: _Case) -> None:
    """Exact times must be taken, or declined with UnsupportedDataError."""
    exact = has_event(case.y) & (np.arange(ROWS) % 3 == 0)
    y = intervals(*(np.where(exact, case.time, case.y[end]) for end in ("left", "right")))
    try:
        _require_curves(case.predict(case.fit(y)))
    except UnsupportedDataError:
        return


def _heeds_entry(case: _Case) -> None:
    """Entry times must be used, or declined with takes_entry = False or UnsupportedDataError."""
    if not getattr(case.model, "takes_entry", True):
        return
    entry = 0.9 * case.y["left"] * (np.arange(ROWS) % 2)
    try:
        curves = case.predict(case.fit(intervals(case.y["left"], case.y["right"], entry)))
    except UnsupportedDataError:
        return
    _require_curves(curves)
    _require(np.abs(curves - case.curves).max() > ROUNDING, "They made no difference.")


def _takes_groups(case: _Case) -> None:
    """If fit has a groups parameter, it must take one label for each row."""
    if "groups" in inspect.signature(case.model.fit).parameters:
        people = np.array([f"person {row // 2}" for row in range(ROWS)], dtype=object)
        _require_curves(case.predict(case.fresh().fit(case.X, case.y, groups=people)))


def _is_scored(case: _Case) -> None:
    """intervalbench.evaluate must be able to score it."""
    scores = evaluate(case.fitted, case.X, case.y, metrics=["nll", "ibs"])
    _require(np.isfinite(list(scores.values())).all(), f"The scores were {scores}.")


def _travels(case: _Case) -> None:
    """A fitted model must survive pickling, which is how it moves between processes."""
    _require_close(case.predict(pickle.loads(pickle.dumps(case.fitted))), case.curves, ROUNDING)


def _searches_its_own_parameters(case: _Case) -> None:
    """If there is a search_space(), it must name only the model's parameters."""
    space = case.model.search_space() if hasattr(case.model, "search_space") else {}
    strangers = set(sample(space, 1, seed=0)[0]) - set(case.model.get_params())
    _require(not strangers, f"It names {sorted(strangers)}.")


_Check = Callable[[_Case], None]
_ESSENTIAL: tuple[_Check, ...] = (_clones, _fits, _gives_curves)
_FURTHER: tuple[_Check, ...] = (
    _takes_times_by_row,
    _keeps_rows_apart,
    _repeats,
    _takes_exact_times,
    _heeds_entry,
    _takes_groups,
    _is_scored,
    _travels,
    _searches_its_own_parameters,
)
