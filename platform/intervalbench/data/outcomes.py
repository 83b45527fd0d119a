"""Outcomes: the event lies in (left, right], and the person was followed from ``entry``.

An outcome may also record death. It then has ``end``, the time of death or of the last news of the
person, and ``died``, which says which of the two that is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.rounding import without_rounding
from intervalbench.data.weights import (
    FIELDS,
    row_weights,
    weight_kind,
    weights_declined,
    weights_of,
    with_weights,
)
from intervalbench.errors import InputError, UnsupportedDataError

OUTCOME = np.dtype([("left", float), ("right", float), ("entry", float)])
OUTCOME_WITH_DEATH = np.dtype([*OUTCOME.descr, ("end", float), ("died", bool)])


def intervals(
    left: ArrayLike,
    right: ArrayLike,
    entry: ArrayLike | None = None,
    end: ArrayLike | None = None,
    died: ArrayLike | None = None,
    *,
    count: ArrayLike | None = None,
    sampling_weight: ArrayLike | None = None,
    name_row: Callable[[int], str] = "Row {} (counting from 0)".format,
) -> Outcomes:
    """Check the bounds of each event time, and pack them as the ``y`` that models take.

    Parameters
    ----------
    left, right : array-like of shape (n,)
        The event lies in (left, right]. A ``right`` of inf or NaN is right-censored, a ``left``
        of 0 or NaN is left-censored, and ``left == right`` is an exact time.
    entry : array-like of shape (n,), default=None
        Delayed-entry times: a row was observed only because its event came after this time.
        0 or NaN means no delay.
    end : array-like of shape (n,), default=None
        The time of death, or the last time at which the person was known to be alive. For someone
        who didn't die, NaN stands for their last visit. Give it together with ``died``.
    died : array-like of shape (n,), default=None
        1 or True if the person died at ``end``, and 0 or False if not. Models that allow for death
        then consider that an onset may have come, unseen, between the last visit and ``end``.
    count : array-like of shape (n,), default=None
        How many people each row describes. Fits and scores are those of the repeated rows.
    sampling_weight : array-like of shape (n,), default=None
        In place of ``count``, how many people of the population each sampled row stands for.
        Standard errors are then sandwich errors. A row of weight 0 is left out.
    name_row : callable, optional
        Turns a row's position into the words that name it in an error message.

    Returns
    -------
    y : structured array of shape (n,)
        With the fields ``left``, ``right`` and ``entry``, and also ``end`` and ``died`` if those
        were given. Times that differ only by rounding, such as 0.3 and 0.1 + 0.2, are made equal.
        An interval narrower than 1e-5 of its right end, and of the range of all times, is an exact
        time at its right end.

    Raises
    ------
    InputError
        If a row is impossible, as when a death comes before a visit. The message names the row.

    Examples
    --------
    >>> intervals([0, 0.3], [0.1 + 0.2, None])["right"].tolist()
    [0.3, inf]

    One person was diagnosed between the ages of 72 and 75, and another died undiagnosed at 80:

    >>> intervals([72, 78], [75, None], entry=[66, 70], end=[None, 80], died=[0, 1])["end"].tolist()
    [75.0, 80.0]
    """
    if end is not None and died is None:
        raise InputError("end needs died, which says whether each end is a death or the last news.")
    lefts = _numbers("left", left, missing=0.0)
    rights = _numbers("right", right, missing=np.inf)
    blank = np.full(len(lefts), np.nan)
    entries = _numbers("entry", blank if entry is None else entry, missing=0.0)
    ends = _numbers("end", blank if end is None else end)
    deaths = _numbers("died", blank if died is None else died)
    if not len(lefts) == len(rights) == len(entries):
        raise InputError("left, right and entry must have the same length.")
    if not len(lefts) == len(ends) == len(deaths):
        raise InputError("end and died must have the same length as left and right.")
    lefts, rights, entries, ends = without_rounding(lefts, rights, entries, ends)

    shown = {"left": lefts, "right": rights} | ({} if entry is None else {"entry": entries})
    faults = {
        "a time is negative": (lefts < 0) | (rights < 0) | (entries < 0),
        "only right may be infinite, so left and right may be swapped": np.isinf(lefts)
        | np.isinf(entries),
        "right is before left": rights < lefts,
        "left is before entry": (lefts > 0) & (lefts < entries),
        "the event is at or before the start of follow-up": rights <= entries,
    }
    y = np.empty(len(lefts), OUTCOME if died is None else OUTCOME_WITH_DEATH)
    y["left"], y["right"], y["entry"] = np.maximum(lefts, entries), rights, entries
    if died is not None:
        shown |= {"end": ends, "died": deaths}
        faults |= _death_faults(ends, deaths, entries, last_visit(y))
        y["end"], y["died"] = np.fmax(ends, last_visit(y)), deaths == 1

    for fault, found in faults.items():
        if found.any():
            row = int(found.argmax())
            values = ", ".join(f"{name} {column[row]:.10g}" for name, column in shown.items())
            others = f" {found.sum()} rows have this fault." if found.sum() > 1 else ""
            raise InputError(f"{name_row(row)}: {fault} ({values}).{others}")
    if count is not None:
        y = with_weights(y, count, "counts", name_row)
    return y if sampling_weight is None else with_weights(y, sampling_weight, "sampling", name_row)


def as_outcomes(y: ArrayLike, *, with_death: bool = False, with_weights: bool = False) -> Outcomes:
    """Check ``y`` again, since it may have been built or edited by hand.

    An outcome that records death, or has weights, is refused unless the caller says that it can use
    one. That way no calculation can ignore the deaths or the weights by accident.
    """
    y = np.asarray(y)
    known = [*(OUTCOME_WITH_DEATH.names or ()), *FIELDS.values()]
    fields = [name for name in known if name in (y.dtype.names or ())]
    if not {"left", "right"} <= set(fields):
        raise InputError("y must come from intervalbench.intervals(left, right, entry=None).")
    columns: dict[str, Any] = {name: y[name] for name in fields}
    y = intervals(**columns)
    if records_death(y) and not with_death:
        raise deaths_declined("This analysis")
    if weight_kind(y) and not with_weights:
        raise weights_declined("This analysis", weight_kind(y))
    return y


def as_people(y: ArrayLike, *, with_death: bool = False) -> Outcomes:
    """`as_outcomes`, for an analysis that takes sampling weights, but not counts."""
    y = as_outcomes(y, with_death=with_death, with_weights=True)
    if weight_kind(y) == "counts":
        raise weights_declined("This analysis", "counts")
    return y


def records_death(y: Outcomes) -> bool:
    """Whether the outcome has ``end`` and ``died``, even if nobody in it died."""
    return "died" in (y.dtype.names or ())


def without_death(y: Outcomes) -> Outcomes:
    """The outcome with each person censored at their last visit, whatever happened after it.

    Parameters
    ----------
    y : structured array of shape (n,)
        Outcomes from `intervalbench.intervals`, with or without deaths.

    Returns
    -------
    structured array of shape (n,)
        The same rows, without the fields ``end`` and ``died``.

    Examples
    --------
    >>> without_death(intervals([2], [np.inf], end=[5], died=[1])).tolist()
    [(2.0, inf, 0.0)]
    """
    kept = [name for name in y.dtype.names or () if name not in ("end", "died")]
    return y[kept].astype([(name, float) for name in kept]) if records_death(y) else y


def deaths_as_events(y: Outcomes) -> Outcomes:
    """An outcome whose event is death, healthy or ill, which is seen exactly."""
    return intervals(y["end"], np.where(y["died"], y["end"], np.inf), y["entry"])


def deaths_declined(who: str) -> UnsupportedDataError:
    """The error for a model or an analysis that was given deaths, and can't use them."""
    return UnsupportedDataError(
        f"{who} can't allow for death. To count death as censoring at the last visit, "
        "leave end and died out of the outcome."
    )


