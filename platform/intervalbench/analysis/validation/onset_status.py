"""Each row's chance of onset by a time, given its interval, and the error in those chances.

The reference's hazard is first recalibrated on the scored rows. In each period of follow-up it is
multiplied by exp(theta . z), where z holds a constant, the judged model's risk score, the
reference's own score and the entry time. That has two uses. What the judged model knows and the
reference missed is put back, and what both learnt from the same noise is taken out. And the
reference's error then reaches a measure mainly through theta, whose variance is known.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from intervalbench.analysis.cross_fitting import CrossFitted
from intervalbench.analysis.validation.reference import Reference, rough_times
from intervalbench.arrays import Floats, Integers, Mask, Outcomes, Predictors
from intervalbench.data.outcomes import from_origin, has_event, has_follow_up, horizon
from intervalbench.data.weights import at_effective_size, row_weights
from intervalbench.errors import InputError
from intervalbench.metrics.held_out import held_out_rows

PERIODS = 10
# Normal priors on theta: the SD of an effect that all periods share, then of each period's own
# part for the constant and for the scores. Neighbouring periods' own parts are correlated.
SHARED_SD = 1.0
LEVEL_SD = 0.25
SCORE_SD = 0.08
NEIGHBOUR_CORRELATION = 0.7
LARGEST_SCORE = 4.0
HAZARD_RANGE = (1e-12, 30.0)
SMALLEST_FOLD = 10


class OnsetChances(ABC):
    """The chances of onset, and their uncertainty. Rows are those that have follow-up."""

    scores: Floats
    """Each row's gradient of its weighted log-likelihood in theta."""
    precision: Floats
    """That of theta's prior."""
    covariance: Floats
    """That of theta's posterior."""

    def __init__(self, reference: Reference, y: Outcomes) -> None:
        if not np.array_equal(reference.y, y[has_follow_up(y)]):
            raise InputError("The reference was fitted to other rows. Give it the same y.")
        self.reference, self.y = reference, reference.y
        self.weight = row_weights(at_effective_size(self.y))

    @abstractmethod
    def chance(self, time: float) -> Floats:
        """P(onset by ``time``), given what was seen of each row."""

    @abstractmethod
    def chance_gradient(self, time: float) -> Floats:
        """The gradient of each row's `chance` in theta."""

    def variance(self, influence: Floats, gradient: Floats) -> float:
        """A measure's variance over people, from each row's influence and its gradient in theta."""
        direction = self.covariance @ gradient
        totals = np.bincount(self.reference.person, influence + self.scores @ direction)
        # Fitting theta uses up degrees of freedom, which matters in a cohort of a hundred.
        fitted = len(direction) - float((self.covariance * self.precision).sum())
        sampling = totals.var() * len(totals) ** 2 / max(len(totals) - 1 - fitted, 1)
        # The prior adds the error that resampling can't show, such as onset times between visits.
        return float(sampling + direction @ self.precision @ direction)


