"""Forward selection by the Cox-I log-likelihood, with limits on the coefficients' signs.

A *measure* is a column of the user's table. A categorical measure has several encoded columns.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.encoding import as_frame
from intervalbench.data.outcomes import as_outcomes, has_follow_up, require_events
from intervalbench.errors import InputError, unknown
from intervalbench.models.npmle.growing import Measures, SubsetFit
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.parameters import require_count
from intervalbench.models.threads import threads_for

type Signs = Mapping[str, int | str]

SIGNS: dict[int | str, int] = {1: 1, "+": 1, "positive": 1, -1: -1, "-": -1, "negative": -1}
# This penalty is too small to change a fit that exists. It makes the fit finite for a measure that
# has a level with no events.
SLIGHT_RIDGE = Penalty(l2=1e-4)


class SelectionStep(NamedTuple):
    """A measure that was added, the log-likelihood with it, and how much that rose."""

    measure: str
    log_likelihood: float
    gain: float


class Selection(NamedTuple):
    """The result of `forward_selection`.

    Attributes
    ----------
    ranking : DataFrame
        A row for each measure, fitted alone, best first. The columns are ``log_likelihood``,
        ``coef``, ``demoted`` (the reason, or empty) and ``in_pool``.
    steps : DataFrame
        A row for each size k, with the ``measure`` that was added, the model's ``log_likelihood``,
        and its ``gain`` over the size before.
    measures : list of str
        The selected measures, in order of entry.
    """

    ranking: pd.DataFrame
    steps: pd.DataFrame

    @property
    def measures(self) -> list[str]:
        """The selected measures, in order of entry."""
        return list(self.steps["measure"])


def forward_selection(
    X: Predictors,
    y: Outcomes,
    k: int = 18,
    pool: int = 30,
    signs: Signs | None = None,
    demote: Iterable[str] = (),
) -> Selection:
    """Select predictors one at a time by the log-likelihood of the interval-censored Cox model.

    Each measure, which is a column of X, is first ranked by its fit alone. The best ``pool`` are
    then added one at a time, each time taking the one that improves AIC most. A categorical measure
    enters with all its levels. Selection ends early if no measure can be added without giving a
    coefficient the wrong sign.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_measures)
        The measures. An array's columns are named x0, x1 and so on.
    y : structured array of shape (n_rows,)
        The outcomes, from `intervalbench.intervals`. Any weights weigh the log-likelihood.
    k : int, default=18
        The most measures to select.
    pool : int, default=30
        How many of the best-ranked measures are candidates.
    signs : dict, default=None
        The expected sign of a measure's log hazard ratio, by name: 1 or "+" if higher values bring
        the event sooner, and -1 or "-" if later. The levels of a categorical measure are compared
        with its first.
    demote : sequence of str, default=()
        Measures to rank last, along with those that have the wrong sign when fitted alone. They are
        added only when no other measure can be.

    Returns
    -------
    Selection
        Its ``measures`` are the selected names. Its ``ranking`` and ``steps`` are tables.

    References
    ----------
    *Predicting Conversion Time from Mild Cognitive Impairment to Dementia with Interval-Censored
    Models.*

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models.stepwise import forward_selection
    >>> cohort = ib.simulate("s1", n=200)
    >>> len(forward_selection(cohort.X, cohort.y, k=2, pool=5).measures)
    2
    """
    return ForwardPath(X, y, pool, signs, demote).first(k)


class ForwardPath:
    """Forward selection for any k, which computes each step when first needed and remembers it."""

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
        self._taken: list[SelectionStep] = []

    @threads_for()
    def first(self, k: int) -> Selection:
        """The selection of up to ``k`` measures."""
        require_count("k", k)
        self._taken += islice(self._coming, max(k - len(self._taken), 0))
        if not self._taken:
            raise InputError("No measure can be selected: each is constant or has the wrong sign.")
        steps = pd.DataFrame(self._taken[:k])
        return Selection(self._ranking, steps.set_axis(pd.RangeIndex(1, len(steps) + 1, name="k")))


def _steps(measures: Measures, sign: Floats, waiting: dict[str, str]) -> Iterator[SelectionStep]:
    """Yield the steps. ``waiting`` maps each measure in the pool to why it was demoted, or ""."""
    fit = measures.null
    while best := (
        _best_extension(measures, sign, fit, [m for m in waiting if not waiting[m]])
        or _best_extension(measures, sign, fit, [m for m in waiting if waiting[m]])
    ):
        before, (measure, fit) = fit.estimate.log_likelihood, best
        del waiting[measure]
        yield SelectionStep(
            measure, fit.estimate.log_likelihood, fit.estimate.log_likelihood - before
        )


def _measures(X: Predictors, y: Outcomes, named: list[str]) -> Measures:
    frame, y = as_frame(X), as_outcomes(y, with_weights=True)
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
        rows.append(((*reasons.values(), -_aic_score(fit)), row))
    ranked = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    table = pd.DataFrame(ranked, columns=["measure", "log_likelihood", "coef", "demoted"])
    return table.set_index("measure")


def _best_extension(
    measures: Measures, sign: Floats, fit: SubsetFit, names: list[str]
) -> tuple[str, SubsetFit] | None:
    tried = ((name, measures.extended(fit, name, SLIGHT_RIDGE)) for name in names)
    allowed = [(name, new) for name, new in tried if new is not fit and _signs_hold(new, sign)]
    return max(allowed, key=lambda pair: _aic_score(pair[1]), default=None)


def _signs_hold(fit: SubsetFit, sign: Floats) -> bool:
    return bool((sign[fit.columns] * fit.estimate.coef >= 0).all())


def _aic_score(fit: SubsetFit) -> float:
    """The log-likelihood minus 1 for each column, as in AIC, so that many levels give no advantage.

    It is rounded so that the first of two equivalent measures wins, whatever their units.
    """
    return round(fit.estimate.log_likelihood - len(fit.columns), 6)