def last_visit(y: Outcomes) -> Floats:
    """The visit with the diagnosis or, if there was none, the last visit without it."""
    return np.where(has_event(y), y["right"], y["left"])


def last_news(y: Outcomes) -> Floats:
    """The end of each row's follow-up: ``end`` if deaths are recorded, or else its last visit."""
    return y["end"] if records_death(y) else last_visit(y)


def has_died(y: Outcomes) -> Mask:
    """Which rows end in a recorded death."""
    return y["died"] if records_death(y) else np.zeros(len(y), dtype=bool)


def bracket(time: Floats, visits: Floats, attended: Mask | bool = True) -> tuple[Floats, Floats]:
    """Each row's last visit before its ``time``, or 0, and the visit after that one, or inf."""
    before = visits < time[:, None]
    return (
        visits.max(axis=1, where=attended & before, initial=0),
        visits.min(axis=1, where=attended & ~before, initial=np.inf),
    )


def has_event(y: Outcomes) -> Mask:
    """Which rows had an onset that was seen."""
    return np.isfinite(y["right"])


def is_exact(y: Outcomes) -> Mask:
    """Which rows have an onset whose time is known exactly."""
    return y["left"] == y["right"]


def has_follow_up(y: Outcomes) -> Mask:
    """False for rows that carry no information: no news of any kind after entry, or weight 0."""
    followed, weights = last_news(y) > y["entry"], weights_of(y)
    return followed if weights is None else followed & (weights > 0)


