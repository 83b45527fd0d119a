"""A score test of proportional hazards for Cox-I, and each log hazard ratio's course in time."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import chi2, norm

from intervalbench.arrays import Floats, Integers, Outcomes, Predictors
from intervalbench.data.encoding import encoded_names, encoded_places
from intervalbench.data.weights import people_in_rows, row_weights
from intervalbench.errors import InputError
from intervalbench.models.cox import IntervalCox
from intervalbench.models.imputation import imputed_fits
from intervalbench.models.npmle.columns import standardise
from intervalbench.models.npmle.model import hazard_ratio
from intervalbench.models.npmle.strata import StratifiedProfile, maximise_strata, split_into_strata
from intervalbench.models.npmle.time_trends import event_clock, trend_scores
from intervalbench.models.sandwich import are_clustered, by_person, errors_of

EVERY_PREDICTOR = "(all)"
SHOWN_SHARES = np.linspace(0.05, 0.95, 46)
"""Curves span the middle 90% of the events. Outside that, the data say almost nothing."""


class TimeTrends:
    """Cox-I with a model's predictors, splines and strata, and its scores for changes over time.

    The directions are the fit's own columns, then each *effect* times g, then each times g squared.
    An effect is an encoded column or, for a spline, the whole fitted curve.
    """

    def __init__(self, model: Any, X: Predictors, y: Outcomes, groups: ArrayLike | None) -> None:
        cox, matrix, self.y, self.groups = _complete_fit(model, X, y, groups)
        used = np.isfinite(cox.standard_error_)
        if not used.any():
            raise InputError("The model has no predictors whose hazard ratios could be tested.")
        Z, _, scale = standardise(matrix[:, used])
        strata = split_into_strata(self.y, cox._stratum_of(matrix))
        fits = maximise_strata(strata, Z)
        self.coef, self.clock = fits[0].coef, event_clock(self.y)
        people = (
            len(set(self.groups)) if are_clustered(self.groups) else people_in_rows(self.y).sum()
        )
        # A step at every exact time costs far less than a degree of freedom each.
        steps = min(sum(fit.jumps.sum() for fit in fits), (people * len(strata)) ** 0.5)
        self.unfitted_share = max(1 - (Z.shape[1] + float(steps)) / people, 0.5)
        self.effects, weights, self.readings = _effects(cox, used, Z, self.coef, scale)
        V = Z @ weights
        powers = np.repeat([0.0, 1.0, 2.0], [Z.shape[1], V.shape[1], V.shape[1]])
        self.scores, self.information = trend_scores(
            StratifiedProfile(strata, Z, fits), np.hstack([Z, V, V]), powers, self.clock
        )

    def tests(self) -> pd.DataFrame:
        """For each predictor, and for all together, the test of a steady rise or fall."""
        p, count = len(self.coef), len(self.effects)
        own, trends = slice(p), slice(p, p + count)
        regression = np.linalg.solve(self.information[own, own], self.information[own, trends])
        scores = self.scores[:, trends] - self.scores[:, own] @ regression
        # The curvature of a step baseline is too erratic to give this variance. With entry times,
        # a test that used it rejected twice as often as it should.
        variance = self._spread(scores)
        total, found = scores.sum(axis=0), {}
        members = dict(self.effects.groupby("predictor", sort=False).indices)
        for name, tested in [*members.items(), (EVERY_PREDICTOR, np.arange(count))]:
            values, vectors = np.linalg.eigh(variance[np.ix_(tested, tested)])
            # A direction that the baseline can absorb, as with a single visit, can't be tested.
            known = values > 1e-8 * self.information.diagonal()[:p].max()
            statistic = ((total[tested] @ vectors[:, known]) ** 2 / values[known]).sum()
            df = int(known.sum())
            found[name] = (statistic, df, chi2.sf(statistic, df)) if df else (np.nan, 0, np.nan)
        index = pd.Index(list(found), name="predictor")
        return pd.DataFrame(list(found.values()), index, ["chi2", "df", "p_value"])

    def curve(self, effect: int) -> pd.DataFrame:
        """An effect's hazard ratio, whose log is a quadratic in g, by one step from the fit."""
        p, count = len(self.coef), len(self.effects)
        free: Integers = np.append(np.arange(p), [p + effect, p + count + effect])
        scores = self.scores[:, free]
        information = scores.T @ (scores / row_weights(self.y)[:, None])
        times = np.interp(SHOWN_SHARES, self.clock.shares, self.clock.times)
        g, (reading, unit) = self.clock(times), self.readings[effect]
        design = np.column_stack([np.tile(reading, (len(g), 1)), g, g**2]) / unit
        constant = reading @ self.coef / unit
        estimate = margin = np.full(len(g), np.nan)
        if np.linalg.eigvalsh(information)[0] > 1e-6:
            response = design @ np.linalg.inv(information)
            estimate = constant + response @ scores.sum(axis=0)
            margin = norm.ppf(0.975) * errors_of(response @ self._spread(scores) @ response.T)
        ratios = hazard_ratio(np.array([estimate, estimate - margin, estimate + margin]))[:, 0]
        return pd.DataFrame(
            {
                "effect": self.effects["name"][effect],
                "time": times,
                "hazard_ratio": ratios[0],
                "lower": ratios[1],
                "upper": ratios[2],
                "constant": hazard_ratio(np.array([constant]))[0, 0],
            }
        )

    def _spread(self, scores: Floats) -> Floats:
        """The covariance of the scores' sums, from how they vary between people."""
        if not are_clustered(self.groups):
            scores = scores / np.sqrt(people_in_rows(self.y))[:, None]
        people = by_person(scores, self.groups)
        # The fit has made the scores smaller, as it does the residuals of a regression.
        return people.T @ people / self.unfitted_share


