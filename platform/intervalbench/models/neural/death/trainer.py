"""Training on NumPy, with the gradient in closed form. It needs no PyTorch and no compiler."""

from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.metrics.illness_death import likelihood_slopes
from intervalbench.models.neural.death.equation import (
    LARGEST_LOG_RATIO,
    PENALISED,
    flat_places,
    knot_inputs,
    knot_ratios,
    path_likelihoods,
    run_layers,
    solve,
)
from intervalbench.models.neural.optimiser import adam_rates, adam_update
from intervalbench.models.neural.training import TrainingTask, validation_losses
from intervalbench.models.neural.weights import WeightLayout, layers_of

ROWS_A_BLOCK = 500
"""Held-out rows are scored a block at a time, so that the layers fit in the processor's cache."""


class DeathTrainer:
    """Trains one task, with its folds along the leading axis."""

    def __init__(self, task: TrainingTask) -> None:
        self.task, self._knots = task, task.outcomes["widths"].shape[-1] + 1
        self.layout = WeightLayout({name: each.shape[1:] for name, each in task.initial.items()})
        buffers = np.zeros((5, len(task.folds), self.layout.size), dtype=task.X.dtype)
        self.weights, self._gradient, self._mean, self._square, self._best = buffers
        self.layout.write(task.initial, self.weights)
        self._named, self._slopes = map(self.layout.views, (self.weights, self._gradient))
        self._l1, self._updates = np.zeros_like(self.weights[:1]), 0
        self.layout.views(self._l1)[PENALISED][:] = task.l1
        task.history.untrained = self.validation_loss()

    # A network that overflows is reported by the stopping rule.
    @np.errstate(over="ignore", invalid="ignore")
    def advance(self) -> None:
        """Train for one epoch, and record it in the task's history."""
        task, history = self.task, self.task.history
        for rows in task.folds.batches(task.batch_size, task.rng):
            gradient, self._updates = self.differentiate(rows), self._updates + 1
            norm = np.linalg.norm(gradient, axis=1, keepdims=True)
            rates = adam_rates(np, task.learning_rate, self._updates, norm, 1.0)
            single = [np.asarray(each, dtype=gradient.dtype) for each in rates]
            adam_update(np, self.weights, self._mean, self._square, gradient, self._l1, single)
        if history.record(self.validation_loss(), accurate=True):
            self._best[:] = self.weights
        if history.ended:
            history.weights = self.layout.read(self._best, like=task.initial)

    def losses(self, rows: Integers) -> Floats:
        """The negative log-likelihoods of rows of shape (folds, n), under their folds' networks."""
        X, at = self._take(rows)
        ratios = knot_ratios(np, run_layers(np, self._named, X, self._knots)[-1], at)
        return -path_likelihoods(np, *solve(np, ratios, at), at)[0]

    def validation_loss(self) -> float:
        """The held-out negative log-likelihood, as the mean over folds."""
        rows, shares = self.task.folds.validation, self.task.folds.shares
        blocks = np.array_split(rows, rows.size // ROWS_A_BLOCK + 1, axis=1)
        losses = np.hstack([self.losses(block) for block in blocks if block.size])
        return float(validation_losses(losses, shares).sum())

    def differentiate(self, rows: Integers) -> Floats:
        """The gradient of each fold's mean loss, in a buffer that the next call writes over."""
        X, at = self._take(rows)
        *layers, log_ratios = run_layers(np, self._named, X, self._knots)
        by_sums = _log_ratio_slopes(knot_ratios(np, log_ratios, at), at).reshape(log_ratios.shape)
        by_sums = (by_sums / -rows.shape[1]).astype(X.dtype)
        # A ratio that is at its limit may be drawn back, but is pushed no further.
        by_sums[(np.abs(log_ratios) > LARGEST_LOG_RATIO) & (by_sums * log_ratios < 0)] = 0

        (by_first, by_first_bias), *slopes = layers_of(self._slopes)
        ones = np.ones((1, by_sums.shape[1]), dtype=X.dtype)
        later = zip(layers, layers_of(self._named)[1:], slopes, strict=True)
        for values, (weight, _), (by_weight, by_bias) in reversed(list(later)):
            by_weight[:], by_bias[:] = values.mT @ by_sums, ones @ by_sums
            by_sums = by_sums @ weight.mT
            by_sums *= values > 0
        by_sums = by_sums.reshape(*rows.shape, self._knots, -1)
        by_knot = by_sums.sum(axis=1)
        by_first[:, :1] = knot_inputs(np, self._knots, X).T @ by_knot
        by_first[:, 1:] = X.mT @ by_sums.sum(axis=2)
        by_first_bias[:] = by_knot.sum(axis=1, keepdims=True)
        return self._gradient

    def _take(self, rows: Integers) -> tuple[Floats, dict[str, Floats]]:
        at = {name: each.take(rows, axis=0) for name, each in self.task.outcomes.items()}
        return self.task.X.take(rows, axis=0), at


def _log_ratio_slopes(ratios: Floats, at: dict[str, Any]) -> Floats:
    """The log-likelihoods' derivatives in the network's outputs: shape (folds, n, knots, 3)."""
    ratio, cumulative = solve(np, ratios, at)
    _, shares = path_likelihoods(np, ratio, cumulative, at)
    by_log, by_cumulative = (
        np.moveaxis(s, 0, 2) for s in likelihood_slopes(np, shares, at["died"])
    )

    places = flat_places(ratios, at["segment"]).ravel()

    def by_segment(values: Floats) -> Floats:
        sums = np.bincount(places, values.ravel(), ratios.size)
        return sums.reshape(ratios.shape).astype(float, copy=False)

    by_height = by_cumulative * at["elapsed"] / 2
    by_ratio = by_log / ratio + by_height
    by_last = by_ratio * at["fraction"]
    found = by_segment(by_ratio - by_last + by_height)
    # A whole segment's rise counts towards every time in a later segment.
    by_rise = by_segment(by_cumulative)[..., :0:-1].cumsum(axis=-1)[..., ::-1] * at["widths"] / 2
    found[..., :-1] += by_rise
    found[..., 1:] += by_rise + by_segment(by_last)[..., :-1]
    return (found * ratios).mT @ at["outputs"]
