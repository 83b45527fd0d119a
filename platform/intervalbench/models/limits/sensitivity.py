"""How a model's hazards move with its parameters, which is all that the delta method needs.

A row's curve depends on a few values of its own, such as its linear predictor, and on parameters
that all rows share, such as the baseline's. Working with these keeps the cost of a limit at each
further time independent of the number of predictors.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.weights import people_in_rows

PENALISED = "its coefficients are penalised, and so are biased on purpose"
NO_MAXIMUM = "its likelihood has no maximum"
SAVED_WITHOUT = "it was saved by an earlier release, which kept no covariance for them"


class RowCovariance(NamedTuple):
    """The covariance of each row's h own values and the m shared parameters, in three blocks."""

    own: Floats
    """Of shape (n, h, h)."""
    cross: Floats
    """Of shape (n, h, m)."""
    shared: Floats
    """Of shape (m, m)."""

    def standard_error(self, gradient: Floats) -> Floats:
        """The errors of quantities with this gradient, of shape (n, k, h + m)."""
        own, shared = np.split(gradient, [self.own.shape[1]], axis=-1)
        pulled = (shared.reshape(-1, shared.shape[-1]) @ self.shared).reshape(shared.shape)
        variance = np.einsum("nkm,nkm->nk", pulled + 2 * own @ self.cross, shared)
        return np.sqrt(np.abs(variance + np.einsum("nkh,nkh->nk", own @ self.own, own)))


class Sensitivity(NamedTuple):
    """Some rows' cumulative hazards, with their gradients and their parameters' covariance."""

    at: Callable[[Floats], tuple[Floats, Floats]]
    """For finite times of shape (n, k): the hazards (c, n, k), and the gradients (c, n, k, h + m).

    The first axis has onset and, if the model allows for it, death while healthy.
    """
    covariance: RowCovariance
    first_event: float = 0.0
    """For a baseline of any shape, the time by which the first event had been seen."""
    late_origin: bool = False
    """Whether the fitted hazard is 0 until shortly before then."""


class HasLimits(ABC):
    """An estimator whose predictions have limits without a bootstrap."""

    _only_for_inference: ClassVar[tuple[str, ...]] = ()
    """Attributes that predictions don't need. A bootstrap's refits drop them, to stay small."""

    def _has_parametric_tail(self) -> bool:
        """Whether the fit, and not a convention, gives the curve after the end of follow-up."""
        return False

    @abstractmethod
    def _why_no_limits(self) -> str | None:
        """The reason that this fit has no limits, if it has none."""

    @abstractmethod
    def _sensitivities(self, X: Floats) -> Iterator[tuple[Integers | slice, Sensitivity]]:
        """Each set of encoded rows that share a baseline. A row that is in none has no limits."""


def people_with(event: Mask, y: Outcomes, groups: NDArray[Any] | None) -> float:
    """How many people had this event, in any of their rows."""
    if groups is None:
        return float(people_in_rows(y)[event].sum())
    return float(len(pd.unique(groups[event])))


def small_sample_factor(coefficients: Any, events: Any) -> Floats:
    """What the standard errors of maximum-likelihood coefficients are multiplied by.

    With few events for each coefficient, the estimates are too far from 0 and vary more than their
    curvature says. Both errors are of the order of coefficients / events.
    """
    return np.asarray(1 + coefficients / np.maximum(events, 1))


def row_covariance(design: Floats, covariance: Floats, own: int = 1) -> RowCovariance:
    """The covariance for rows whose ``own`` values are each ``design`` times a set of coefficients.

    ``covariance`` has those sets first, and then the shared parameters.
    """
    (n, p), last = design.shape, own * design.shape[1]
    with_all = np.stack([design @ covariance[k * p : (k + 1) * p] for k in range(own)], axis=1)
    among_own = np.einsum("nhjp,np->nhj", with_all[..., :last].reshape(n, own, own, p), design)
    return RowCovariance(among_own, with_all[..., last:], covariance[last:, last:])


def proportional_sensitivity(
    grid: Floats, baselines: Sequence[Floats], ratios: Floats, covariance: RowCovariance
) -> Sensitivity:
    """The sensitivity of hazards that are each a baseline times the rows' ``ratios`` (c, n).

    A baseline is a table with a row for each time of the ``grid``. Its first column is the
    cumulative hazard, and the others are the derivatives in that baseline's own parameters.
    """
    causes, size = len(baselines), baselines[0].shape[1] - 1
    tables = np.zeros((causes, len(grid), causes * (1 + size)))
    for k, table in enumerate(baselines):
        # A hazard is its own derivative in the row's linear predictor.
        tables[k, :, k] = table[:, 0]
        tables[k, :, causes + k * size : causes + (k + 1) * size] = table[:, 1:]
    rises = np.diff(tables, axis=1)

    def at(times: Floats) -> tuple[Floats, Floats]:
        cell, past = find_cells(grid, times)
        gradients = rises[:, cell] * past[..., None]
        gradients += tables[:, cell]
        gradients *= ratios[..., None, None]
        return np.stack([gradients[k, ..., k] for k in range(causes)]), gradients

    return Sensitivity(at, covariance)


def find_cells(grid: Floats, times: Floats) -> tuple[Integers, Floats]:
    """Each time's cell of the grid, and how far through it the time is. The last cell runs on."""
    cell = (np.searchsorted(grid, times) - 1).clip(0, len(grid) - 2)
    return cell, np.maximum(times - grid[cell], 0) / (grid[cell + 1] - grid[cell])
