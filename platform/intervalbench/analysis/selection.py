"""How many measures to keep: forward selection, scored by Monte Carlo cross-validation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone

from intervalbench.analysis.size_trial import SizeTrial
from intervalbench.arrays import Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_outcomes, has_delayed_entry, has_follow_up
from intervalbench.data.splits import MonteCarlo
from intervalbench.errors import InputError, UnsupportedDataError, unknown
from intervalbench.metrics.catalogue import METRICS
from intervalbench.models.registry import make_model
from intervalbench.models.stepwise import Signs, forward_selection
from intervalbench.terminal import Progress, silent

DEFAULT_SPLITS = {"nested": 100, "paper": 2000}
ALWAYS_SCORED = ("ibs", "nll", "p_within", "p_within_event", "p_within_censored", "p_before")


@dataclass(frozen=True, eq=False)
class SelectionResult:
    protocol: str
    metric: str
    ranking: pd.DataFrame
    """Every measure alone, on all rows."""
    steps: pd.DataFrame
    """The order of entry on all rows. The nested protocol adds ``stability``: the share of splits
    in which the measure was among the first `k`."""
    scores: pd.DataFrame
    """A row for each model, k and split."""
    k: int
    """The size at which the first model's mean score is best."""

    @property
    def measures(self) -> list[str]:
        return list(self.steps["measure"][: self.k])

    def means(self) -> pd.DataFrame:
        """Each metric's mean over splits, by model and k."""
        metrics = [name for name in self.scores if name in METRICS]
        return self.scores.groupby(["model", "k"], sort=False)[metrics].mean()


def select(
    X: Predictors,
    y: Outcomes,
    groups: ArrayLike | None = None,
    *,
    k: int = 18,
    pool: int = 30,
    signs: Signs | None = None,
    demote: Iterable[str] = (),
    models: Iterable[str] | Mapping[str, Any] = ("cox-i",),
    metric: str | None = None,
    protocol: str = "nested",
    splits: int | None = None,
    test_fraction: float = 0.1,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> SelectionResult:
    """Order up to ``k`` measures by `forward_selection`, and choose how many of them to keep.

    Parameters
    ----------
    models
        Names, or estimators by label. All are scored at each size; the first chooses it.
    metric
        What chooses the size. By default nll, since IBS rewards overconfident curves; the "paper"
        protocol keeps the paper's IBS.
    protocol
        "nested" selects again inside each split's training rows. "paper" selects once on all
        rows and then cross-validates, so its scores are too good. It gives models that are listed
        by name their step baselines, as in the paper.
    splits
        100 for "nested" and 2000 for "paper" by default. A person's rows stay on one side.
    workers
        Processes. One for each core by default; the result doesn't depend on it.
    """
    metric = metric or ("ibs" if protocol == "paper" else "nll")
    splits = _checked(protocol, metric, splits, test_fraction, seed, workers)
    cohort = _cohort(X, y, groups)
    estimators = _estimators(models, cohort.y)
    if protocol == "paper" and not isinstance(models, Mapping):
        for model in (each for each in estimators.values() if hasattr(each, "baseline")):
            model.set_params(baseline="step")
    listed = [demote] if isinstance(demote, str) else list(demote)
    selector = partial(forward_selection, k=k, pool=pool, signs=signs, demote=listed)
    progress(0, splits)
    ranking, steps = whole = selector(cohort.X, cohort.y)
    if protocol == "paper":
        cohort = Cohort(cohort.X[whole.measures], cohort.y, cohort.groups)
    trial = SizeTrial(
        cohort,
        MonteCarlo(test_fraction, seed),
        selector if protocol == "nested" else None,
        len(steps),
        estimators,
        list(dict.fromkeys([metric, *ALWAYS_SCORED])),
    )
    rows: list[dict[str, Any]] = []
    orders = []
    processes = Parallel(min(workers or cpu_count(), splits), return_as="generator")
    for order, scored in processes(map(delayed(trial.run), range(splits))):
        rows += scored
        orders.append(order)
        progress(len(orders), splits)

    scores = pd.DataFrame(rows)
    best = _best_size(scores[scores["model"] == next(iter(estimators))], metric)
    if protocol == "nested":
        kept = [sum(name in order[:best] for order in orders) for name in whole.measures]
        steps = steps.assign(stability=[count / splits for count in kept])
    return SelectionResult(protocol, metric, ranking, steps, scores, best)


def _checked(
    protocol: str, metric: str, splits: int | None, fraction: float, seed: int, workers: int | None
) -> int:
    """The number of splits, once the settings are known to be sound."""
    if protocol not in DEFAULT_SPLITS:
        raise unknown("protocol", protocol, DEFAULT_SPLITS)
    if metric not in (
        usable := [name for name, m in METRICS.items() if not (m.needs_truth or m.with_death)]
    ):
        raise unknown("metric", metric, usable)
    if not 0 < fraction < 1:
        raise InputError(f"The test fraction must lie between 0 and 1, not {fraction}.")
    for name, value, least in [("splits", splits, 1), ("workers", workers, 1), ("seed", seed, 0)]:
        if value is not None and value < least:
            raise InputError(f"{name} must be at least {least}, not {value}.")
    return splits or DEFAULT_SPLITS[protocol]


def _cohort(X: Predictors, y: Outcomes, groups: Any) -> Cohort:
    frame, y = as_frame(X), as_outcomes(y)
    if len(frame) != len(y) or (groups is not None and len(groups) != len(y)):
        raise InputError(f"X has {len(frame)} rows, so y and groups must have {len(frame)} too.")
    people = None if groups is None else number_people(groups, len(y))
    return Cohort(frame, y, people).take(has_follow_up(y))


def _estimators(models: Iterable[str] | Mapping[str, Any], y: Outcomes) -> dict[str, Any]:
    if not isinstance(models, Mapping):
        names = [models] if isinstance(models, str) else models
        models = {name: make_model(name) for name in names}
    if not models:
        raise InputError("Name at least one model.")
    estimators = {label: clone(model) for label, model in models.items()}
    for label, model in estimators.items():
        if has_delayed_entry(y) and not getattr(model, "takes_entry", True):
            raise UnsupportedDataError(f"Model '{label}' can't take entry times.")
        if model.get_params().get("random_state", 0) is None:
            model.set_params(random_state=0)
    return estimators


def _best_size(scores: pd.DataFrame, metric: str) -> int:
    means = scores.groupby("k")[metric].mean().dropna()
    if means.empty:
        raise InputError(f"No test row qualifies for {metric}. Choose another metric.")
    return int(means.idxmax() if METRICS[metric].higher_is_better else means.idxmin())
