"""Columns whose values give away the event status or the outcome's times.

Strength alone does not tell a leak from a good predictor. But a true risk factor that decides who
has the event also brings the event forward, and a copy of the status does not. So a column is a
leak if it is all but perfect, or if it predicts the status very well and says nothing about timing.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import scipy

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.data.outcomes import has_event, last_visit

FEW_LEVELS = 12
CHANCE = 1e-4
"""The chance of a false alarm that each test allows, shared among all the columns."""
NEARLY_PERFECT = 0.93
"""Sensitivity plus specificity, less 1. A predictor with a concordance of 0.9 reaches about 0.8."""
SAME_ORDER = 0.97
"""A rank correlation with the outcome's times. A concordance of 0.9 gives about 0.95."""
MOST_INDICATORS = 8
SAMPLED_PAIRS = 1000
"""A rank correlation under a half, in this many pairs of a large table, rules out a copy."""


def gives_status(values: Floats, labelled: bool, y: Outcomes, columns: int) -> bool:
    """Whether the values all but say who had the event. The table has this many ``columns``."""
    for rows, guess, discrete in _guesses(values, labelled, has_event(y)):
        ranked = (
            None if labelled or not rows.any() or np.isnan(values[rows]).any() else values[rows]
        )
        if _is_too_accurate(guess, ranked, discrete, y[rows], columns):
            return True
    return False


def one_sided_rows(values: Floats, side: Mask) -> Mask:
    """The rows whose level, which may be blank, nearly always goes with this ``side``."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    if len(levels) > FEW_LEVELS:
        codes = np.isnan(values).astype(int)
    return (np.bincount(codes, side) >= 0.95 * np.bincount(codes))[codes]


def covering_columns(marks: Mapping[str, Mask], side: Mask, columns: int) -> list[str]:
    """A few columns whose `one_sided_rows` together are all but exactly the rows of ``side``.

    Indicators of each kind of event are such a set. Each must add more rows than chance would.
    """
    chosen: list[str] = []
    covered = np.zeros(len(side), dtype=bool)
    while marks and len(chosen) < MOST_INDICATORS and side[~covered].any():
        name = max(marks, key=lambda name: (marks[name] & side & ~covered).sum())
        new = marks[name] & ~covered
        chance = scipy.stats.binom.sf(side[new].sum() - 1, new.sum(), side[~covered].mean())
        if chance > 0.01 / columns:
            break
        chosen.append(name)
        covered |= new
    return chosen if chosen and _youden(covered, side) >= NEARLY_PERFECT else []


def outcome_times(y: Outcomes) -> dict[str, Floats]:
    """The times that a column might have copied, with NaN where a row has none."""
    event, left = has_event(y), y["left"]
    right = np.where(event, y["right"], np.nan)
    last_seen = np.where(event, right, left)
    return {
        "left": left,
        "right": right,
        "last seen": last_seen,
        "midpoint": (left + last_seen) / 2,
        "width": right - left,
        "time followed": last_seen - y["entry"],
    }


def gives_times(values: Floats, y: Outcomes) -> bool:
    """Whether the column is one of the outcome's times, in any unit, or often equals one."""
    event = has_event(y)
    # On the age scale, baseline age follows the outcome's times, but follows entry more closely.
    with_entry = abs(_correlation_if_strong(values, y["entry"])[0])
    for kind, times in outcome_times(y).items():
        rho, n = _correlation_if_strong(values, times)
        known = ~np.isnan(values + times)
        if abs(rho) > with_entry and n >= 5 and np.array_equal(values[known], times[known]):
            return True
        margin = 3 / np.sqrt(max(n - 3, 1))
        if n >= 15 and abs(rho) > max(np.tanh(np.arctanh(SAME_ORDER) + margin), with_entry):
            # If events are rare, the date of enrolment fixes the follow-up of nearly everyone.
            among_events, events = _rank_correlation(values[event], times[event])
            if events < 10 or not among_events or abs(among_events) > 0.8:
                return True
        if kind in ("left", "right") and _often_equal(
            values, np.where(times > y["entry"], times, np.nan)
        ):
            return True
    return False


def looks_like_entry(values: Floats, y: Outcomes, named: bool) -> bool:
    """Whether the column is never past the left end, although it overlaps other rows' left ends."""
    seen = (y["left"] > 0) & (values > 0)
    entry, left = values[seen], y["left"][seen]
    if not seen.any() or (entry > left).any() or (entry == left).all():
        return False
    if named:
        return True
    if np.mean(entry == left) >= 0.5 or abs(_rank_correlation(entry, left)[0]) > 0.99:
        return False
    by_chance = 1 - np.searchsorted(np.sort(left), entry).mean() / len(left)
    return bool(len(np.unique(entry)) >= 10 and by_chance < 0.9 and by_chance ** len(left) < 1e-9)


def looks_like_end(values: Floats, y: Outcomes) -> bool:
    """Whether the column is never before the last visit, although it overlaps other rows' visits.

    So is the time of death or of the last news, which nobody knows at baseline.
    """
    known = ~np.isnan(values) & (last_visit(y) > 0)
    end, visit = values[known], last_visit(y)[known]
    if len(np.unique(end)) < 10 or (end < visit * (1 - 1e-9)).any():
        return False
    by_chance = np.searchsorted(np.sort(visit), end, "right").mean() / len(visit)
    return bool(by_chance < 0.97 and by_chance ** len(visit) < 1e-9)


