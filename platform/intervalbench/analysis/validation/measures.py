"""Measures of risks at one time, against statuses that are known only as chances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from intervalbench.analysis.validation.onset_status import centred
from intervalbench.arrays import Floats, Integers

SMALLEST_RISK = 1e-6
NEWTON_STEPS = 50


class RowsAtRisk(NamedTuple):
    """The rows that have entered by one time."""

    chance: Floats
    """The chance of onset by that time, given the row's interval."""
    risk: Floats
    """The risk that the judged model predicts, given no onset by entry."""
    elapsed: Floats
    """The time since entry."""
    fold: Integers
    """Risks are compared only between rows of one fold."""
    weight: Floats
    """The sampling weight, or 1."""

    @property
    def share(self) -> Floats:
        """Each row's share of the total weight."""
        return self.weight / self.weight.sum()


class MeasureEstimate(NamedTuple):
    """A measure, with the derivatives from which its variance follows."""

    value: float
    by_weight: Floats
    """The derivative in the log of each row's weight, which is the row's influence."""
    by_chance: Floats
    """The derivative in each row's chance of onset."""


def brier(rows: RowsAtRisk) -> MeasureEstimate:
    """The expected squared difference between the status and the risk."""
    losses = rows.chance * (1 - rows.risk) ** 2 + (1 - rows.chance) * rows.risk**2
    value = float(rows.share @ losses)
    return MeasureEstimate(value, rows.share * (losses - value), rows.share * (1 - 2 * rows.risk))


def scaled_brier(rows: RowsAtRisk) -> MeasureEstimate | None:
    """One minus the ratio to the Brier score of the best forecast that has no predictors.

    That forecast is the share with onset. With delayed entry it is a smooth function of the time
    since entry, so that a model gets no credit for knowing how long each person was at risk.
    """
    if not _has_both_statuses(rows):
        return None
    risk = np.full(len(rows.risk), rows.share @ rows.chance)
    if np.ptp(rows.elapsed) > 0:
        share = rows.elapsed / rows.elapsed.max()
        design = np.column_stack([np.ones(len(share)), np.log(share), share])
        risk = -np.expm1(-_hazard(design @ _regress(design, rows.chance, rows.weight)[0]))
    own, null = brier(rows), brier(rows._replace(risk=risk))
    if null.value < SMALLEST_RISK:
        return None
    ratio = own.value / null.value
    return MeasureEstimate(
        1 - ratio,
        (ratio * null.by_weight - own.by_weight) / null.value,
        (ratio * null.by_chance - own.by_chance) / null.value,
    )


def auc(rows: RowsAtRisk) -> MeasureEstimate | None:
    """The chance that a row with onset has a higher risk than one without. Ties count half."""
    case, control = rows.weight * rows.chance, rows.weight * (1 - rows.chance)
    # For each row: the other rows' controls and cases, and how many of them it is in order with.
    controls, cases, below, above = np.zeros((4, len(case)))
    for fold in np.unique(rows.fold):
        at = rows.fold == fold
        rank = np.unique(rows.risk[at].round(12), return_inverse=True)[1]
        with_onset, without = np.bincount(rank, case[at]), np.bincount(rank, control[at])
        controls[at], cases[at] = without.sum() - control[at], with_onset.sum() - case[at]
        below[at] = (without.cumsum() - without / 2)[rank] - control[at] / 2
        above[at] = (with_onset[::-1].cumsum()[::-1] - with_onset / 2)[rank] - case[at] / 2
    pairs = case @ controls
    if not (_has_both_statuses(rows) and pairs > SMALLEST_RISK):
        return None
    value = float(np.clip(case @ below / pairs, 0, 1))
    as_case, as_control = (below - value * controls) / pairs, (above - value * cases) / pairs
    influence = case * as_case + control * as_control
    return MeasureEstimate(value, influence, rows.weight * (as_case - as_control))


