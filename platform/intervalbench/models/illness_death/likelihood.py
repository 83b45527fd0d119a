"""The illness-death likelihood under proportional hazards, with its first two derivatives.

It is a weighted sum of the rows' terms. The parameters come in *sets*, each with a baseline and a
linear predictor. Usually each transition has its own set, but see `transitions.find_links`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.metrics.illness_death import NODES, likelihood_slopes, log_likelihoods, row_paths
from intervalbench.models.illness_death.baseline import PlacedTimes, TransitionBaselines

ROWS_A_BLOCK = 500
"""The rows are taken a block at a time, so that their Jacobians fit in the processor's cache."""
LARGEST_EFFECT = 50.0
NO_HAZARD = -300.0
"""The log hazard ratio of a transition that never happens."""


class TransitionDerivatives(NamedTuple):
    """With s sets of m baseline parameters. A set's first one acts as its linear predictor does."""

    scores: Floats
    """Shape (s m, n): each row's weighted gradient in the baseline parameters."""
    information: Floats
    """Shape (s m, s m): minus the Hessian in the baseline parameters."""
    cross: Floats
    """Shape (s, s m, n): minus the Hessian between each row's linear predictors and those."""


class _PathBlock(NamedTuple):
    rows: slice
    at: PlacedTimes
    """With times on the first axis and rows on the last, which gives NumPy long inner loops."""
    log_weights: Floats
    died: Floats


class TransitionLikelihood:
    """A function of ``theta``, of shape (s, m), and the linear predictors ``eta``, (s, n).

    ``links`` has shape (3, s), with a 1 where a transition uses a set.
    """

    def __init__(
        self, y: Outcomes, baselines: TransitionBaselines, links: Floats, nodes: int = NODES
    ) -> None:
        self.y, self.baselines, self.links = y, baselines, links
        times, log_weights, died = row_paths(y, nodes)
        spans = (slice(first, first + ROWS_A_BLOCK) for first in range(0, len(y), ROWS_A_BLOCK))
        self._blocks = [
            _PathBlock(
                rows,
                baselines.place(times[rows].T.copy()),
                np.asfortranarray(log_weights[rows]),
                died[rows],
            )
            for rows in spans
        ]

    def row_values(self, theta: Floats, eta: Floats) -> Floats:
        """Each row's log-likelihood."""
        return np.concatenate([values for _, values, *_ in self._evaluate(theta, eta, 0)])

    def derivatives(self, theta: Floats, eta: Floats, weights: Floats) -> TransitionDerivatives:
        """The derivatives of the weighted sum.

        A row's Hessian is the mean of its paths' Hessians plus the variance of their gradients.
        """
        (sets, size), full = theta.shape, self.links @ theta
        scores, information = np.empty((theta.size, len(weights))), np.zeros((theta.size,) * 2)
        cross = np.empty((sets, theta.size, len(weights)))
        for block, _, shares, moments in self._evaluate(theta, eta, 2):
            weight, ratio = weights[block.rows], np.exp(self._log_ratios(eta[:, block.rows]))
            by_cumulative = likelihood_slopes(np, shares, block.died)[1].swapaxes(1, 2) * weight
            design, rises = self.baselines.jacobians(full, block.at, moments)
            bends = self.baselines.curvature(full, block.at, moments, by_cumulative * ratio)

            paths = np.zeros((sets, size, *shares.T.shape))
            own_cross = np.zeros((sets, sets, size, len(weight)))
            for k, used in zip(*self.links.nonzero(), strict=True):
                rises[k] *= ratio[k]
                _add_path_gradients(paths[used], k, design, rises[k], block.died)
                own_cross[used, used] -= np.einsum("mtn,tn->mn", rises[k], by_cumulative[k])
                own = slice(used * size, (used + 1) * size)
                information[own, own] -= bends[k]

            paths = paths.reshape(theta.size, *shares.T.shape)
            mean = np.einsum("mpn,pn->mn", paths, shares.T)
            paths -= mean[:, None]
            paths *= np.sqrt(shares.T * weight)
            flat = paths.reshape(theta.size, -1)
            information -= flat @ flat.T
            scores[:, block.rows] = mean * weight
            variance = np.einsum("spn,mpn->smn", paths[::size], paths)
            cross[..., block.rows] = own_cross.reshape(variance.shape) - variance
        return TransitionDerivatives(scores, information, cross)

    def _evaluate(
        self, theta: Floats, eta: Floats, order: int
    ) -> Iterator[tuple[_PathBlock, Floats, Floats, Floats]]:
        """Each block, with its log-likelihoods, its paths' shares and the baselines' moments."""
        for block in self._blocks:
            log_hazards, cumulative, moments = self.baselines.hazards(
                self.links @ theta, block.at, order
            )
            log_ratio = self._log_ratios(eta[:, block.rows])
            log_hazards += log_ratio
            cumulative *= np.exp(log_ratio)
            by_row = log_hazards.swapaxes(1, 2), cumulative.swapaxes(1, 2)
            yield block, *log_likelihoods(np, *by_row, block.log_weights, block.died), moments

    def _log_ratios(self, eta: Floats) -> Floats:
        effects = np.minimum(self.links @ eta, LARGEST_EFFECT)
        return np.where(self.links.any(axis=1, keepdims=True), effects, NO_HAZARD)[:, None]


def _add_path_gradients(
    paths: Floats, transition: int, design: Floats, rise: Floats, died: Floats
) -> None:
    """Add the derivatives of `ill_path` and `healthy_path` in one transition's parameters.

    ``design`` and ``rise`` are those of its log hazard and its cumulative hazard, at the entry,
    the nodes and the end. The last path is the healthy one.
    """
    if transition == 2:
        paths[:, :-1] += rise[:, 1:-1]
        paths[:, :-1] += died * design[:, -1:] - rise[:, -1:]
        return
    paths -= rise[:, 1:]
    paths += rise[:, :1]
    if transition == 0:
        paths[:, :-1] += design[:, 1:-1]
    else:
        paths[:, -1] += died * design[:, -1]
