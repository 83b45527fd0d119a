"""Fitting a model to training rows and scoring it on test rows.

Every held-out score is made here: a study's, a search's inner folds, and those that `select` uses.
"""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from intervalbench.data.cohort import Cohort
from intervalbench.metrics.evaluation import RowScores, score_rows
from intervalbench.models.training import fit_to


class HeldOutScore(NamedTuple):
    """What `fit_and_score` found."""

    rows: RowScores
    fit_seconds: float
    converged: bool


def fit_and_score(
    model: Any,
    train: Cohort,
    test: Cohort,
    metrics: Iterable[str] | None = None,
    fit_seconds: float | None = None,
) -> HeldOutScore:
    """Fit ``model`` in place, and score it. By default, every metric that applies is computed.

    If ``fit_seconds`` is given, the model has already been fitted to ``train``, and is only scored.
    """
    if fit_seconds is None:
        start = time.perf_counter()
        fit_to(model, train)
        fit_seconds = time.perf_counter() - start
    rows = score_rows(model, test.X, test.y, test if test.truth else None, metrics)
    return HeldOutScore(rows, fit_seconds, bool(getattr(model, "converged_", True)))