class Onsets(OnsetChances):
    """The reference, recalibrated for one judged model. Rows are those that have follow-up."""

    def __init__(self, reference: Reference, model: Any, X: Predictors, y: Outcomes) -> None:
        super().__init__(reference, y)
        self.event, edges = has_event(self.y), period_edges(self.y)
        at_edges = reference.cumulative_hazard(edges)
        self.floor = np.column_stack([np.zeros(len(self.y)), at_edges[:, 1:-1]])
        self.ceiling = np.column_stack([at_edges[:, 1:-1], np.full(len(self.y), np.inf)])
        right = np.where(self.event, self.y["right"], self.y["left"])
        ends = np.column_stack([self.y["entry"], self.y["left"], right])
        at_entry, self.at_left, at_right = reference.cumulative_hazard(ends).T
        self.before = self._by_period(at_entry, self.at_left)
        self.within = self._by_period(self.at_left, at_right)
        # An exact time is the limit of a narrow interval, in the period that holds it.
        self.within[np.arange(len(right)), np.searchsorted(edges[1:-1], right)] += HAZARD_RANGE[0]

        survival = held_out_rows(model, X, from_origin(y)).survival(edges)
        judged = period_scores(-np.log(survival.clip(1e-300)), comparable_rows(model, y))
        entry = standardised(self.y["entry"][:, None], np.zeros(len(self.y), int))
        terms = (1.0, judged, period_scores(at_edges, reference.fold), entry)
        self.z = np.stack(np.broadcast_arrays(*terms), axis=1)
        self._fit()

    def chance(self, time: float) -> Floats:
        """P(onset by ``time``) given each row's interval: 0 or 1 wherever the interval tells."""
        chance, unseen = (self.y["right"] <= time).astype(float), self._unseen(time)
        so_far = self._since_last_visit(time).sum(axis=1)
        return np.where(unseen, np.minimum(-np.expm1(-so_far) / self.in_interval, 1), chance)

    def chance_gradient(self, time: float) -> Floats:
        """The gradient of each row's `chance` in theta."""
        so_far = self._since_last_visit(time)
        numerator = np.exp(-so_far.sum(axis=1, keepdims=True)) * so_far
        denominator = (self.chance(time) * (1 - self.in_interval))[:, None] * self.within
        scale = self._unseen(time) / self.in_interval
        return self._in_theta((numerator - denominator * self.ratio) * scale[:, None])

    def _unseen(self, time: float) -> Mask:
        return (self.y["left"] < time) & (time < self.y["right"])

    def _since_last_visit(self, time: float) -> Floats:
        at_time = self.reference.cumulative_hazard(np.array([time]))[:, 0]
        return self._by_period(self.at_left, at_time) * self.ratio

    def _by_period(self, start: Floats, end: Floats) -> Floats:
        """The reference's hazard between two of its cumulative values, split over the periods."""
        spent = np.minimum(end[:, None], self.ceiling) - np.maximum(start[:, None], self.floor)
        return spent.clip(0, HAZARD_RANGE[1])

    def _in_theta(self, by_period: Floats) -> Floats:
        """Each row's gradient in theta, from its gradient in the periods' log hazard ratios."""
        return (self.z * by_period[:, None, :]).reshape(len(self.z), -1)

    def _fit(self) -> None:
        self.precision = prior_precision(*self.z.shape[1:])
        start = np.zeros(len(self.precision))
        theta = minimize(self._loss, start, jac=True, hess=self._hessian, method="trust-exact").x
        self.ratio = self._ratio(theta)
        within = (self.within * self.ratio).sum(axis=1)
        self.in_interval = np.where(self.event, -np.expm1(-within), 1.0)
        self.scores = self._in_theta(self._period_scores(self.ratio))
        # The likelihood isn't concave, and no direction may be less certain than its prior.
        values, vectors = np.linalg.eigh(self._hessian(theta) - self.precision)
        self.covariance = np.linalg.inv(vectors * values.clip(0) @ vectors.T + self.precision)

    def _ratio(self, theta: Floats) -> Floats:
        return np.exp(np.einsum("ick,ck->ik", self.z, theta.reshape(self.z.shape[1:])).clip(max=30))

    def _odds_of_none(self, ratio: Floats) -> Floats:
        """The odds against onset within each event's interval, and 0 for the other rows."""
        within = (self.within * ratio).sum(axis=1)
        return self.event * np.exp(-within) / -np.expm1(-within)

    def _period_scores(self, ratio: Floats) -> Floats:
        slopes = ratio * (self._odds_of_none(ratio)[:, None] * self.within - self.before)
        return self.weight[:, None] * slopes

    def _loss(self, theta: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        ratio, pull = self._ratio(theta), self.precision @ theta
        within = (self.within * ratio).sum(axis=1)[self.event]
        loss = self.weight @ (self.before * ratio).sum(axis=1) + theta @ pull / 2
        loss -= self.weight[self.event] @ np.log(-np.expm1(-within))
        scores = np.einsum("ick,ik->ck", self.z, self._period_scores(ratio))
        return float(loss), pull - scores.ravel()

    def _hessian(self, theta: Floats) -> Floats:
        ratio = self._ratio(theta)
        odds = self._odds_of_none(ratio)
        roots = self._in_theta(
            self.within * ratio * np.sqrt(self.weight * odds * (1 + odds))[:, None]
        )
        own = np.einsum("ick,idk->cdk", self.z * self._period_scores(ratio)[:, None], self.z)
        by_period = np.einsum("cdk,kl->ckdl", own, np.eye(own.shape[-1]))
        return roots.T @ roots - by_period.reshape(self.precision.shape) + self.precision


def comparable_rows(model: Any, y: Outcomes) -> Integers:
    """For each row with follow-up, a label shared by the rows whose risks are comparable.

    A fold with many events gets a model that saw few, so a cross-fitted model's risks compare only
    within a fold. Folds too small for that, as in leave-one-out, are pooled.
    """
    followed = has_follow_up(y)
    if isinstance(model, CrossFitted) and followed.sum() >= SMALLEST_FOLD * len(model.models):
        return np.unique(model.fold[followed], return_inverse=True)[1]
    return np.zeros(followed.sum(), int)


def centred(values: Floats, label: Integers, weight: Floats | None = None) -> Floats:
    """Each column, less its mean among the rows with the same label."""
    result = values.astype(float)
    for each in np.unique(label):
        rows = label == each
        result[rows] -= np.average(values[rows], 0, None if weight is None else weight[rows])
    return result


def period_edges(y: Outcomes) -> Floats:
    """Halfway between even steps and the events' quantiles, so that late periods are short too."""
    shares, times, end = np.arange(1, PERIODS + 1) / PERIODS, rough_times(y), horizon(y)
    onsets = np.concatenate([[times.min(), end], times[has_event(y)]])
    even = times.min() + shares * (end - times.min())
    return np.append(y["entry"].min(), (np.quantile(onsets, shares) + even) / 2)


def period_scores(at_edges: Floats, label: Integers) -> Floats:
    """For each period, the standardised log of the hazard run up by its end."""
    return standardised(np.log((at_edges[:, 1:] - at_edges[:, :1]).clip(1e-6, 1e3)), label)


def standardised(values: Floats, label: Integers) -> Floats:
    deviations = centred(values, label)
    spread = deviations.std(axis=0)
    scaled = deviations / np.where(spread > 1e-9 * np.abs(values).max(axis=0), spread, np.inf)
    return scaled.clip(-LARGEST_SCORE, LARGEST_SCORE)


def prior_precision(terms: int, periods: int) -> Floats:
    apart = np.abs(np.subtract.outer(np.arange(periods), np.arange(periods)))
    own = [LEVEL_SD, *[SCORE_SD] * (terms - 1)]
    blocks = (SHARED_SD**2 + sd**2 * NEIGHBOUR_CORRELATION**apart for sd in own)
    return block_diag(*map(np.linalg.inv, blocks))
