"""Each row's chance of onset by a time, when onset may also have come unseen before a death.

This does for an outcome with death what onset_status.py does for one without. The reference's three
hazards are taken as constant within the cells of a fine grid, and each is recalibrated on the
scored rows, period by period. A row then has one path for each cell in which its onset may lie, and
one path with no onset. Given what was seen, the paths' shares of its likelihood are their chances.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import exprel, logsumexp

from intervalbench.analysis.validation import onset_status
from intervalbench.analysis.validation.onset_status import OnsetChances, comparable_rows
from intervalbench.analysis.validation.reference import Reference
from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.outcomes import has_event, has_follow_up, is_exact
from intervalbench.metrics.death_scores import allows_for_death, held_out_risk
from intervalbench.metrics.held_out import last_step
from intervalbench.metrics.illness_death import IMPOSSIBLE, healthy_path, ill_path

CELLS_A_PERIOD = 6
MOST_STEPS = 40
TOLERANCE = 1e-3
"""Recalibration stops when a step gains less than this in log posterior."""


class _Stretch(NamedTuple):
    """Where one stretch of each row's time begins in each cell, and its length there."""

    start: Floats
    length: Floats

    @classmethod
    def between(cls, first: Floats, last: Floats, grid: Floats) -> Self:
        ends = grid.clip(first[:, None], last[:, None])
        return cls(ends[:, :-1], np.diff(ends))

    def share_by(self, time: float) -> Floats:
        """How much of each cell's part has passed by ``time``."""
        passed = (time - self.start).clip(0, self.length)
        return np.divide(passed, self.length, out=np.zeros_like(passed), where=self.length > 0)


