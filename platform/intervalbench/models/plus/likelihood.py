"""The interval likelihood, averaged over the posterior of each row's level, and its derivatives."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_event, is_exact
from intervalbench.models.plus.curves import (
    CEILING,
    LARGEST_LOG,
    LEVEL,
    ROW_HEADS,
    CurveAxes,
    Heads,
    clock_slopes,
    link_integral,
    link_slopes,
    log_hazard_jacobian,
    normal_nodes,
    spans,
)

NODES, NODE_WEIGHTS = normal_nodes(3)
ROWS_PER_PASS = 256
"""Each row's derivatives take 10 kB of temporary arrays, and this many rows fit in the cache."""
EXACT_WIDTH = 1e-5
"""An exact time is an interval of this relative width, whose probability is a scaled density."""


class LossDerivatives(NamedTuple):
    """The loss's gradient and Gauss-Newton curvature.

    ``row`` stands for the heads that have a value for each row, and ``shared`` for the log slopes
    of the clock and the link. The fields with two names are blocks of the curvature.
    """

    row: Floats
    shared: Floats
    row_row: Floats
    row_shared: Floats
    shared_shared: Floats


class PlusLikelihood:
    """The negative log-likelihood as a function of the heads.

    The axes of its arrays are rows, quadrature nodes, and the three times: entry, left and right.
    """

    def __init__(self, y: Outcomes, axes: CurveAxes) -> None:
        left = _opened_left(y)
        times = np.column_stack([y["entry"], left, y["right"]])
        seen = (times > 0) & np.isfinite(times)
        self.axes = axes
        self.spans = spans(axes, np.log(np.where(seen, times, 1.0))) * seen[..., None]
        self.seen = seen[:, None, :]
        self.event = has_event(y)[:, None]
        self.has_time_before = (left > y["entry"])[:, None]
        self.weight: Floats = np.ones(len(y))
        self.spread = np.zeros(len(y))

    def row_losses(self, heads: Heads) -> Floats:
        """Each row's weighted negative log-likelihood, averaged over its level."""
        _, hazard = self._hazards(heads, clock_slopes(self.axes, heads))
        before, within = self._increments(hazard)
        loss = before * self.has_time_before - np.log(-np.expm1(-within)) * self.event
        return loss @ NODE_WEIGHTS * self.weight

    def slopes(self, heads: Heads) -> LossDerivatives:
        """The derivatives of the total loss with respect to the heads."""
        starts = range(0, len(self.weight), ROWS_PER_PASS)
        parts = [
            self._of(rows)._slopes([head[rows] for head in heads[:ROW_HEADS]] + heads[ROW_HEADS:])
            for rows in (slice(start, start + ROWS_PER_PASS) for start in starts)
        ]
        row, shared, row_row, row_shared, shared_shared = zip(*parts, strict=True)
        total = np.sum(shared, axis=0)
        # The shared values are logs of slopes, so the chain rule adds their gradient to the
        # diagonal. Where a slope tends to 0, this is the only curvature that it has.
        from_logs = np.diag(np.maximum(total, 0))
        return LossDerivatives(
            row=np.concatenate(row),
            shared=total,
            row_row=np.concatenate(row_row),
            row_shared=np.concatenate(row_shared),
            shared_shared=np.sum(shared_shared, axis=0) + from_logs,
        )

    def _of(self, rows: slice) -> Self:
        part = copy(self)
        vars(part).update({k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)})
        return part

    def _slopes(self, heads: Heads) -> LossDerivatives:
        clock = clock_slopes(self.axes, heads)
        z, hazard = self._hazards(heads, clock)
        chained = self._gradient_and_roots(hazard) @ log_hazard_jacobian(
            heads, clock, self.spans, z
        )
        gradient = chained[:, :, 0].sum(axis=1)
        roots = chained[:, :, 1:].reshape(len(z), -1, chained.shape[-1])
        by_row = roots[..., :ROW_HEADS].transpose(0, 2, 1) @ roots
        flat = roots.reshape(-1, roots.shape[-1])
        return LossDerivatives(
            row=gradient[:, :ROW_HEADS],
            shared=gradient[:, ROW_HEADS:].sum(axis=0),
            row_row=by_row[..., :ROW_HEADS],
            row_shared=by_row[..., ROW_HEADS:],
            shared_shared=(flat.T @ flat)[ROW_HEADS:, ROW_HEADS:],
        )

    def _hazards(self, heads: Heads, clock: Floats) -> tuple[Floats, Floats]:
        """The link's argument, and the cumulative hazard."""
        level = heads[LEVEL][:, None] + self.spread[:, None] * NODES
        z = level[..., None] + np.einsum("itk,ik->it", self.spans, clock)[:, None, :]
        offset = self.axes["pivot"] + heads[CEILING][:, None, None]
        log_hazard = offset + link_integral(link_slopes(heads), z)
        return z, np.exp(np.clip(log_hazard, -200, LARGEST_LOG)) * self.seen

    def _increments(self, hazard: Floats) -> tuple[Floats, Floats]:
        """H(left) - H(entry) and H(right) - H(left), with 1 in the rows that lack that span."""
        entry, left, right = np.moveaxis(hazard, -1, 0)
        return (
            np.where(self.has_time_before, np.maximum(left - entry, 1e-13 * left), 1.0),
            np.where(self.event, np.maximum(right - left, 1e-13 * right), 1.0),
        )

    def _gradient_and_roots(self, hazard: Floats) -> Floats:
        """The gradient with respect to the three log hazards, then three rows R with curvature R'R.

        That curvature is exact without an entry time. With one, it leaves out a negative part.
        """
        before, within = self._increments(hazard)
        pull = within * np.exp(-within) / -np.expm1(-within) * self.event
        d_before = hazard * [-1, 1, 0] * self.has_time_before[..., None]
        d_log_within = hazard * [0, -1, 1] / within[..., None]
        stiffness = np.maximum(pull * (within + pull - 1), 0)
        narrowness = -pull * d_log_within[..., 1] * d_log_within[..., 2]
        weight = (self.weight[:, None] * NODE_WEIGHTS)[..., None]
        rows = [
            weight * (d_before - pull[..., None] * d_log_within),
            np.sqrt(weight / before[..., None]) * d_before,
            np.sqrt(weight * stiffness[..., None]) * d_log_within,
            np.sqrt(weight * narrowness[..., None]) * [0, -1, 1],
        ]
        return np.stack(rows, axis=2)


def _opened_left(y: Outcomes) -> Floats:
    """The left ends, with each exact time opened into an interval."""
    exact = is_exact(y)
    distinct = np.unique(y["left"][exact])
    width = EXACT_WIDTH * y["left"]
    # Times with many ties were rounded. As densities, they would reward a spike at each value.
    if 3 <= len(distinct) <= exact.sum() / 2:
        width = np.maximum(width, np.diff(distinct).min())
    return np.maximum(y["left"] - width * exact, y["entry"])
