"""Multiple imputation of missing predictors that agrees with the model of the outcome.

Each missing value is drawn in proportion to its chance given the other predictors, times the
likelihood that the fitted model then gives to the row's own interval. Imputations therefore respect
the censoring, entry times, splines and strata, and don't pull hazard ratios toward 1. This is the
substantive-model-compatible method of Bartlett and others (2015).
"""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Curves, Floats, Integers, Mask, Outcomes
from intervalbench.data.encoding import centre_and_scale, encoded_places, encoded_values
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import has_event, is_exact
from intervalbench.data.weights import row_weights
from intervalbench.models.threads import threads_for

FEWEST_IMPUTATIONS = 10
MOST_IMPUTATIONS = 40
MOST_SWEEPS = 4
"""The most sweeps of the sampler between two imputations that are kept."""
MOST_DISCRETE_VALUES = 6
"""A numeric column with no more values than this, such as a genotype, is drawn as a category is."""
MOST_NEIGHBOURS = 25
"""A column is predicted from at most this many others: those that are most correlated with it."""
CANDIDATES = 30

type ShiftedLikelihood = Callable[[Integers, Floats], Floats]
"""Some rows' log-likelihoods (rows, k), after shifts (hazards, rows, k) in their log hazards."""


@dataclass(frozen=True, eq=False)
class IncompleteRows:
    """The rows that a model was fitted to, and the values in them that were filled in."""

    matrix: Floats
    y: Outcomes
    groups: NDArray[Any] | None
    gaps: dict[str, Integers]
    """For each predictor that lacks any values, the rows that lack it."""

    @property
    def worst_share(self) -> float:
        """The largest share of the rows that lack any one predictor."""
        return max(map(len, self.gaps.values())) / len(self.y)


class Pooled(TypedDict):
    """Estimates from several imputations, as Rubin's rules need them."""

    imputations: int
    estimate: Floats
    within: Floats
    """The mean of the fits' own covariance matrices."""
    between: Floats
    """The covariance of the fits' estimates, times 1 + 1 / imputations."""


def pool_imputations(model: Any, rows: IncompleteRows, imputations: int | None) -> Pooled | None:
    """Fit to each imputation, and pool. None if too many of those fits have no maximum.

    By default there is an imputation for each 1% of the rows that lack the worst column.
    """
    usual = int(np.clip(math.ceil(100 * rows.worst_share), FEWEST_IMPUTATIONS, MOST_IMPUTATIONS))
    wanted, estimates, within = imputations or usual, [], 0.0
    for _, fitted in islice(imputed_fits(model, rows), wanted):
        estimate, covariance = fitted._parameters()
        estimates.append(estimate)
        within = within + covariance / wanted
    if len(estimates) < wanted:
        return None
    between = np.atleast_2d(np.cov(estimates, rowvar=False)) * (1 + 1 / wanted)
    mean = np.mean(estimates, axis=0)
    return Pooled(imputations=wanted, estimate=mean, within=np.asarray(within), between=between)


def imputed_fits(model: Any, rows: IncompleteRows) -> Iterator[tuple[Floats, Any]]:
    """Nearly independent imputations of the matrix, each with a copy of the model fitted to it.

    They end only if the fits keep failing. The draws are seeded, so results can be repeated.
    """
    # Successive sweeps are correlated by about the share of the information that is missing.
    spacing = min(math.ceil(-1 / math.log10(min(rows.worst_share, 0.9))), MOST_SWEEPS)
    sampler, fitted, failures = _Sampler(model, rows), model, 0
    for sweep in count(1):
        with warnings.catch_warnings(action="ignore"), threads_for(sampler.work):
            sampler.sweep(fitted)
            refitted = model._twin()
            refitted._fit(sampler.matrix, rows.y, rows.groups)
        if refitted.covariance_ is None:
            if (failures := failures + 1) > 2 + sweep / 2:
                return
            continue
        fitted = refitted
        # The first imputation is skipped, because the chain starts from the medians.
        if sweep > spacing and sweep % spacing == 0:
            yield sampler.matrix.copy(), fitted


def interval_likelihood(hazard: Curves, y: Outcomes) -> ShiftedLikelihood:
    """For rows with these cumulative hazards of onset. Each row's is right but for a constant."""
    # An exact time is the limit of a narrow interval.
    start = np.where(is_exact(y), y["left"] * (1 - 1e-9), y["left"])
    times = np.column_stack([y["entry"], start, np.where(has_event(y), y["right"], start)])
    entry, left, right = hazard(times).T
    with np.errstate(invalid="ignore"):
        before, within = left - entry, np.where(right > left, right - left, np.inf)

    def likelihood(rows: Integers, shifts: Floats) -> Floats:
        ratio = np.exp(shifts[0].clip(-50, 50))
        return np.asarray(
            np.log(-np.expm1(-within[rows, None] * ratio)) - before[rows, None] * ratio
        )

    return likelihood


