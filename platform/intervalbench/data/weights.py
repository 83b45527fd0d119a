"""Weights, which travel with the outcome as one more field of ``y``.

A *count* says how many people a row describes. A *sampling weight* says how many people in the
population one sampled person stands for. Both give the same estimates, but a count adds information
and a sampling weight doesn't. Because they are in ``y``, weights follow their rows through every
split and Pipeline, and `as_outcomes` can refuse them for a calculation that would ignore them.
"""

import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Integers, Mask, Outcomes, Predictors
from intervalbench.data.weight_kinds import likely_kind
from intervalbench.errors import InputError, UnsupportedDataError

type WeightKind = Literal["counts", "sampling"]

FIELDS: dict[WeightKind, str] = {"counts": "count", "sampling": "sampling_weight"}
"""The field of ``y`` for each kind. `intervals` takes a keyword of the same name."""
MOST_PEOPLE = 2_000_000
MOST_CELLS = 200_000_000
"""Counts are turned into a row for each person up to this many people, and values of predictors."""


def weight_kind(y: Outcomes) -> WeightKind | None:
    """The kind of weights that the outcome has, if any."""
    names = y.dtype.names or ()
    return next((kind for kind, field in FIELDS.items() if field in names), None)


def weights_of(y: Outcomes) -> Floats | None:
    """The outcome's weights, or None."""
    kind = weight_kind(y)
    return None if kind is None else np.ascontiguousarray(y[FIELDS[kind]])


def row_weights(y: Outcomes) -> Floats:
    """The outcome's weights, which are all 1 if it has none."""
    weights = weights_of(y)
    return np.ones(len(y)) if weights is None else weights


def people_in_rows(y: Outcomes) -> Floats:
    """How many people were observed in each row: its count, or else 1."""
    return row_weights(y) if weight_kind(y) == "counts" else np.ones(len(y))


def with_weights(
    y: Outcomes,
    values: ArrayLike,
    kind: WeightKind,
    name_row: Callable[[int], str] = "Row {} (counting from 0)".format,
) -> Outcomes:
    """A copy of the outcome with these weights, once they have been checked."""
    if weight_kind(y):
        raise InputError("The outcome already has weights. Give them only once.")
    weights = _as_numbers(values, len(y))
    faults = {
        "the weight is missing": np.isnan(weights),
        "a weight must be finite, and 0 or more": np.isinf(weights) | (weights < 0),
        "a count must be a whole number": (kind == "counts") & (weights != weights.round()),
    }
    for fault, found in faults.items():
        if found.any():
            row = int(found.argmax())
            value = "" if np.isnan(weights[row]) else f" (weight {weights[row]:.10g})"
            raise InputError(f"{name_row(row)}: {fault}{value}.")
    plain = list(y.dtype.names or ())
    weighted = np.empty(len(y), [*((name, y.dtype[name]) for name in plain), (FIELDS[kind], float)])
    weighted[plain], weighted[FIELDS[kind]] = y, weights
    return weighted


def without_weights(y: Outcomes) -> Outcomes:
    """The outcome with every row counting once."""
    kept = [name for name in y.dtype.names or () if name not in FIELDS.values()]
    return y[kept].astype([(name, y.dtype[name]) for name in kept]) if weight_kind(y) else y


def with_sample_weight(y: Outcomes, sample_weight: ArrayLike | None, X: Predictors) -> Outcomes:
    """The outcome with scikit-learn's ``sample_weight``, of its `likely_kind`. X may be None."""
    if sample_weight is None:
        return y
    weights, y = _as_numbers(sample_weight, len(y)), np.asarray(y)
    if not {"left", "right"} <= set(y.dtype.names or ()):
        return y  # `as_outcomes` says what is wrong with it.
    kind = likely_kind(weights, X if np.shape(X)[:1] == y.shape else np.empty((len(y), 0)), y)
    if kind != "counts" and (weights == weights.round()).all():
        guess = "look like sampling weights" if kind else "may be counts"
        warnings.warn(
            f"These whole numbers {guess}, and are treated as such. To say which they are, give "
            "intervals(..., count=w) or intervals(..., sampling_weight=w).",
            stacklevel=3,
        )
    return with_weights(y, weights, kind or "counts")


def row_of_each_person(y: Outcomes, columns: int) -> Integers:
    """Each row's position, repeated as often as its count. ``columns`` is the table's width."""
    counts = people_in_rows(y)
    if (total := counts.sum()) > (most := min(MOST_PEOPLE, MOST_CELLS // max(columns, 1))):
        raise UnsupportedDataError(
            f"The counts add up to {total:,.0f} people. This needs a row for each, and the limit "
            f"is {most:,}. If they are sampling weights, say so (--weights-are sampling)."
        )
    return np.repeat(np.arange(len(y)), counts.astype(int))


def at_effective_size(y: Outcomes) -> Outcomes:
    """The outcome with any sampling weights scaled to add up to Kish's effective sample size.

    Their unit is arbitrary, but penalties and priors depend on how much information there is.
    """
    if weight_kind(y) != "sampling":
        return y
    scaled, share = y.copy(), row_weights(y) / row_weights(y).max()
    scaled[FIELDS["sampling"]] = share * share.sum() / (share @ share)
    return scaled


def representative_rows(weights: Floats | None, person: Integers, seed: int) -> Mask:
    """Rows kept with chances in proportion to their weights, and so like a simple random sample.

    A method that can't weigh rows is right on these. A person's rows share one random number.
    """
    if weights is None:
        return np.ones(len(person), dtype=bool)
    # A spawned stream can't repeat numbers that the same seed gave to a simulation or a split.
    (rng,) = np.random.default_rng(seed).spawn(1)
    return rng.random(len(person))[person] < weights / weights.max()


def weighted_quantile(values: Floats, shares: ArrayLike, weights: Floats | None) -> Floats:
    """Quantiles of a vector, which are NumPy's usual ones if there are no weights."""
    at = np.asarray(shares, dtype=float)
    if weights is None:
        return np.asarray(np.quantile(values, at))
    return np.asarray(np.quantile(values, at, weights=weights, method="inverted_cdf"))


def weights_declined(who: str, kind: WeightKind | None) -> UnsupportedDataError:
    """The error for a model or an analysis that was given weights, and can't use them."""
    if kind == "counts":
        return UnsupportedDataError(f"{who} can't take counts. Give it a row for each person.")
    return UnsupportedDataError(f"{who} can't take sampling weights.")


def _as_numbers(values: ArrayLike, rows: int) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Weights must be numbers: {error}.") from None
    if numbers.shape != (rows,):
        raise InputError(f"There are {rows} rows, but the weights have shape {numbers.shape}.")
    return numbers
