"""Checks on awkward data, on which a fit can fail silently.

Each check compares a model with its own fit to plain data, so a simple model is not required to be
an accurate one. A model that declines the data, or sets ``converged_ = False``, has not failed
silently, and passes. Outcomes come from `intervals`, as they do in a study, so a model is never
given times that a study would not give it.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import bracket, has_event, intervals
from intervalbench.data.rounding import NARROW
from intervalbench.data.simulations import observe_at_visits
from intervalbench.errors import UnsupportedDataError
from intervalbench.metrics.evaluation import evaluate
from intervalbench.metrics.held_out import ROUNDING
from intervalbench.testing.case import (
    ROWS,
    TIMES,
    ContractViolation,
    ModelCase,
    require,
    require_curves,
)

FOLLOWED = slice(1, 5)
"""The positions in TIMES that the cohort's visits cover."""
SLIGHTLY = 0.03
CLEARLY = 0.08
"""SLIGHTLY and CLEARLY are root mean square differences in survival. For scale, ignoring the
predictors altogether adds about 0.13."""
LATER_ORIGIN = 65.0
HUGE_OFFSET = 1e9
NOISE_SHAPE = (40, 2000)
NEW_ROWS = 400
LARGEST_NLL_FROM_NOISE = 0.5
RANKS_WELL = 0.7
RANKS_AT_ALL = 0.3


class _NotConverged(Exception):
    """The model itself said that this fit can't be trusted."""


def _unless_flagged(check: Callable[[ModelCase], None]) -> Callable[[ModelCase], None]:
    """Let a check pass if the model declines the data or flags its fit. Warnings are hidden."""

    @wraps(check)
    def lenient(case: ModelCase) -> None:
        with warnings.catch_warnings(), suppress(UnsupportedDataError, _NotConverged):
            warnings.simplefilter("ignore")
            check(case)

    return lenient


def _fit(case: ModelCase, X: pd.DataFrame, y: Outcomes) -> Any:
    model = case.unfitted()
    model.fit(X.copy(), y.copy())
    if not getattr(model, "converged_", True):
        raise _NotConverged
    return model


def _curves(model: Any, X: pd.DataFrame, origin: float = 0.0) -> Floats:
    """The model's curves over the visits, once they are known to be valid at all of TIMES."""
    curves = np.asarray(model.predict_survival(X, TIMES + origin * (TIMES > 0)), dtype=float)
    require_curves(curves, len(X))
    return curves[:, FOLLOWED]


def _distance(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.mean((first - second) ** 2)))


def _extra_error(case: ModelCase, curves: Floats) -> float:
    """How much further from the truth these curves are than those from the plain cohort."""
    truth = case.true_curves(TIMES[FOLLOWED])
    return _distance(curves, truth) - _distance(case.curves[:, FOLLOWED], truth)


def _require_as_good(case: ModelCase, curves: Floats, allowed: float) -> None:
    extra = _extra_error(case, curves)
    require(extra <= allowed, f"The curves' error grew by {extra:.2f}.")


def _has_fixed_shape(first: Floats, second: Floats) -> bool:
    """Whether two fits' cumulative hazards are proportional, as any two exponentials' are."""
    with np.errstate(all="ignore"):
        ratios = np.log(np.log(first) / np.log(second))
        return bool(np.ptp(ratios, axis=1).max() < 1e-4)


def _follows_a_later_origin(case: ModelCase) -> None:
    """Adding 65 to every time, as ages do, must leave the curves about as good."""
    y = intervals(case.y["left"] + LATER_ORIGIN, case.y["right"] + LATER_ORIGIN)
    model = _fit(case, case.X, y)
    curves = _curves(model, case.X, LATER_ORIGIN)
    # A model with no shape to learn, such as a constant hazard, can't be asked to learn this one.
    if not _has_fixed_shape(case.predict(model)[:, FOLLOWED], case.curves[:, FOLLOWED]):
        _require_as_good(case, curves, CLEARLY)


def _handles_a_duplicate_column(case: ModelCase) -> None:
    """A copy of a column must do no harm, nor take half of an unpenalised coefficient."""
    X = case.X.assign(twin=case.X["a"])
    model = _fit(case, X, case.y)
    curves = _curves(model, X)
    _require_as_good(case, curves, CLEARLY)
    # A penalised model shares the effect on purpose. It can be told apart because the copy changes
    # its curves.
    plain, coef = (np.ravel(getattr(each, "coef_", [])) for each in (case.fitted, model))
    by_column = len(plain) == case.X.shape[1] and len(coef) == X.shape[1]
    if by_column and _distance(curves, case.curves[:, FOLLOWED]) < ROUNDING:
        original, twin = np.nan_to_num(coef[[0, -1]])
        require(original * twin == 0, f"The two got {original:.3g} and {twin:.3g}.")


