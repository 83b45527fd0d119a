"""Forward selection of measures by Cox-I log-likelihood, under expected signs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.encoding import as_frame, encode, learn_encoding
from intervalbench.data.outcomes import as_outcomes, has_follow_up, require_events
from intervalbench.errors import InputError, unknown
from intervalbench.models.npmle.columns import informative_columns, standardise
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.support import Support, find_support

Signs: TypeAlias = Mapping[str, int | str]

SIGNS: dict[int | str, int] = {1: 1, "+": 1, "positive": 1, -1: -1, "-": -1, "negative": -1}
# Too slight to move a fit that exists. It gives one to a measure with a level free of events.
SLIGHT_RIDGE = Penalty(l2=1e-4)
TOLERANCE = 1e-3


class Selection(NamedTuple):
    ranking: pd.DataFrame
    """Every measure alone, best first: log_likelihood, coef, why it was demoted, and in_pool."""
    steps: pd.DataFrame
    """By k: the measure that was added, the model's log_likelihood, and its gain."""

    @property
    def measures(self) -> list[str]:
        return list(self.steps["measure"])


@dataclass(frozen=True, eq=False)
class _Fit:
    columns: Integers
    estimate: Estimate

    @property
    def merit(self) -> float:
        """Each column costs 1, as in AIC, so that many levels are no advantage in themselves."""
        return self.estimate.log_likelihood - len(self.columns)


@dataclass(frozen=True, eq=False)
class _Search:
    support: Support
    Z: Floats
    """Standardised, with a row for each encoded column."""
    columns: dict[str, Integers]
    sign: Floats

    def extended(self, fit: _Fit, measure: str) -> _Fit:
        """``fit`` with a measure added, or ``fit`` itself if the measure tells nothing new."""
        columns = np.append(fit.columns, self.columns[measure])
        columns = columns[informative_columns(self.Z[columns].T)]
        added = len(columns) - len(fit.columns)
        if added <= 0:
            return fit
        start = replace(fit.estimate, coef=np.append(fit.estimate.coef, np.zeros(added)))
        X = np.ascontiguousarray(self.Z[columns].T)
        return _Fit(columns, maximise(self.support, X, SLIGHT_RIDGE, start, TOLERANCE))

    def has_expected_signs(self, fit: _Fit) -> bool:
        return bool((self.sign[fit.columns] * fit.estimate.coef >= 0).all())

    def best_extension(self, fit: _Fit, measures: Iterable[str]) -> tuple[str, _Fit] | None:
        tried = ((name, self.extended(fit, name)) for name in measures)
        allowed = [(m, new) for m, new in tried if new is not fit and self.has_expected_signs(new)]
        return max(allowed, key=lambda pair: round(pair[1].merit, 6), default=None)


def forward_selection(
    X: Predictors,
    y: Outcomes,
    k: int = 18,
    pool: int = 30,
    signs: Signs | None = None,
    demote: Iterable[str] = (),
) -> Selection:
    """Rank the measures alone, keep the best ``pool``, and add up to ``k`` of them one by one.

    A measure is a column of X; a categorical one enters whole. Selection ends early if no
    measure can be added without a coefficient taking the wrong sign.

    Parameters
    ----------
    signs
        The expected sign of a measure's log hazard ratio: 1 or "+" if higher values bring the
        event sooner, -1 or "-" if later. A categorical measure's levels compare with its first.
    demote
        Measures to rank last, along with those that have the wrong sign alone. They are added
        only when no other can be.
    """
    for name, value in {"k": k, "pool": pool}.items():
        if not (isinstance(value, Integral) and value >= 1):
            raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    listed = [demote] if isinstance(demote, str) else list(demote)
    search, scale = _prepare(X, y, signs or {}, listed)
    fit = _Fit(np.empty(0, dtype=int), maximise(search.support, search.Z[:0].T))
    ranking = _rank(search, fit, scale, listed)
    ranking["in_pool"] = (np.arange(len(ranking)) < pool) & (ranking["demoted"] != "constant")

    waiting = dict(ranking.loc[ranking["in_pool"], "demoted"])
    steps: list[tuple[str, float, float]] = []
    while len(steps) < k:
        best = search.best_extension(fit, (m for m, demoted in waiting.items() if not demoted))
        best = best or search.best_extension(fit, (m for m, demoted in waiting.items() if demoted))
        if best is None:
            break
        before, (measure, fit) = fit.estimate.log_likelihood, best
        steps.append((measure, fit.estimate.log_likelihood, fit.estimate.log_likelihood - before))
        del waiting[measure]
    if not steps:
        raise InputError("No measure can be selected: each is constant or has the wrong sign.")
    index = pd.RangeIndex(1, len(steps) + 1, name="k")
    return Selection(ranking, pd.DataFrame(steps, index, ["measure", "log_likelihood", "gain"]))


def _prepare(X: Predictors, y: Outcomes, signs: Signs, listed: list[str]) -> tuple[_Search, Floats]:
    frame, y = as_frame(X), as_outcomes(y)
    if len(frame) != len(y):
        raise InputError(f"X has {len(frame)} rows, but y has {len(y)}.")
    if frame.columns.empty:
        raise InputError("There are no measures to select from.")
    require_events(y)
    for name in [*signs, *listed]:
        if name not in frame.columns:
            raise unknown("measure", name, frame.columns)
    rows = has_follow_up(y)
    encoding = learn_encoding(frame[rows])
    Z, _, scale = standardise(encode(frame[rows], encoding))
    levels = encoding["levels"]
    widths = [len(levels[name][1:]) if name in levels else 1 for name in frame.columns]
    blocks = np.split(np.arange(len(scale)), np.cumsum(widths)[:-1])
    columns, sign = dict(zip(frame.columns, blocks, strict=True)), np.zeros(len(scale))
    for name, expected in signs.items():
        if expected not in list(SIGNS):
            raise InputError(f"The sign of '{name}' must be 1, -1, '+' or '-', not {expected!r}.")
        sign[columns[name]] = SIGNS[expected]
    return _Search(find_support(y[rows]), Z.T.copy(), columns, sign), scale


def _rank(search: _Search, null: _Fit, scale: Floats, listed: list[str]) -> pd.DataFrame:
    rows = []
    for name in search.columns:
        fit = search.extended(null, name)
        reasons = {
            "constant": fit is null,
            "wrong sign": not search.has_expected_signs(fit),
            "listed": name in listed,
        }
        demoted = next((reason for reason, holds in reasons.items() if holds), "")
        coef = (fit.estimate.coef / scale[fit.columns]).item() if len(fit.columns) == 1 else np.nan
        order = (*reasons.values(), -round(fit.merit, 6))
        rows.append((order, (name, fit.estimate.log_likelihood, coef, demoted)))
    ranked = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    table = pd.DataFrame(ranked, columns=["measure", "log_likelihood", "coef", "demoted"])
    return table.set_index("measure")