class _Sampler:
    """A Gibbs sampler of the missing values, which it keeps in ``matrix``."""

    def __init__(self, model: Any, rows: IncompleteRows) -> None:
        self.rows, self.encoding, self.matrix = rows, model.encoding_, rows.matrix.copy()
        self.work = model._largest_call(*self.matrix.shape)
        self.rng, self.places = np.random.default_rng(0), encoded_places(self.encoding)
        self.person = number_people(rows.groups, len(rows.y))
        self.centre, self.scale = centre_and_scale(self.matrix)
        Z = (self.matrix - self.centre) / self.scale
        # A column that is empty or constant has no coefficient, so its values don't matter.
        names = [name for name in rows.gaps if Z[:, self.places[name]].any()]
        self.neighbours = {name: _neighbours(Z, self.places[name]) for name in names}

    def sweep(self, fitted: Any) -> None:
        """Draw the coefficients, and then each missing value in turn."""
        likelihood = fitted._shifted_likelihood(self.matrix, self.rows.y)
        coef, drawn = self._coefficients(fitted)
        # These are each row's log hazards, relative to those that the fit gave it.
        moved = (drawn - coef) @ (self.matrix - self.centre).T
        # The Bayesian bootstrap makes the models of the predictors as uncertain as they should be.
        weight = self.rng.exponential(size=len(self.person))[self.person] * row_weights(self.rows.y)
        for name in self.neighbours:
            place, gaps = self.places[name], self.rows.gaps[name]
            values, log_prior = self._candidates(name, weight / weight.mean())
            columns = encoded_values(values, name, self.encoding)
            change = (columns - self.matrix[gaps, None, place]) @ drawn[:, place].T
            shift = moved[:, gaps, None] + np.moveaxis(change, -1, 0)
            fit = likelihood(gaps, shift)
            chosen = (log_prior + fit + self.rng.gumbel(size=fit.shape)).argmax(axis=1)
            taken = np.arange(len(gaps)), chosen
            self.matrix[gaps, place], moved[:, gaps] = columns[taken], shift[:, *taken]

    def _coefficients(self, fitted: Any) -> tuple[Floats, Floats]:
        """The log hazard ratios, of shape (hazards, p), and a draw from their distribution."""
        coef, covariance = map(np.nan_to_num, fitted._log_hazard_ratios(*fitted._parameters()))
        places = np.add.outer(fitted._coefficient_starts(), np.arange(len(self.scale)))
        flat, scale = places.ravel(), np.tile(self.scale, len(places))
        error = scale * scale[:, None] * covariance[np.ix_(flat, flat)]
        error = self.rng.multivariate_normal(0 * scale, error, check_valid="ignore", method="eigh")
        return coef[places], coef[places] + (error / scale).reshape(places.shape)

    def _candidates(self, name: str, weight: Floats) -> tuple[Floats, Floats]:
        """Values for each gap in a column, and their log chances given the other predictors."""
        own, gaps = self.matrix[:, self.places[name]], self.rows.gaps[name]
        others = self.neighbours[name]
        Z = (self.matrix[:, others] - self.centre[others]) / self.scale[others]
        is_category = name in self.encoding["levels"]
        values = own @ np.arange(1.0, own.shape[1] + 1) if is_category else own[:, 0]
        seen: Mask = np.ones(len(values), dtype=bool)
        seen[gaps] = False
        distinct = np.unique(values[seen])
        if is_category or len(distinct) <= MOST_DISCRETE_VALUES:
            chances = _discriminant(Z, values[:, None] == distinct, weight, gaps)
            return np.broadcast_to(distinct, chances.shape), chances
        design = np.column_stack([np.ones(len(Z)), Z])
        weighted = design.T * weight
        ridge = np.diag([0.0] + [1.0] * len(others))
        mean = design @ np.linalg.solve(weighted @ design + ridge, weighted @ values)
        # Borrowing real residuals keeps a skewed column skewed.
        size, chance = (len(gaps), CANDIDATES), weight / weight.sum()
        inflation = np.sqrt(len(Z) / max(len(Z) - 2 * design.shape[1], len(Z) / 2))
        drawn = mean[gaps, None] + inflation * self.rng.choice(values - mean, size, p=chance)
        # With the current value among the candidates, choosing by likelihood is an exact step.
        drawn[:, 0] = values[gaps]
        return drawn, np.zeros(size)


def _neighbours(Z: Floats, place: slice) -> Integers:
    """The other columns from which those at ``place`` are predicted."""
    strength = np.abs(Z[:, place].T @ Z).max(axis=0)
    strength[place] = 0
    strongest = np.argsort(-strength, kind="stable")[: min(MOST_NEIGHBOURS, len(Z) // 10)]
    return strongest[strength[strongest] > 0]


def _discriminant(Z: Floats, member: Mask, weight: Floats, rows: Integers) -> Floats:
    """Each class's log chance in these ``rows``, but for a constant, by linear discriminants."""
    weighted = member.T * weight
    sizes = weighted.sum(axis=1)
    means = weighted @ Z / (sizes[:, None] + 0.5)
    spread = Z - member @ means
    covariance = (spread.T * weight @ spread + np.eye(Z.shape[1])) / len(Z)
    directions = np.linalg.solve(covariance, means.T)
    return Z[rows] @ directions - (means.T * directions).sum(axis=0) / 2 + np.log(sizes)
