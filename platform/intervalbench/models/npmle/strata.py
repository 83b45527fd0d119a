"""Cox-I with a baseline for each stratum, and coefficients that all strata share.

Given the coefficients, each baseline is a separate fit with no predictors. Newton's method then
works on the coefficients alone, with the sum of the strata's profile likelihoods.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.information import Profile
from intervalbench.models.npmle.newton import ABSURD_SPREAD, DRIFT, HALVINGS, maximise
from intervalbench.models.npmle.penalty import Penalty
from intervalbench.models.npmle.support import Support, find_support

MOST_ITERATIONS = 50
TOLERANCE = 1e-8
LARGEST_SHIFT = 5.0
"""No iteration changes a row's log hazard by more than this."""


@dataclass(frozen=True, eq=False)
class Stratum:
    """The rows that share a baseline, and where it can jump."""

    rows: Integers | slice
    support: Support


def split_into_strata(y: Outcomes, stratum: Integers | None) -> list[Stratum]:
    """One for each number in ``stratum``, from 0 up. Without numbers, all rows form one stratum."""
    if stratum is None:
        return [Stratum(slice(None), find_support(y))]
    members = np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])
    return [Stratum(rows, find_support(y[rows])) for rows in members]


def centred_within(strata: Sequence[Stratum], Z: Floats) -> Floats:
    """Each column, less its mean in each stratum. The baselines absorb those means."""
    centred = Z.copy()
    for each in strata:
        centred[each.rows] -= Z[each.rows].mean(axis=0)
    return centred


class StratifiedProfile:
    """The sum of the strata's profile likelihoods, in the direction of the model's own columns."""

    def __init__(self, strata: Sequence[Stratum], Z: Floats, fits: Sequence[Estimate]) -> None:
        self._Z = Z
        self.parts = [
            (each, fit, Profile(each.support, Z[each.rows], fit))
            for each, fit in zip(strata, fits, strict=True)
            if len(each.support)
        ]

    def information(self) -> Floats:
        """Minus the Hessian."""
        Z, total = self._Z, np.zeros((self._Z.shape[1],) * 2)
        for each, _, profile in self.parts:
            total += Z[each.rows].T @ profile.weigh(Z[each.rows])
        return total

    def row_scores(self) -> Floats:
        """Each row's efficient score."""
        scores = np.zeros_like(self._Z)
        for each, _, profile in self.parts:
            scores[each.rows] = profile.row_scores(self._Z[each.rows])
        return scores


def maximise_strata(strata: Sequence[Stratum], Z: Floats, l2: float = 0.0) -> list[Estimate]:
    """Each stratum's estimate at the maximum. None is ``converged`` if there is no maximum."""
    if len(strata) == 1:
        return [maximise(strata[0].support, Z, Penalty(l2))]

    def objective(fits: list[Estimate]) -> float:
        return sum(fit.log_likelihood for fit in fits) - l2 / 2 * float(fits[0].coef @ fits[0].coef)

    fits, converged = _baselines(strata, Z, np.zeros(Z.shape[1]), None), not Z.shape[1]
    for _ in range(0 if converged else MOST_ITERATIONS):
        coef, profile = fits[0].coef, StratifiedProfile(strata, Z, fits)
        slope = profile.row_scores().sum(axis=0) - l2 * coef
        # With entry times the likelihood isn't concave, so curvatures are taken to be positive.
        values, vectors = np.linalg.eigh(profile.information())
        step = vectors @ (slope @ vectors / (np.abs(values) + l2 + 1e-12))
        gain, shift = float(slope @ step), np.abs(Z @ step).max()
        reached, length = objective(fits), LARGEST_SHIFT / max(shift, LARGEST_SHIFT)
        for _ in range(HALVINGS if gain > TOLERANCE else 0):
            trial = _baselines(strata, Z, coef + length * step, fits)
            if objective(trial) >= reached + 0.1 * length * gain:
                fits = trial
                break
            length /= 2
        else:
            converged = gain < 1000 * TOLERANCE and (l2 > 0 or shift < DRIFT)
            break
        if not l2 and (Z @ fits[0].coef).std() > ABSURD_SPREAD:
            break
    return [replace(fit, converged=bool(converged and fit.converged)) for fit in fits]


def _baselines(
    strata: Sequence[Stratum], Z: Floats, coef: Floats, starts: Sequence[Estimate] | None
) -> list[Estimate]:
    """The best baseline of each stratum, with these coefficients held fixed."""
    fits = []
    for k, each in enumerate(strata):
        start = replace(starts[k], coef=np.empty(0)) if starts else None
        offset = Z[each.rows] @ coef
        fit = maximise(each.support, np.empty((len(offset), 0)), start=start, offset=offset)
        fits.append(replace(fit, coef=coef))
    return fits
