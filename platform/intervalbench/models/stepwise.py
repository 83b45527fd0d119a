"""Forward selection of measures by Cox-I log-likelihood, under expected signs."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.data.outcomes import as_outcomes, has_follow_up, require_events
from intervalbench.errors import InputError, unknown
from intervalbench.models.npmle.growing import Fit, Measures
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.parameters import require_count
from intervalbench.models.threads import threads_for

Signs: TypeAlias = Mapping[str, int | str]

SIGNS: dict[int | str, int] = {1: 1, "+": 1, "positive": 1, -1: -1, "-": -1, "negative": -1}
# Too slight to move a fit that exists. It gives one to a measure with a level free of events.
SLIGHT_RIDGE = Penalty(l2=1e-4)


class Step(NamedTuple):
    measure: str
    log_likelihood: float
    gain: float


class Selection(NamedTuple):
    ranking: pd.DataFrame
    """Every measure alone, best first: log_likelihood, coef, why it was demoted, and in_pool."""
    steps: pd.DataFrame
    """By k: the measure that was added, the model's log_likelihood, and its gain."""

    @property
    def measures(self) -> list[str]:
        return list(self.steps["measure"])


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
    return ForwardPath(X, y, pool, signs, demote).first(k)


class ForwardPath:
    """`forward_selection` for any k. No step is taken before it is asked for, or taken twice."""

    @threads_for()
    def __init__(
        self, X: Predictors, y: Outcomes, pool: int, signs: Signs | None, demote: Iterable[str]
    ) -> None:
        require_count("pool", pool)
        listed = [demote] if isinstance(demote, str) else list(demote)
        measures = _measures(X, y, [*(signs or {}), *listed])
        sign = _column_signs(measures, signs or {})
        self._ranking = ranking = _rank(measures, sign, listed)
        ranking["in_pool"] = (np.arange(len(ranking)) < pool) & (ranking["demoted"] != "constant")
        self._coming = _steps(measures, sign, dict(ranking.loc[ranking["in_pool"], "demoted"]))
        self._taken: list[Step] = []

    @threads_for()
    def first(self, k: int) -> Selection:
        require_count("k", k)
        self._taken += islice(self._coming, max(k - len(self._taken), 0))
        if not self._taken:
            raise InputError("No measure can be selected: each is constant or has the wrong sign.")
        steps = pd.DataFrame(self._taken[:k])
        return Selection(self._ranking, steps.set_axis(pd.RangeIndex(1, len(steps) + 1, name="k")))


def _steps(measures: Measures, sign: Floats, waiting: dict[str, str]) -> Iterator[Step]:
    """``waiting`` has the pool's measures, each with the reason why it was demoted, if it was."""
    fit = measures.null
    while best := (
        _best_extension(measures, sign, fit, [m for m in waiting if not waiting[m]])
        or _best_extension(measures, sign, fit, [m for m in waiting if waiting[m]])
    ):
        before, (measure, fit) = fit.estimate.log_likelihood, best
        del waiting[measure]
        yield Step(measure, fit.estimate.log_likelihood, fit.estimate.log_likelihood - before)


def _measures(X: Predictors, y: Outcomes, named: list[str]) -> Measures:
    frame, y = as_frame(X), as_outcomes(y)
    if len(frame) != len(y):
        raise InputError(f"X has {len(frame)} rows, but y has {len(y)}.")
    if frame.columns.empty:
        raise InputError("There are no measures to select from.")
    require_events(y)
    for name in named:
        if name not in frame.columns:
            raise unknown("measure", name, frame.columns)
    rows = has_follow_up(y)
    return Measures(frame[rows], y[rows])


def _column_signs(measures: Measures, signs: Signs) -> Floats:
    sign = np.zeros(len(measures.scale))
    for name, expected in signs.items():
        if expected not in list(SIGNS):
            raise InputError(f"The sign of '{name}' must be 1, -1, '+' or '-', not {expected!r}.")
        sign[measures.columns[name]] = SIGNS[expected]
    return sign


def _rank(measures: Measures, sign: Floats, listed: list[str]) -> pd.DataFrame:
    rows = []
    for name in measures.columns:
        fit = measures.extended(measures.null, name, SLIGHT_RIDGE)
        reasons = {
            "constant": fit is measures.null,
            "wrong sign": not _signs_hold(fit, sign),
            "listed": name in listed,
        }
        demoted = next((reason for reason, holds in reasons.items() if holds), "")
        coef = fit.estimate.coef / measures.scale[fit.columns]
        row = (name, fit.estimate.log_likelihood, coef[0] if len(coef) == 1 else np.nan, demoted)
        rows.append(((*reasons.values(), -_merit(fit)), row))
    ranked = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    table = pd.DataFrame(ranked, columns=["measure", "log_likelihood", "coef", "demoted"])
    return table.set_index("measure")


def _best_extension(
    measures: Measures, sign: Floats, fit: Fit, names: list[str]
) -> tuple[str, Fit] | None:
    tried = ((name, measures.extended(fit, name, SLIGHT_RIDGE)) for name in names)
    allowed = [(name, new) for name, new in tried if new is not fit and _signs_hold(new, sign)]
    return max(allowed, key=lambda pair: _merit(pair[1]), default=None)


def _signs_hold(fit: Fit, sign: Floats) -> bool:
    return bool((sign[fit.columns] * fit.estimate.coef >= 0).all())


def _merit(fit: Fit) -> float:
    """Each column costs 1, as in AIC, so that many levels are no advantage in themselves.

    Rounding lets the first of two equal measures win, whatever their units.
    """
    return round(fit.estimate.log_likelihood - len(fit.columns), 6)