def _ignores_rounding(case: ModelCase) -> None:
    """Times that differ only by rounding, as 0.3 and 0.1 + 0.2 do, must give the same curves."""
    ends = np.array(bracket(case.time, np.tile([0.3, 0.6, 0.9, 1.3], (ROWS, 1))))
    errors = np.random.default_rng(0).uniform(1e-15, 3e-15, ends.shape)
    below, above = (
        _curves(_fit(case, case.X, intervals(*(ends * (1 + sign * errors)))), case.X)
        for sign in (-1, 1)
    )
    gap = _distance(below, above)
    require(gap <= SLIGHTLY, f"They differ by {gap:.2f}.")


def _takes_narrow_intervals(case: ModelCase) -> None:
    """Very narrow intervals must give about the same curves as narrow ones."""
    event = has_event(case.y)

    def curves_at(width: float) -> Floats:
        left = np.where(event, case.time * (1 - width), case.y["left"])
        y = intervals(left, np.where(event, case.time, np.inf))
        return _curves(_fit(case, case.X, y), case.X)

    expected = curves_at(1e-3)
    # The first width is about the narrowest that stays an interval. `intervals` turns the second
    # into an exact time.
    for width in (2 * NARROW, 1e-10):
        where = f"At a width of {width:g}" + ", which makes them exact times," * (width < NARROW)
        try:
            gap = _distance(curves_at(width), expected)
        except _NotConverged:
            # The same maximum exists at every width, so reporting no convergence is a fault.
            raise ContractViolation(f"{where} the fit didn't converge.") from None
        require(gap <= SLIGHTLY, f"{where} they differ by {gap:.2f}.")


def _withstands_noise(case: ModelCase) -> None:
    """Far more noise columns than rows must predict about as well as two noise columns."""
    rng, (n, p) = np.random.default_rng(0), NOISE_SHAPE
    names = [*case.X.columns, *(f"noise {j}" for j in range(case.X.shape[1], p))]
    wide = pd.DataFrame(rng.normal(size=(n + NEW_ROWS, p)), columns=names)
    wide["b"] = (wide["b"] > 0) * 1.0
    # Frequent visits give a model more to memorise, and make overconfident curves cost more.
    y = observe_at_visits(rng.weibull(2, len(wide)), np.full(len(wide), 25), 0.1, rng)
    many, few = (
        evaluate(_fit(case, X[:n], y[:n]), X[n:], y[n:], metrics=["nll"])["nll"]
        for X in (wide, wide[case.X.columns])
    )
    require(many <= few + LARGEST_NLL_FROM_NOISE, f"Held-out nll was {many:.2f}, not {few:.2f}.")


def _ignores_an_offset(case: ModelCase) -> None:
    """Adding 1e9 to a predictor, as a timestamp does, must leave the curves as good."""
    X = case.X.assign(a=case.X["a"] + HUGE_OFFSET)
    _require_as_good(case, _curves(_fit(case, X, case.y), X), SLIGHTLY)


def _agreement(case: ModelCase, curves: Floats) -> float:
    """The rank correlation of the rows' mean survival with the truth, or 0 if all are alike."""
    survival = curves.mean(axis=1)
    return float(spearmanr(survival, case.typical_time)[0]) if np.ptp(survival) > ROUNDING else 0.0


def _learns_from_one_visit(case: ModelCase) -> None:
    """If everyone has the same single visit, a model that ranks people must still rank them."""
    usual = _agreement(case, case.curves[:, FOLLOWED])
    for visit in (0.5, 1.2):
        y = intervals(*bracket(case.time, np.full((ROWS, 1), visit)))
        found = _agreement(case, _curves(_fit(case, case.X, y), case.X))
        require(
            usual < RANKS_WELL or found >= RANKS_AT_ALL,
            f"Its rank correlation with the truth fell from {usual:.2f} to {found:.2f}.",
        )


AWKWARD = tuple(
    _unless_flagged(check)
    for check in (
        _follows_a_later_origin,
        _handles_a_duplicate_column,
        _ignores_rounding,
        _takes_narrow_intervals,
        _withstands_noise,
        _ignores_an_offset,
        _learns_from_one_visit,
    )
)
