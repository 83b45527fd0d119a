"""What a reader should know about each prediction: where it goes beyond the training data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data.codes import RANGES_AWAY
from intervalbench.data.encoding import UNSEEN, Encoding, unfilled_values
from intervalbench.fitting.new_rows import about_training
from intervalbench.models.base import IntervalModel
from intervalbench.models.limits.forecasts import refits_of, why_no_limits
from intervalbench.models.limits.sensitivity import SAVED_WITHOUT

MOST_NAMED = 3
"""A row's flag names this many predictors for each kind of problem, and counts the rest."""
FEW_COLUMNS = 10
"""With no more numeric predictors than this, any value outside its training range is flagged."""
MARGIN_A_TENFOLD = 0.2
"""Each tenfold of further predictors lets a value pass its range by this share of the width."""
NOBODY_DIES = (
    "This model was fitted without deaths, so its risk, 1 - survival, supposes that nobody dies."
)
WITH_DEATH = (
    "This model allows for death. Risk is the chance of an onset, whether or not death follows. "
    "Survival and the median are of being alive and healthy."
)
AS_IF_GIVEN = (
    "The limits take the predictors as given. These were selected or made from the training rows, "
    "so the limits may be too narrow."
)
BY_BOOTSTRAP = (
    "The limits come from {:,} bootstrap samples. They show how much this model's predictions "
    "vary, and leave out any bias from its penalty or smoothing."
)
FROM_ZERO = (
    "These chances count from time 0, before follow-up in training began. For people who are alive "
    "and healthy at a later time, such as their age now, give `event_free_at` (--event-free-at)."
)


def row_flags(model: IntervalModel, X: pd.DataFrame, times: Floats, start: Floats) -> list[str]:
    """Each row's flags as one text, which is empty if it has none.

    ``start`` is the time by which each row is known to be free of the event, or 0.
    """
    shared = time_flags(model, times)
    early, late = _before_follow_up(model, start) & (start > 0), start > model.horizon_
    flags = _value_flags(X, model.encoding_)
    for row in np.flatnonzero(early | late):
        flags[row] += [f"event-free {flag}" for flag in time_flags(model, start[[row]])]
    for row in np.flatnonzero(_asks_about_the_past(times, start)):
        past = _spelt(times[times <= start[row]])
        flags[row].append(f"{past} not after the event-free time, {start[row]:g}")
    return ["; ".join(own + shared) for own in flags]


def start_notes(times: Floats, start: Floats) -> list[str]:
    """A warning for those who take the times to count from the event-free time."""
    if not len(rows := np.flatnonzero(_asks_about_the_past(times, start))):
        return []
    now, wait = start[rows[0]], times[times > 0].min(initial=np.inf)
    example = f": for {wait:g} more after {now:g}, ask for {now + wait:g}"
    return [
        f"Warning: {len(rows):,} row(s) are known to be event-free at a time that you asked for, "
        "so their risk by then is 0. Times count from the origin, and not from `event_free_at` "
        f"(--event-free-at){example * bool(wait < now / 2)}."
    ]


def _asks_about_the_past(times: Floats, start: Floats) -> Mask:
    """Whether some time is before each row's start. A curve may begin at the start itself."""
    if not len(times):
        return np.zeros(len(start), dtype=bool)
    return (start > 0) & ((times.min() < start) | (times.max() == start))


def cautions(model: IntervalModel, times: Floats, answers: pd.DataFrame) -> list[str]:
    """The notes on a whole table of predictions, which has a ``median`` and a ``flag``."""
    last, median, flags = model.horizon_, answers["median"], answers["flag"]
    late = ", ".join(f"{time:g}" for time in times if time > last)
    flagged, ranged = flags[flags != ""], "ranges" in model.encoding_
    beyond = median.between(last, float("inf"), inclusive="neither").sum()
    unlikely = median.isna().sum()
    possible = {
        "Warning: this model's fit did not converge.": not getattr(model, "converged_", True),
        f"Follow-up in training ended at {last:g}: survival at {late} is extrapolated.": late,
        f"Follow-up in training ended at {last:g}: {beyond} median(s) are extrapolated.": beyond,
        f"{unlikely} row(s) are blank: the model gives no chance of lasting so long.": unlikely,
        f"{len(flagged):,} row(s) have a flag, such as this: {flagged.max()}.": len(flagged),
        "This model holds no training ranges. Fit it again to have them checked.": not ranged,
    }
    return [caution for caution, applies in possible.items() if applies]