def from_origin(y: Outcomes) -> Outcomes:
    """The same rows with no entry times or weights. Those that have follow-up stay the same."""
    followed = has_follow_up(y)
    return intervals(y["left"] * followed, np.where(followed, y["right"], np.inf))


def has_delayed_entry(y: Outcomes) -> bool:
    """Whether any row enters after time 0."""
    return bool((y["entry"] > 0).any())


def endpoints(y: Outcomes) -> Floats:
    """Every positive, finite left and right end, sorted."""
    ends = np.concatenate([y["left"], y["right"]])
    return np.sort(ends[(ends > 0) & np.isfinite(ends)])


def horizon(y: Outcomes) -> float:
    """The end of the longest follow-up."""
    return float(last_news(y).max())


def censoring_counts(y: Outcomes) -> dict[str, int]:
    """How many rows are of each kind."""
    event, unseen = has_event(y) & has_follow_up(y), y["left"] == y["entry"]
    exact = event & is_exact(y)
    kinds = {
        "exact": exact,
        "left-censored": event & unseen,
        "interval-censored": event & ~unseen & ~exact,
        "right-censored": ~event & has_follow_up(y),
        "no follow-up": ~has_follow_up(y),
    }
    return {kind: int(rows.sum()) for kind, rows in kinds.items()}


def require_events(y: Outcomes) -> None:
    """Refuse an outcome in which no onset was seen."""
    if not (has_event(y) & (row_weights(y) > 0)).any():
        raise InputError("There are no events: no row has a finite right end.")


def _death_faults(end: Floats, died: Floats, entry: Floats, visit: Floats) -> dict[str, Mask]:
    dead, unknown = died == 1, np.isnan(died)
    return {
        "died must be 1 or 0": ~dead & ~unknown & (died != 0),
        "end has a time, but died doesn't say whether it is a death": unknown & ~np.isnan(end),
        "the death has no time": dead & ~np.isfinite(end),
        "end is infinite": np.isinf(end),
        "the death is at or before the start of follow-up": dead & (end <= entry),
        "the death is before a visit": dead & (end < visit),
        "the last news is before a visit": end < visit,
    }


def _numbers(name: str, values: ArrayLike, missing: float = np.nan) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    if numbers.ndim != 1:
        raise InputError(f"{name} must have one value for each row, not shape {numbers.shape}.")
    return np.where(np.isnan(numbers), missing, numbers)
