"""Cox-I fits that add one measure at a time, each starting from the fit before it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.encoding import encode, encoded_places, learn_encoding
from intervalbench.data.weights import at_effective_size, weights_of
from intervalbench.models.npmle.baseline import fitted_baseline, hazard_at
from intervalbench.models.npmle.columns import informative_columns, standardise
from intervalbench.models.npmle.estimate import Estimate
from intervalbench.models.npmle.model import hazard_ratio
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.penalty import NO_PENALTY, Penalty
from intervalbench.models.npmle.support import find_support
from intervalbench.models.smooth_baseline import fit_smooth_baseline, smooth_hazard_at

# Newton's last step is still taken, so the error in the log-likelihood is far below this.
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class SubsetFit:
    """An estimate, and the encoded columns that it was fitted on."""

    columns: Integers
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class FixedPredictions:
    """A fit's predictions for rows that were fixed beforehand, in the form `evaluate` takes."""

    baseline_hazard: Callable[[Floats], Floats]
    ratio: Floats

    def predict_survival(self, X: object, times: Floats) -> Floats:
        """The fixed rows' survival at these times. ``X`` is ignored."""
        return np.exp(-self.ratio * self.baseline_hazard(times))


class Measures:
    """Fits on growing subsets of the measures, which are the columns of ``X`` before encoding.

    The rows must all have follow-up. They are encoded once for all the fits.
    """

    def __init__(self, X: pd.DataFrame, y: Outcomes) -> None:
        self._y = y = at_effective_size(y)
        self._support, self._encoding = find_support(y), learn_encoding(X, weights_of(y))
        Z, self._centre, self.scale = standardise(encode(X, self._encoding), weights_of(y))
        self._by_column = Z.T.copy()
        every, places = np.arange(len(self.scale)), encoded_places(self._encoding)
        self.columns: dict[str, Integers] = {name: every[at] for name, at in places.items()}
        self.null = SubsetFit(np.empty(0, dtype=int), maximise(self._support, Z[:, :0]))

    def extended(self, fit: SubsetFit, measure: str, penalty: Penalty = NO_PENALTY) -> SubsetFit:
        """``fit`` with a measure added, or ``fit`` itself if the measure is aliased."""
        columns = np.append(fit.columns, self.columns[measure])
        columns = columns[informative_columns(self._by_column[columns].T)]
        added = len(columns) - len(fit.columns)
        if added <= 0:
            return fit
        start = replace(fit.estimate, coef=np.append(fit.estimate.coef, np.zeros(added)))
        Z = np.ascontiguousarray(self._by_column[columns].T)
        # Telling a maximum at infinity from a real one takes the full tolerance.
        rough = {"tolerance": TOLERANCE} if penalty else {}
        return SubsetFit(columns, maximise(self._support, Z, penalty, start, **rough))

    def predictions(self, new_rows: pd.DataFrame, smooth: bool) -> list[FixedPredictions]:
        """Predict from the first measure, the first two and so on, while the fits converge."""
        Z = (encode(new_rows, self._encoding) - self._centre) / self.scale
        fit, found = self.null, []
        for measure in self.columns:
            fit = self.extended(fit, measure)
            if not fit.estimate.converged:
                break
            ratio = hazard_ratio(Z[:, fit.columns] @ fit.estimate.coef)
            found.append(FixedPredictions(self._baseline_hazard(fit, smooth), ratio))
        return found

    def _baseline_hazard(self, fit: SubsetFit, smooth: bool) -> Callable[[Floats], Floats]:
        if not smooth:
            return partial(hazard_at, fitted_baseline(self._support, fit.estimate))
        ratio = hazard_ratio(fit.estimate.coef @ self._by_column[fit.columns])
        return partial(smooth_hazard_at, fit_smooth_baseline(self._y, ratio[:, 0]))