def death_notes(model: IntervalModel, times: Floats, start: Floats) -> list[str]:
    """What the predictions suppose about death, and whether they count from too early a time."""
    if not model.allows_for_death_:
        return [NOBODY_DIES] if len(times) else []
    too_early = (start == 0).any() and _before_follow_up(model, np.zeros(1)).any()
    return [WITH_DEATH, *[FROM_ZERO] * bool(too_early)]


def limit_notes(model: IntervalModel, whole: Any, answers: pd.DataFrame | None = None) -> list[str]:
    """Why there are no limits, or what they leave out. ``model`` is the last step of ``whole``."""
    if reason := why_no_limits(model):
        remedy = "" if reason == SAVED_WITHOUT else " with `bootstrap` (--bootstrap 200)"
        return [f"This model gives no limits, because {reason}. To get them, fit it again{remedy}."]
    steps = getattr(getattr(whole, "estimator", whole), "steps", ())
    selected = about_training(whole).get("selected") or (len(steps) > 1 and not refits_of(model))
    notes = [AS_IF_GIVEN] if selected else []
    if refits := refits_of(model):
        notes.append(BY_BOOTSTRAP.format(len(refits)))
    if answers is not None:
        if answers["flag"].astype(str).str.contains("imputed: ").any():
            notes.append("The limits take a person's imputed values as known.")
        if blank := (answers["median_lower"].isna() & answers["median"].notna()).sum():
            notes.append(f"{blank:,} row(s) have no limits: their stratum had too few events.")
    return notes


def time_flags(model: IntervalModel, times: Floats) -> list[str]:
    """Which of these times lie before the training follow-up, and which after it."""
    flags, entry = [], getattr(model, "first_entry_", 0.0)
    if len(early := times[_before_follow_up(model, times)]):
        began = f"began, at {entry:g}" if early.max() < entry else "saw anyone"
        flags.append(f"{_spelt(early)} before follow-up in training {began}")
    if len(late := times[times > model.horizon_]):
        flags.append(f"{_spelt(late)} after follow-up in training ended, at {model.horizon_:g}")
    return flags


def _before_follow_up(model: IntervalModel, times: Floats) -> Mask:
    # Ages given without entry times show it too: the wait for the first visit is longer than all
    # that follows. A model saved by release 0.1.0 knows neither time.
    entry, first = (getattr(model, name, 0.0) for name in ("first_entry_", "first_endpoint_"))
    return (times < entry) | (first - times > model.horizon_ - first)


def _spelt(times: Floats) -> str:
    if len(times) > MOST_NAMED:
        return f"times {times.min():g} to {times.max():g} are"
    listed = ", ".join(f"{time:g}" for time in times)
    return f"time {listed} is" if len(times) == 1 else f"times {listed} are"


def _value_flags(X: pd.DataFrame, encoding: Encoding) -> list[list[str]]:
    names, flags = encoding["columns"], [list[str]() for _ in range(len(X))]
    if not names:
        return flags
    values = unfilled_values(X, encoding)
    labelled = pd.Index(names).isin(encoding["levels"])

    def add(cells: Mask, problem: str, spell: Callable[[int, int], str]) -> None:
        for row in np.flatnonzero(cells.any(axis=1)).tolist():
            found = np.flatnonzero(cells[row])
            more = f" and {len(found) - MOST_NAMED:,} more" if len(found) > MOST_NAMED else ""
            listed = ", ".join(spell(row, j) for j in found[:MOST_NAMED])
            flags[row].append(f"{problem}: {listed}{more}")

    if "ranges" in encoding:
        low, high = encoding["ranges"]
        below, above = _margins(low, high, encoding["fill"], int((~labelled).sum()))
        add(
            ~labelled & ((values < low - below) | (values > high + above)),
            "outside the training range",
            lambda row, j: f"{names[j]} {values[row, j]:g} ({low[j]:g} to {high[j]:g})",
        )
    add(labelled & (values == UNSEEN), "category not seen in training", lambda _, j: names[j])
    add(np.isnan(values), "imputed", lambda _, j: names[j])
    return flags


def _margins(low: Floats, high: Floats, median: Floats, columns: int) -> Floats:
    """How far a value may lie below each training range, and above it, without a flag.

    A new value is outside the range of n like ones with chance 2 / (n + 1). Among thousands of
    columns, every row has such values, and flags for them would hide a real outlier.
    """
    share = MARGIN_A_TENFOLD * np.log10(max(columns / FEW_COLUMNS, 1))
    tails = np.array([median - low, high - median])
    # A skewed column overshoots by more on the side of its longer tail.
    with np.errstate(divide="ignore", invalid="ignore"):
        skew = np.fmax(tails / tails[::-1], 1)
    return (high - low) * share * np.minimum(skew, RANGES_AWAY / max(share, MARGIN_A_TENFOLD))
