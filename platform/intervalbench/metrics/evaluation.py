"""The one evaluator, which scores any model from its predictions alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import as_outcomes, has_follow_up, records_death
from intervalbench.data.weights import row_weights, with_sample_weight
from intervalbench.errors import InputError, unknown
from intervalbench.metrics import per_row
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.concordance import concordance, concordance_influence
from intervalbench.metrics.death_scores import death_row_scores
from intervalbench.metrics.held_out import held_out_blocks


def evaluate(
    model: Any,
    X: Predictors,
    y: Outcomes,
    truth: Cohort | None = None,
    metrics: Iterable[str] | None = None,
    sample_weight: ArrayLike | None = None,
) -> dict[str, float]:
    """Score a fitted model, or a Pipeline that ends in one, on held-out rows.

    Rows with no follow-up are left out. An outcome that records death has metrics of its own,
    ``death_nll`` and ``risk_mse``, which can't be compared with the others.

    Parameters
    ----------
    model : estimator
        A fitted model with ``predict_survival``. For ``death_nll`` it must allow for death.
    X : DataFrame or array-like of shape (n, p)
        The held-out rows' predictors.
    y : structured array of shape (n,)
        Their outcomes, from `intervalbench.intervals`.
    truth : Cohort, default=None
        The simulated cohort that ``X`` and ``y`` belong to. It adds ``mse`` or, with deaths,
        ``risk_mse``.
    metrics : iterable of str, default=None
        The names to compute. By default, all that apply to this outcome.
    sample_weight : array-like of shape (n,), default=None
        Counts or sampling weights, unless ``y`` has them. Every mean is then a weighted one, and
        a pair of rows weighs the product of their weights.

    Returns
    -------
    dict of str to float
        Each metric's value, which is NaN if no row qualifies for it.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import WeibullAFT
    >>> train, test = ib.simulate("s1", n=200, seed=0), ib.simulate("s1", n=200, seed=1)
    >>> model = WeibullAFT().fit(train.X, train.y)
    >>> list(evaluate(model, test.X, test.y, truth=test, metrics=["nll", "mse"]))
    ['nll', 'mse']
    """
    return score_rows(model, X, with_sample_weight(y, sample_weight, X), truth, metrics).scores


def likelihood_metric(y: Outcomes) -> str:
    """The name of the held-out likelihood that ranks models of this outcome."""
    return "death_nll" if records_death(y) else "nll"


def metrics_for(y: Outcomes, with_truth: bool = False) -> list[str]:
    """The names of the metrics that apply to this outcome."""
    return [
        name
        for name, metric in METRICS.items()
        if metric.with_death == records_death(y) and (with_truth or not metric.needs_truth)
    ]


@dataclass(frozen=True, eq=False)
class RowScores:
    """What each row with follow-up gives to each metric."""

    y: Outcomes
    values: dict[str, Floats]
    """A metric is the weighted mean of those that aren't NaN. Concordance compares pairs."""

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: self._score(name) for name in self.values}

    def influence(self, name: str) -> Floats:
        """How much each row moves a metric that has a value. These add up to 0."""
        values = self.values[name]
        if name == "concordance":
            return concordance_influence(values, self.y)
        weights = row_weights(self.y) * ~np.isnan(values)
        return weights * np.nan_to_num(values - self.scores[name]) / weights.sum()

    def _score(self, name: str) -> float:
        values = self.values[name]
        if name == "concordance":
            return concordance(values, self.y)
        weights = row_weights(self.y) * ~np.isnan(values)
        return float(np.nansum(weights * values) / weights.sum()) if weights.any() else np.nan


def score_rows(
    model: Any,
    X: Predictors,
    y: Outcomes,
    truth: Cohort | None = None,
    metrics: Iterable[str] | None = None,
) -> RowScores:
    """`evaluate`, before the rows are summed up."""
    y = as_outcomes(y, with_death=True, with_weights=True)
    wanted = metrics_for(y, with_truth=bool(truth)) if metrics is None else list(metrics)
    for name in wanted:
        _require_applicable(name, y, truth)
    followed = y[has_follow_up(y)]
    if records_death(y):
        return RowScores(followed, death_row_scores(model, X, y, truth, wanted))
    test = per_row.TestRows(followed, truth)
    parts: dict[str, list[Floats]] = {name: [] for name in wanted}
    for block in held_out_blocks(model, X, y):
        for name, found in parts.items():
            found.append(getattr(per_row, name)(block, test))
    return RowScores(followed, {name: np.concatenate(found) for name, found in parts.items()})


def _require_applicable(name: str, y: Outcomes, truth: Cohort | None) -> None:
    if name not in (usable := metrics_for(y, with_truth=True)):
        if name not in METRICS:
            raise unknown("metric", name, usable)
        kind = "records" if records_death(y) else "doesn't record"
        raise InputError(
            f"{name} doesn't apply to an outcome that {kind} death. Use {likelihood_metric(y)}."
        )
    has_truth = truth is not None and truth.event_time is not None and len(truth) == len(y)
    if METRICS[name].needs_truth and not has_truth:
        raise InputError(f"{name} needs `truth`: the simulated cohort that these rows belong to.")
