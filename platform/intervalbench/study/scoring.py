"""What a worker does with a job: prepare its rows, then fit and score the model."""

import json
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from intervalbench.arrays import Integers
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import Dataset
from intervalbench.data.landmarks import usual_bands
from intervalbench.data.outcomes import has_follow_up, records_death
from intervalbench.data.splits import people
from intervalbench.datasets.observed import CohortDataset
from intervalbench.fitting.faults import MODEL_FAULTS, fault
from intervalbench.fitting.procedure import prepare_rows, with_follow_up
from intervalbench.fitting.scoring import fit_and_score
from intervalbench.metrics.bootstrap import bootstrap_scores
from intervalbench.metrics.by_landmark import scores_by_landmark
from intervalbench.metrics.evaluation import RowScores
from intervalbench.store.schema import SCORED
from intervalbench.study.plan import Job


@dataclass
class Score:
    """What running a job adds to its row in the store."""

    columns: dict[str, Any]
    curves: list[dict[str, Any]] = field(default_factory=list)
    bootstrap: list[dict[str, Any]] = field(default_factory=list)
    landmarks: list[dict[str, Any]] = field(default_factory=list)


def score(job: Job, dataset: Dataset, model: Any, fit_seconds: float | None = None) -> Score:
    """Fit on the job's training rows and score on its test rows.

    With ``fit_seconds``, the model has already been fitted to those rows, and is only scored.
    """
    start = time.perf_counter()
    result = Score({})
    try:
        train, test = prepared_split(job, dataset)
        result.columns |= {"n_train": len(train), "n_test": len(test)}
        rows, fit_seconds, converged = fit_and_score(model, train, test, fit_seconds=fit_seconds)
        result.columns |= {"fit_seconds": fit_seconds, **rows.scores}
        if tested := dataset.tested_people(job.split):
            result.bootstrap = bootstrap_scores(rows, *tested)
        result.landmarks = _by_landmark(rows, dataset, test, tested)
        result.columns["status"] = "ok" if converged else "not-converged"
        result.columns["n_without_follow_up"] = _without_follow_up(job, dataset)
    except MODEL_FAULTS as error:
        result.columns |= fault(error)
    result.columns["seconds"] = time.perf_counter() - start
    if job.keeps_curves and "message" not in result.columns:
        result.curves = _curves(model, test)
    if result.columns["status"] in SCORED:
        result.columns |= _stack_columns(model)
    return result


def prepared_split(job: Job, dataset: Dataset) -> tuple[Cohort, Cohort]:
    """The job's training and test rows that have follow-up, after any selection of predictors."""
    train, test, selections = _load(dataset, job.split, job.configured.spec.columns)
    return prepare_rows(job.configured, train, selections), with_follow_up(test)


@lru_cache(maxsize=4)
def _load(
    dataset: Dataset, split: str, columns: tuple[str, ...] | None
) -> tuple[Cohort, Cohort, dict[str, Any]]:
    """The training and test rows, and a place to keep the selections made on them."""
    return *dataset.load(split, columns), {}


def _without_follow_up(job: Job, dataset: Dataset) -> int:
    *parts, _ = _load(dataset, job.split, job.configured.spec.columns)
    return sum(int((~has_follow_up(part.y)).sum()) for part in parts)


def _by_landmark(
    rows: RowScores, dataset: Dataset, test: Cohort, tested: tuple[Integers, int] | None
) -> list[dict[str, Any]]:
    whole = dataset.cohort if isinstance(dataset, CohortDataset) else test
    if whole.landmarks is None or test.landmarks is None:
        return []
    # The bands come from the whole cohort, so that they are the same in every split.
    bands = usual_bands(whole.landmarks, people(whole))
    person, seed = tested or (people(test), None)
    return scores_by_landmark(rows, test.landmarks, bands, person, seed)


def _stack_columns(model: Any) -> dict[str, str | None]:
    """A stack's weights, and what it has to say of its members. Other models have neither."""
    from intervalbench.models.limits.forecasts import own_estimator
    from intervalbench.models.stacking.estimator import Stack

    if not isinstance(stack := own_estimator(model), Stack):
        return {}
    weights = dict(zip(stack.labels_, stack.weights_.tolist(), strict=True))
    message = " ".join(stack.notes_.values())[:2000]
    return {"member_weights": json.dumps(weights), "message": message or None}


def _curves(model: Any, test: Cohort) -> list[dict[str, Any]]:
    from intervalbench.analysis.calibration import curve_summary
    from intervalbench.analysis.risk_calibration import risk_summary

    try:
        summary = risk_summary if records_death(test.y) else curve_summary
        return summary(model, test).to_dict("records")
    except MODEL_FAULTS:
        return []  # They only illustrate a score, which stands without them.