class OnsetsWithDeath(OnsetChances):
    """The illness-death reference, recalibrated for one judged model."""

    def __init__(self, reference: Reference, model: Any, X: Predictors, y: Outcomes) -> None:
        super().__init__(reference, y)
        edges = onset_status.period_edges(self.y)
        steps = np.arange(CELLS_A_PERIOD * (len(edges) - 1) + 1) / CELLS_A_PERIOD
        grid = np.interp(steps, np.arange(len(edges)), edges)
        cumulative = reference.cumulative_hazard(grid)
        self.unadjusted = np.diff(cumulative).clip(*onset_status.HAZARD_RANGE) / np.diff(grid)
        self._lay_out_paths(grid)

        own = _by_transition(cumulative[..., ::CELLS_A_PERIOD], reference.fold)
        entry = onset_status.standardised(self.y["entry"][:, None], np.zeros(len(self.y), int))
        terms: list[Any] = [1.0, *_judged_scores(model, X, y, edges), own, entry]
        self.z = np.stack(np.broadcast_arrays(*terms), axis=2)
        self._fit()

    def chance(self, time: float) -> Floats:
        """P(onset by ``time``), given each row's visits and its death or last news."""
        chance = (self.shares * self._onset_by(time)).sum(axis=1).clip(0, 1)
        return np.where(self.y["right"] <= time, 1.0, chance)

    def chance_gradient(self, time: float) -> Floats:
        """The gradient of each row's `chance` in theta."""
        onset = self._onset_by(time)
        slopes = self._slopes(self.shares * (onset - self.chance(time)[:, None]), self.hazards)
        # For those who were healthy at the last news, theta also moves the risk that lies ahead.
        share = self.ahead.share_by(time)
        onsets = self.shares[:, -1:] * self.onsets_ahead * share
        later = onsets.sum(axis=1, keepdims=True) - onsets.cumsum(axis=1)
        slopes[:2] -= self.hazards[:2] * self.ahead.length * (later + onsets * share / 2)
        slopes[0] += onsets
        return self._in_theta(slopes)

    def _lay_out_paths(self, grid: Floats) -> None:
        y, cells = self.y, np.arange(len(grid) - 1)

        def cell_of(times: Floats) -> Floats:
            return 1.0 * (np.searchsorted(grid[1:-1], times)[:, None] == cells)

        last = np.where(has_event(y), y["right"], y["end"])
        self.followed = _Stretch.between(y["entry"], y["end"], grid)
        self.unseen = _Stretch.between(y["left"], last, grid)
        self.ahead = _Stretch.between(y["end"], np.where(y["died"], y["end"], grid[-1]), grid)
        widths = np.where(is_exact(y)[:, None], cell_of(last), self.unseen.length)
        with np.errstate(divide="ignore"):
            self.log_weights = np.log(np.column_stack([widths, ~has_event(y)])).clip(IMPOSSIBLE)
        # A path's onset is in the middle of its cell's part of the interval.
        onset = self.unseen.start + self.unseen.length / 2
        self.before_onset = (onset - self.followed.start).clip(0, self.followed.length)
        self.death_cell = cell_of(y["end"]) * y["died"][:, None]

    def _onset_by(self, time: float) -> Floats:
        """Each path's chance of an onset by ``time``. On the last path it can only lie ahead."""
        ahead = (self.onsets_ahead * self.ahead.share_by(time)).sum(axis=1)
        seen = self.y["right"][:, None] <= time
        return np.column_stack([np.where(seen, 1.0, self.unseen.share_by(time)), ahead])

    def _paths(self, hazards: Floats) -> tuple[float, Floats]:
        """The log-likelihood of all rows, and each row's shares of its own."""
        spent = hazards * self.followed.length
        to_onset = spent.cumsum(axis=2) - spent + hazards * self.before_onset
        to_end = spent.sum(axis=2, keepdims=True)
        logs = np.log(hazards)
        at_death = (logs * self.death_cell).sum(axis=2, keepdims=True)
        while_ill = to_end[2] - to_onset[2]
        weights = self.log_weights
        ill = ill_path(weights[:, :-1], to_onset[:2].sum(0), logs[0], while_ill, at_death[2], 1)
        healthy = healthy_path(weights[:, -1:], to_end[:2].sum(axis=0), at_death[1], 1)
        paths = np.hstack([ill, healthy])
        totals = logsumexp(paths, axis=1, keepdims=True)
        return float(self.weight @ totals[:, 0]), np.exp(paths - totals)

    def _slopes(self, weights: Floats, hazards: Floats) -> Floats:
        """The weighted sum of the paths' slopes in the log hazards: transitions less exposure."""
        onsets, healthy = weights[:, :-1], weights[:, -1:]
        ill = onsets.sum(axis=1, keepdims=True)
        time_ill = onsets.cumsum(axis=1) * self.followed.length - onsets * self.before_onset
        time_healthy = (ill + healthy) * self.followed.length - time_ill
        transitions = np.stack([onsets, healthy * self.death_cell, ill * self.death_cell])
        return transitions - hazards * np.stack([time_healthy, time_healthy, time_ill])

    def _in_theta(self, by_cell: Floats) -> Floats:
        """Each row's gradient in theta, from its gradient in the cells' log hazards."""
        by_period = by_cell.reshape(3, len(self.y), -1, CELLS_A_PERIOD).sum(axis=3)
        return np.einsum("tick,tik->itck", self.z, by_period).reshape(len(self.y), -1)

    def _hazards(self, theta: Floats) -> Floats:
        effects = np.einsum("tick,tck->tik", self.z, theta.reshape(3, *self.z.shape[2:]))
        return self.unadjusted * np.exp(effects.clip(-30, 30)).repeat(CELLS_A_PERIOD, axis=2)

    def _fit(self) -> None:
        """Maximise the posterior by scoring, with the rows' own scores for the information."""
        self.precision = np.kron(np.eye(3), onset_status.prior_precision(*self.z.shape[2:]))
        theta, self.hazards = np.zeros(len(self.precision)), self.unadjusted
        best, self.shares = self._paths(self.hazards)
        for _ in range(MOST_STEPS):
            scores = self._in_theta(self._slopes(self.shares, self.hazards))
            self.scores = self.weight[:, None] * scores
            self.covariance = np.linalg.inv(self.scores.T @ scores + self.precision)
            gradient = self.scores.sum(axis=0) - self.precision @ theta
            step = self.covariance @ gradient
            while step @ gradient > TOLERANCE:
                hazards = self._hazards(tried := theta + step)
                likelihood, shares = self._paths(hazards)
                if (posterior := likelihood - float(tried @ self.precision @ tried) / 2) > best:
                    theta, best, self.hazards, self.shares = tried, posterior, hazards, shares
                    break
                step /= 2
            else:
                break
        leaving = self.hazards[:2].sum(axis=0) * self.ahead.length
        healthy = np.exp(leaving - leaving.cumsum(axis=1))
        self.onsets_ahead = healthy * self.hazards[0] * self.ahead.length * exprel(-leaving)


def _judged_scores(model: Any, X: Predictors, y: Outcomes, edges: Floats) -> list[Floats]:
    """Scores of the model's risk in each period and, if it has them, of its three hazards."""
    followed, label = has_follow_up(y), comparable_rows(model, y)
    risk = held_out_risk(model, X, edges, np.full(len(y), edges[0]))[followed]
    scores = [onset_status.period_scores(-np.log1p(-risk.clip(max=1 - 1e-12)), label)]
    estimator, rows = last_step(model, X)
    if allows_for_death(estimator):
        hazards = np.asarray(estimator.predict_transition_hazards(rows, edges))
        scores.append(_by_transition(hazards[:, followed], label))
    return scores


def _by_transition(at_edges: Floats, label: Any) -> Floats:
    return np.stack([onset_status.period_scores(each, label) for each in at_edges])