def _complete_fit(
    model: Any, X: Predictors, y: Outcomes, groups: ArrayLike | None
) -> tuple[IntervalCox, Floats, Outcomes, Any]:
    """Cox-I and the rows that it was fitted to, with any missing values imputed at random.

    Filling in medians would distort the hazard ratios most where values are most often missing,
    which could pass for a change over time.
    """
    terms = {
        name: getattr(model, name)
        for name in ("splines", "n_knots", "strata")
        if hasattr(model, name)
    }
    cox = IntervalCox(baseline="step", **terms)
    matrix, y, people = cox._training_rows(X, y, groups)
    with warnings.catch_warnings(action="ignore"):
        cox._fit(matrix, y, people)
    if cox.covariance_ is None:
        raise InputError(
            "Proportional hazards can't be tested, because Cox-I has no maximum with these "
            "predictors. Drop some, or merge rare levels."
        )
    if cox._incomplete is not None:
        matrix, cox = next(imputed_fits(cox, cox._incomplete), (matrix, cox))
    return cox, matrix, y, people


def _effects(
    cox: IntervalCox, used: Any, Z: Floats, coef: Floats, scale: Floats
) -> tuple[pd.DataFrame, Floats, list[tuple[Floats, float]]]:
    """The effects' names, and the columns of weights that make them from Z.

    For each there is also the row that reads its coefficient from Z's, and the size of its unit.
    """
    names, position = encoded_names(cox.encoding_), np.cumsum(used) - 1
    labels, weights, readings, one = [], [], [], np.eye(len(coef))
    for predictor, place in encoded_places(cox.encoding_).items():
        columns = np.flatnonzero(used[place]) + place.start
        if predictor in cox.encoding_.get("knots", {}) and len(columns):
            own = one[position[columns]].sum(axis=0)
            weight = own * coef / (Z @ (own * coef)).std()
            labels.append((predictor, f"{predictor} (per SD of its spline)"))
            weights.append(weight)
            readings.append((own * (Z @ weight @ Z) / len(Z), 1.0))
            continue
        for column in columns:
            labels.append((predictor, names[column]))
            weights.append(one[position[column]])
            readings.append((one[position[column]], float(scale[position[column]])))
    return pd.DataFrame(labels, columns=["predictor", "name"]), np.array(weights).T, readings
