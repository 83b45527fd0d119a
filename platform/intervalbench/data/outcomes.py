"""Outcomes: the event lies in (left, right], and the person was followed from ``entry``."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.rounding import without_rounding
from intervalbench.errors import InputError

OUTCOME = np.dtype([("left", float), ("right", float), ("entry", float)])


def intervals(
    left: ArrayLike,
    right: ArrayLike,
    entry: ArrayLike | None = None,
    *,
    name_row: Callable[[int], str] = "Row {} (counting from 0)".format,
) -> Outcomes:
    """Check the bounds of each event time, and pack them as the ``y`` that models take.

    Parameters
    ----------
    left, right
        The event lies in (left, right]. A ``right`` of inf or NaN is right-censored, a ``left``
        of 0 or NaN is left-censored, and ``left == right`` is an exact time.
    entry
        Delayed-entry times: a row was observed only because its event came after this time.
        0 or NaN means no delay.
    name_row
        How an error message refers to the row at a position.

    Returns
    -------
    y : structured array of shape (n,)
        With the fields ``left``, ``right`` and ``entry``. Times that differ only by rounding, such
        as 0.3 and 0.1 + 0.2, are made equal. An interval narrower than 1e-5 of its right end, and
        of the range of all times, is an exact time at its right end.

    Examples
    --------
    >>> intervals([0, 0.3], [0.1 + 0.2, None])["right"].tolist()
    [0.3, inf]
    """
    lefts = _times("left", left, missing=0.0)
    rights = _times("right", right, missing=np.inf)
    entries = np.zeros_like(lefts) if entry is None else _times("entry", entry, missing=0.0)
    if not len(lefts) == len(rights) == len(entries):
        raise InputError("left, right and entry must have the same length.")
    lefts, rights, entries = without_rounding(lefts, rights, entries)

    faults = {
        "a time is negative": (lefts < 0) | (rights < 0) | (entries < 0),
        "only right may be infinite, so left and right may be swapped": np.isinf(lefts)
        | np.isinf(entries),
        "right is before left": rights < lefts,
        "left is before entry": (lefts > 0) & (lefts < entries),
        "the event is at or before the start of follow-up": rights <= entries,
    }
    for fault, found in faults.items():
        if found.any():
            row = int(found.argmax())
            values = f"left {lefts[row]:.10g}, right {rights[row]:.10g}"
            values += "" if entry is None else f", entry {entries[row]:.10g}"
            others = f" {found.sum()} rows have this fault." if found.sum() > 1 else ""
            raise InputError(f"{name_row(row)}: {fault} ({values}).{others}")

    y = np.empty(len(lefts), OUTCOME)
    y["left"], y["right"], y["entry"] = np.maximum(lefts, entries), rights, entries
    return y


def as_outcomes(y: ArrayLike) -> Outcomes:
    """``y``, checked again: it may have been built or edited by hand."""
    y = np.asarray(y)
    fields = y.dtype.names or ()
    if not {"left", "right"} <= set(fields):
        raise InputError("y must come from intervalbench.intervals(left, right, entry=None).")
    return intervals(y["left"], y["right"], y["entry"] if "entry" in fields else None)


def bracket(time: Floats, visits: Floats, attended: Mask | bool = True) -> tuple[Floats, Floats]:
    """Each row's last visit before its ``time``, or 0, and the visit after that one, or inf."""
    before = visits < time[:, None]
    return (
        visits.max(axis=1, where=attended & before, initial=0),
        visits.min(axis=1, where=attended & ~before, initial=np.inf),
    )


def has_event(y: Outcomes) -> Mask:
    return np.isfinite(y["right"])


def is_exact(y: Outcomes) -> Mask:
    return y["left"] == y["right"]


def has_follow_up(y: Outcomes) -> Mask:
    """False for rows that carry no information: no event, and never seen after entry."""
    return has_event(y) | (y["left"] > y["entry"])


def has_delayed_entry(y: Outcomes) -> bool:
    return bool((y["entry"] > 0).any())


def endpoints(y: Outcomes) -> Floats:
    """Every positive, finite left and right end, sorted."""
    ends = np.concatenate([y["left"], y["right"]])
    return np.sort(ends[(ends > 0) & np.isfinite(ends)])


def horizon(y: Outcomes) -> float:
    """The largest finite endpoint."""
    return float(np.where(has_event(y), y["right"], y["left"]).max())


def censoring_counts(y: Outcomes) -> dict[str, int]:
    """How many rows are of each kind."""
    event, exact, unseen = has_event(y), is_exact(y), y["left"] == y["entry"]
    kinds = {
        "exact": exact,
        "left-censored": event & unseen,
        "interval-censored": event & ~unseen & ~exact,
        "right-censored": ~event & ~unseen,
        "no follow-up": ~event & unseen,
    }
    return {kind: int(rows.sum()) for kind, rows in kinds.items()}


def require_events(y: Outcomes) -> None:
    if not has_event(y).any():
        raise InputError("There are no events: no row has a finite right end.")


def _times(name: str, values: ArrayLike, missing: float) -> Floats:
    try:
        times = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    if times.ndim != 1:
        raise InputError(f"{name} must have one value for each row, not shape {times.shape}.")
    return np.where(np.isnan(times), missing, times)