def _guesses(values: Floats, labelled: bool, event: Mask) -> Iterator[tuple[Mask, Mask, bool]]:
    """Guesses at the status: the rows they are for, the guess, and whether it goes by levels."""
    known, everyone = ~np.isnan(values), np.ones(len(values), dtype=bool)
    distinct = len(pd.unique(values[known]))
    if not known.all():
        yield everyone, _by_level(known, event), True
    if labelled or distinct <= max(FEW_LEVELS, len(values) / 10):
        yield everyone, _by_level(values, event), True
        if not known.all():
            yield known, _by_level(values[known], event[known]), True
    if not labelled and distinct > FEW_LEVELS:
        yield known, _by_threshold(values[known], event[known]), False


def _by_level(values: Floats | Mask, event: Mask) -> Mask:
    """Each row's status, guessed from the other rows with its value so that rare ones can't fit."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    ill, well = (np.bincount(codes, rows)[codes] - rows for rows in (event, ~event))
    return ill * (~event).sum() > well * event.sum()


def _by_threshold(values: Floats, event: Mask) -> Mask:
    levels, codes = np.unique(values, return_inverse=True)
    gain = np.cumsum(np.bincount(codes, event - event.mean()))
    best = np.abs(gain).argmax()
    return (values <= levels[best]) == (gain[best] > 0)


def _is_too_accurate(
    guess: Mask, values: Floats | None, discrete: bool, y: Outcomes, columns: int
) -> bool:
    """Whether a guess at the status is better than a true predictor's. ``values`` are numbers."""
    event = has_event(y)
    ill, well, hits, false = event.sum(), (~event).sum(), guess[event].sum(), guess[~event].sum()
    if min(ill, well) < 5 or (youden := _youden(guess, event)) < 0.3:
        return False
    if scipy.stats.hypergeom.sf(hits - 1, len(y), ill, hits + false) > CHANCE / columns:
        return False
    # A score separates a small cohort by chance far more often than a code does.
    is_code = discrete and (
        values is None
        or len(pd.unique(values)) == 2
        or abs(_rank_correlation(values, 1.0 * event)[0]) < 0.5
    )
    if youden >= NEARLY_PERFECT and (min(ill, well) >= 50 or (is_code and youden == 1)):
        return True

    # A less accurate column is a leak only if it says too little about when the events came.
    waits = ((y["left"] + y["right"]) / 2 - y["entry"])[event]
    timing = max(
        abs(_z_score(1.0 * each[event], waits)) for each in (guess, values) if each is not None
    )
    if youden >= 0.9:
        return timing < (3 if is_code or (discrete and min(ill, well) >= 20) else 1.5)
    # A treatment that only cases get is a leak too, unless nearly everyone is a case anyway.
    only_in_cases = false <= 0.02 * hits and event[~guess].mean() < 0.7
    return bool(
        (youden >= 0.75 or only_in_cases) and timing < min(3, _expected_timing(guess, y) - 2)
    )


def _expected_timing(guess: Mask, y: Outcomes) -> float:
    """The z score for earlier onset that a true risk factor with these event rates would show.

    Under proportional hazards, the two groups' shares of events fix their cumulative hazards, and
    these fix the chance that an event in the first group comes before one in the second.
    """
    event = has_event(y)
    first, second = (event[rows].sum() for rows in (guess, ~guess))
    p, q = (first + 0.5) / (guess.sum() + 1), (second + 0.5) / ((~guess).sum() + 1)
    high, low = -np.log1p(-p), -np.log1p(-q)
    earlier = (1 - low / (low + high) * (p + q - p * q) / q) / p
    # Events whose intervals overlap can't be put in order. With a single visit, none can.
    left, right = (np.sort((y[end] - y["entry"])[event]) for end in ("left", "right"))
    overlap = 1 - 2 * np.searchsorted(right, left, "right").mean() / len(left)
    scale = 12 * first * second / (first + second + 1) * (1 - max(overlap, 0) ** 2)
    return float((earlier - 0.5) * np.sqrt(scale))


def _youden(guess: Mask, event: Mask) -> float:
    return float(guess[event].mean() - guess[~event].mean())


def _often_equal(values: Floats, times: Floats) -> bool:
    """Whether the column holds a row's own time, at many different times, far beyond chance."""
    known = ~np.isnan(values + times)
    values, times = values[known], times[known]
    equal = values == times
    if len(np.unique(values[equal])) < 10 or equal.mean() < 0.1:
        return False
    chance = pd.Series(times).value_counts(normalize=True).reindex(values).fillna(0).mean()
    return bool(equal.mean() > 8 * chance)


def _rank_correlation(a: Floats, b: Floats) -> tuple[float, int]:
    """Spearman's correlation, or 0 if it is undefined, and the number of complete pairs."""
    known = ~np.isnan(a + b)
    a, b = a[known], b[known]
    if len(a) < 3 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return 0.0, len(a)
    return float(np.corrcoef(scipy.stats.rankdata([a, b], axis=1))[0, 1]), len(a)


def _correlation_if_strong(a: Floats, b: Floats) -> tuple[float, int]:
    """`_rank_correlation`, from a sample of the pairs if that shows it to be weak."""
    pairs = np.flatnonzero(~np.isnan(a + b))
    if len(pairs) >= 2 * SAMPLED_PAIRS:
        sample = np.random.default_rng(0).choice(pairs, SAMPLED_PAIRS, replace=False)
        if 0 < abs((found := _rank_correlation(a[sample], b[sample]))[0]) < 0.5:
            return found
    return _rank_correlation(a, b)


def _z_score(a: Floats, b: Floats) -> float:
    rho, n = _rank_correlation(a, b)
    return rho * float(np.sqrt(max(n - 1, 0)))
