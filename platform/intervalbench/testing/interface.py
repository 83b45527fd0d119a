"""Checks that a model can be fitted, queried and copied in every way that a study needs.

Each check's docstring is the rule, and is printed when the rule is broken.
"""

import inspect
import pickle

import numpy as np

from intervalbench.data.outcomes import has_event, intervals
from intervalbench.errors import UnsupportedDataError
from intervalbench.metrics.evaluation import evaluate
from intervalbench.metrics.held_out import ROUNDING
from intervalbench.models.spaces import sample
from intervalbench.testing.case import (
    ROWS,
    TIMES,
    ModelCase,
    require,
    require_close,
    require_curves,
)


def _clones(case: ModelCase) -> None:
    """get_params, set_params and sklearn.base.clone must work."""
    model = case.unfitted()
    require(model.set_params(**model.get_params()) is model, "set_params didn't return self.")


def _fits(case: ModelCase) -> None:
    """fit(X, y) must return self, and leave X, y and the parameters as they were."""
    model, X, y = case.unfitted(), case.X.copy(), case.y.copy()
    before = repr(model.get_params())
    require(model.fit(X, y) is model, "It returned something else.")
    require(X.equals(case.X) and np.array_equal(y, case.y), "It changed the data.")
    require(repr(model.get_params()) == before, "It changed the parameters.")
    case.fitted = model


def _gives_curves(case: ModelCase) -> None:
    """predict_survival(X, times) must give an (n, k) array of curves that fall from 1."""
    require_curves(case.curves)


def _takes_times_by_row(case: ModelCase) -> None:
    """times may have shape (n, k), and be in any order."""
    order = np.random.default_rng(0).random(case.curves.shape).argsort(axis=1)
    expected = np.take_along_axis(case.curves, order, axis=1)
    require_close(case.predict(case.fitted, TIMES[order]), expected)
    require_close(case.predict(case.fitted, TIMES[[4, 1, 4]]), case.curves[:, [4, 1, 4]])


def _keeps_rows_apart(case: ModelCase) -> None:
    """A row's curve mustn't depend on which other rows are predicted with it."""
    for rows in ([7], [30, 2, 11]):
        require_close(case.predict(case.fitted, TIMES, rows), case.curves[rows])


def _is_reproducible(case: ModelCase) -> None:
    """The same data and random_state must give the same curves, whatever was fitted before."""
    slower = intervals(3 * case.y["left"], 3 * case.y["right"])
    model = case.fit(slower)
    require(case.predict(model).mean() > case.curves.mean(), "Later events didn't raise them.")
    require_close(case.predict(case.fit(case.y, model)), case.curves, ROUNDING)


def _takes_exact_times(case: ModelCase) -> None:
    """Exact times must be taken, or declined with UnsupportedDataError."""
    exact = has_event(case.y) & (np.arange(ROWS) % 3 == 0)
    y = intervals(*(np.where(exact, case.time, case.y[end]) for end in ("left", "right")))
    try:
        require_curves(case.predict(case.fit(y)))
    except UnsupportedDataError:
        return


def _uses_entry_times(case: ModelCase) -> None:
    """Entry times must be used, or declined with takes_entry = False or UnsupportedDataError."""
    if not getattr(case.model, "takes_entry", True):
        return
    entry = 0.9 * case.y["left"] * (np.arange(ROWS) % 2)
    try:
        curves = case.predict(case.fit(intervals(case.y["left"], case.y["right"], entry)))
    except UnsupportedDataError:
        return
    require_curves(curves)
    require(np.abs(curves - case.curves).max() > ROUNDING, "They made no difference.")


def _takes_groups(case: ModelCase) -> None:
    """If fit has a groups parameter, it must take one label for each row."""
    if "groups" in inspect.signature(case.model.fit).parameters:
        people = np.array([f"person {row // 2}" for row in range(ROWS)], dtype=object)
        require_curves(case.predict(case.unfitted().fit(case.X, case.y, groups=people)))


def _is_scored(case: ModelCase) -> None:
    """intervalbench.evaluate must be able to score it."""
    scores = evaluate(case.fitted, case.X, case.y, metrics=["nll", "ibs"])
    require(np.isfinite(list(scores.values())).all(), f"The scores were {scores}.")


def _survives_pickling(case: ModelCase) -> None:
    """A fitted model must survive pickling, which is how it moves between processes."""
    require_close(case.predict(pickle.loads(pickle.dumps(case.fitted))), case.curves, ROUNDING)


def _searches_its_own_parameters(case: ModelCase) -> None:
    """If there is a search_space(), it must name only the model's parameters."""
    space = case.model.search_space() if hasattr(case.model, "search_space") else {}
    unknown = set(sample(space, 1, seed=0)[0]) - set(case.model.get_params())
    require(not unknown, f"It also names {sorted(unknown)}.")


ESSENTIAL = (_clones, _fits, _gives_curves)
"""The other checks are run only if these pass."""
FURTHER = (
    _takes_times_by_row,
    _keeps_rows_apart,
    _is_reproducible,
    _takes_exact_times,
    _uses_entry_times,
    _takes_groups,
    _is_scored,
    _survives_pickling,
    _searches_its_own_parameters,
)
