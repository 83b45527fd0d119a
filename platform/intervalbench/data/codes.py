"""Values that are not measurements: codes such as 999 or -9, and values in another unit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data.tables import Table
from intervalbench.data.tables.missing_codes import for_a_column
from intervalbench.data.tables.numerals import parse_number
from intervalbench.data.tables.spelling import label_key
from intervalbench.errors import InputError

NINES = np.array([-9, *(sign * (10.0**k - 1) for k in range(2, 10) for sign in (1, -1))])
SHORT_SCALE = (0, 1, 2, 3, 4)
"""If a column's other values are all among these, as a genotype's are, 9 is a code too."""
RANGES_AWAY = 3
"""A new value is refused if it lies this many times the training range outside that range."""
MANY_COLUMNS = 100
"""Among more columns, skewed ones have a few such values by chance, so most of a column must be."""
_EARLY, _LATE = date(1901, 1, 1).toordinal(), date(2099, 1, 1).toordinal()
_GAP = 20 * 365


def far_codes(values: Floats, margin: float = 1.5) -> list[float]:
    """The codes that lie far outside the other values."""
    ends = {np.fmin.reduce(values), np.fmax.reduce(values)}.intersection(NINES)
    if not ends or not len(others := values[np.isfinite(values) & ~np.isin(values, NINES)]):
        return []
    below, above = _code_limits(others, margin)
    return sorted(code for code in ends if not below < code < above)


def likely_codes(values: Floats) -> list[float]:
    """`far_codes` that are repeated, or so far out that one row would move a fit."""
    suspects = far_codes(values)
    if np.fmax.reduce(values) == 9:
        others = values[values < 9]
        suspects += [9.0] * bool(len(others) and np.isin(others, SHORT_SCALE).all())
    return [
        code
        for code in suspects
        if (values == code).sum() > 1 or (len(values) >= 20 and code in far_codes(values, 5))
    ]


def placeholder_dates(days: Floats) -> Iterator[tuple[float, str]]:
    """Dates such as 1900-01-01 and 9999-12-31, decades from the rest, each with its spelling."""
    usual = days[(days >= _EARLY) & (days < _LATE)]
    for odd in (np.unique(days[days < _EARLY]), np.unique(days[days >= _LATE])):
        if len(usual) and ((odd < usual.min() - _GAP) | (odd > usual.max() + _GAP)).all():
            yield from ((day, date.fromordinal(int(day)).isoformat()) for day in odd)


def missing_code_faults(
    table: Table, X: pd.DataFrame, keep: Iterable[str]
) -> Iterator[tuple[str, InputError]]:
    """Each predictor that holds an infinity or an undeclared code, with the error that says so."""
    numbers = X.select_dtypes("number")
    # A code is the least or the greatest value of its column.
    ends = [end.reduce(numbers.to_numpy(float), axis=0) for end in (np.fmin, np.fmax)]
    for name in numbers.columns[np.isinf(ends).any(axis=0)]:
        yield name, table.fault(np.isinf(numbers[name].to_numpy()), name, "is infinite")
    suspects = numbers.loc[:, np.isin(ends, [9, *NINES]).any(axis=0)]
    for name, values in _numbers(table, suspects, keep):
        for code in likely_codes(values):
            yield (
                name,
                _fault(table, name, values, values == code, 'looks like a code for "missing"'),
            )


def refuse_to_erase_real_values(
    table: Table, names: Sequence[str], missing: Sequence[str], needs: Callable[[str], bool]
) -> None:
    """Stop if a code for every column occurs in several, and is an ordinary value in one of them.

    A 9 that stands for a missing genotype would otherwise erase nine years of education too.
    ``names`` are the predictors that have blanks after the ``missing`` codes were applied.
    """
    numeric = {x: n for x in missing if (n := parse_number(label_key(x), ".")) is not None}
    if not numeric:
        return
    words = [x for x in missing if x not in numeric and not for_a_column(x)]
    own = [x for x in missing if for_a_column(x)]
    as_written, columns = replace(table, notes=[], value_labels={}), {}
    for name in names:
        with suppress(InputError):  # A column of words has no order for a code to fall within.
            columns[name] = as_written.numbers(name, [*words, *own], predictor=True)
    for text, code in numeric.items():
        holders = [
            name
            for name, values in columns.items()
            if (values == code).any() and text in table.missing_codes(name, missing)
        ]
        codes = [9, *NINES, *numeric.values()]
        doubtful = [k for k in holders if needs(k) and _lies_among(code, columns[k], codes)]
        if doubtful and len(holders) > 1:
            name, exempt = doubtful[0], ",".join(f"{k}!={text}" for k in doubtful[:10])
            problem = "is listed under `missing`, but lies among the column's other values"
            advice = (
                f"If it is real there, add {exempt} to `missing` (--missing), and if it is a code, "
                f"add {name}={text}. Or give each code only with its column, as COLUMN={text}."
            )
            raise table.fault(columns[name] == code, name, problem, advice)


def _lies_among(code: float, values: Floats, codes: Sequence[float]) -> bool:
    others = values[~np.isin(values, codes)]
    return bool((others < code).any() and (others > code).any())


def training_limits(X: pd.DataFrame) -> dict[str, list[float]]:
    """Four limits for each numeric predictor, against which new rows are checked.

    The first two are the nearest codes below and above the training values. The last two bound
    any plausible value. They are coarse, so that a saved model holds nobody's own value.
    """
    numbers, limits = X.select_dtypes("number"), {}
    for name, values in zip(numbers, numbers.to_numpy().T, strict=True):
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if low < high:
            step, reach = 10 ** np.floor(np.log10(high - low)), RANGES_AWAY * (high - low)
            ends = np.floor((low - reach) / step), np.ceil((high + reach) / step)
            limits[name] = [*_code_limits(values), *(float(end * step) for end in ends)]
    return limits


def refuse_unlike_training(
    table: Table, X: pd.DataFrame, limits: Mapping[str, Sequence[float]], keep: Iterable[str]
) -> None:
    """Check new rows against `training_limits`, as they may be too few to reveal a code."""
    for name, values in _numbers(table, X, keep):
        if name in limits:
            below, above, least, most = limits[name]
            far = (values <= below) | (values >= above)
            if far.any() and (codes := far & np.isin(values, NINES)).any():
                raise _fault(table, name, values, codes, 'looks like a code for "missing"')
            outside = (values < least) | (values > most)
            allowed = np.isfinite(values).sum() / 2 if len(limits) > MANY_COLUMNS else 0
            if outside.sum() > allowed:
                problem = (
                    "lies far outside the training values: it may be in another unit, or a code"
                )
                raise _fault(table, name, values, outside, problem)


def _code_limits(values: Floats, margin: float = 1.5) -> tuple[float, float]:
    """The nearest codes that lie far below and far above these values."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    above, below = margin * max(high, -low), 0 if low >= 0 else (margin + 0.5) * low - max(high, 0)
    beyond = 10 * NINES.max()
    return (
        float(NINES.max(where=below > NINES, initial=-beyond)),
        float(NINES.min(where=above < NINES, initial=beyond)),
    )


def _numbers(table: Table, X: pd.DataFrame, keep: Iterable[str]) -> Iterator[tuple[str, Floats]]:
    kept, numbers = set(map(table.name, keep)), X.select_dtypes("number")
    columns = zip(numbers, numbers.to_numpy().T, strict=True)
    return ((name, values) for name, values in columns if not (kept and table.name(name) in kept))


def _fault(table: Table, name: str, values: Floats, rows: Mask, problem: str) -> InputError:
    code = f"{values[rows][0]:.15g}"
    advice = (
        f"Declare a code with `missing: {name}={code}` (--missing {name}={code}), or in every "
        f"column with `missing: {code}` (--missing {code}). "
        f"If it is a real value, use `keep: {name}` (--keep {name})."
    )
    return table.fault(rows, name, problem, advice)