def calibration_slope(rows: RowsAtRisk) -> MeasureEstimate | None:
    """The slope of the status on the risk, both on the complementary log-log scale."""
    log_hazard = np.log(-np.log1p(-rows.risk.clip(SMALLEST_RISK, 1 - SMALLEST_RISK)))
    design = np.column_stack(
        [np.ones(len(log_hazard)), centred(log_hazard, rows.fold, rows.weight)]
    )
    if not _has_both_statuses(rows) or design[:, 1].std() < 1e-8:
        return None
    coef, converged = _regress(design, rows.chance, rows.weight)
    if not converged:
        return None
    score, by_chance, curvature = rows.weight * _derivatives(design @ coef, rows.chance)
    leverage = design @ np.linalg.pinv(design.T * curvature @ design)[1]
    return MeasureEstimate(coef[1], leverage * score, leverage * by_chance)


def observed_expected(rows: RowsAtRisk) -> MeasureEstimate | None:
    """The number of onsets over the number that the risks add up to."""
    expected = rows.weight @ rows.risk
    if expected <= 0:
        return None
    ratio = float(rows.weight @ rows.chance / expected)
    by_chance = rows.weight / expected
    return MeasureEstimate(ratio, (rows.chance - ratio * rows.risk) * by_chance, by_chance)


def proportion_limits(value: float, margins: Floats) -> Floats:
    return expit(logit(value) + margins / (value * (1 - value)))


def _ratio_limits(value: float, margins: Floats) -> Floats:
    return value * np.exp(margins / value)


def _gain_limits(value: float, margins: Floats) -> Floats:
    return 1 - _ratio_limits(1 - value, -margins)


class Measure(NamedTuple):
    """How to estimate a measure, and how to put an interval around it."""

    estimate: Callable[[RowsAtRisk], MeasureEstimate | None]
    """It returns None if the measure is undefined for these rows."""
    limits: Callable[[float, Floats], Floats]
    """It turns the value and its two margins into limits, on a scale that keeps them in range."""


MEASURES = {
    "brier": Measure(brier, proportion_limits),
    "scaled_brier": Measure(scaled_brier, _gain_limits),
    "auc": Measure(auc, proportion_limits),
    "calibration_slope": Measure(calibration_slope, np.add),
    "observed_expected": Measure(observed_expected, _ratio_limits),
}


def _has_both_statuses(rows: RowsAtRisk) -> bool:
    """Whether about one row, or more, is expected on each side."""
    return bool(min(rows.chance.sum(), (1 - rows.chance).sum()) > 0.5)


def _hazard(log_hazard: Floats) -> Floats:
    return np.exp(log_hazard.clip(-30, 6))


def _derivatives(log_hazard: Floats, chance: Floats) -> Floats:
    """Each row's binomial score, the score's slope in the chance, and the curvature."""
    hazard = _hazard(log_hazard)
    pull = hazard / np.expm1(hazard)
    score = chance * pull - (1 - chance) * hazard
    curvature = chance * pull * (hazard + pull - 1) + (1 - chance) * hazard
    return np.array([score, pull + hazard, curvature])


def _regress(design: Floats, chance: Floats, weight: Floats) -> tuple[Floats, bool]:
    """A complementary log-log regression, and whether it converged. Column 0 is the constant."""

    def loss(coef: Floats) -> float:
        hazard = _hazard(design @ coef)
        return float(weight @ ((1 - chance) * hazard - chance * np.log(-np.expm1(-hazard))))

    coef = np.zeros(design.shape[1])
    coef[0] = np.log(-np.log1p(-np.average(chance, weights=weight)))
    for _ in range(NEWTON_STEPS):
        score, _, curvature = weight * _derivatives(design @ coef, chance)
        step = np.linalg.pinv(design.T * curvature @ design, rcond=1e-13) @ (score @ design)
        if np.abs(design @ step).max() < 1e-6:
            # A loss of zero means that the risks separate the statuses, so the slope is infinite.
            return coef + step, loss(coef) > SMALLEST_RISK
        limit = loss(coef) * (1 + 1e-12)
        while loss(coef + step) > limit:
            step /= 2
        coef += step
    return coef, False
