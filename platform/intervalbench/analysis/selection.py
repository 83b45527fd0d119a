"""How many measures to keep: forward selection, scored by Monte Carlo cross-validation."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from numpy.typing import ArrayLike

from intervalbench.analysis.figures.selection import selection_charts
from intervalbench.analysis.size_trial import SizeTrial
from intervalbench.arrays import Outcomes, Predictors
from intervalbench.charts import Chart
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import as_frame
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_outcomes, has_delayed_entry, has_follow_up
from intervalbench.data.settings import validated
from intervalbench.data.splits import MonteCarlo
from intervalbench.datasets.keywords import TableLike, dataset_spec
from intervalbench.datasets.observed import counted_people
from intervalbench.errors import InputError, UnsupportedDataError, unknown
from intervalbench.fitting.configured import configure
from intervalbench.fitting.spec import ModelSpec
from intervalbench.metrics.catalogue import METRICS
from intervalbench.metrics.held_out import last_estimator
from intervalbench.models.parameters import require_count
from intervalbench.models.stepwise import Signs, forward_selection
from intervalbench.results import Notes, Result, refuse_to_replace, table_files
from intervalbench.terminal import Progress

DEFAULT_SPLITS = {"nested": 100, "paper": 2000}
ALWAYS_SCORED = ("ibs", "nll", "p_within", "p_within_event", "p_within_censored", "p_before")
TABLES = ("ranking", "steps", "means", "scores")
CAVEATS = {
    "nested": "Measures were selected again inside each split's training rows.",
    "paper": "Measures were selected on all rows, test rows too, so these scores are too good.",
}


@dataclass(frozen=True, eq=False, repr=False)
class SelectionResult(Result):
    """What `intervalbench.select` found. Its plots show each score against the number of measures.

    Attributes
    ----------
    protocol : str
        ``"nested"`` or ``"paper"``.
    metric : str
        The metric that chose ``k``.
    ranking : DataFrame
        How well each measure does alone, on all rows.
    steps : DataFrame
        The order in which the measures entered, on all rows. The nested protocol adds
        ``stability``, the share of splits in which the measure was among the first ``k``.
    scores : DataFrame
        A row for each model, number of measures and split.
    k : int
        The number of measures at which the first model's mean score is best.
    notes : list of str
        How the table was read.
    """

    protocol: str
    metric: str
    ranking: pd.DataFrame
    steps: pd.DataFrame
    scores: pd.DataFrame
    k: int
    notes: list[str]

    @property
    def measures(self) -> list[str]:
        """The names of the first ``k`` measures, in their order of entry."""
        return list(self.steps["measure"][: self.k])

    def means(self) -> pd.DataFrame:
        """Average the scores over the splits.

        Returns
        -------
        DataFrame
            A column for each metric, indexed by ``model`` and ``k``.
        """
        metrics = [name for name in self.scores if name in METRICS]
        return self.scores.groupby(["model", "k"], sort=False)[metrics].mean()

    def tables(self) -> dict[str, pd.DataFrame]:
        indexed = [each.reset_index() for each in (self.ranking, self.steps, self.means())]
        return dict(zip(TABLES, [*indexed, self.scores], strict=True))

    def charts(self) -> dict[str, Chart]:
        charts = selection_charts(self)
        return dict(sorted(charts.items(), key=lambda item: item[0] != self.metric))

    def sections(self) -> Iterator[str | pd.DataFrame]:
        means, title = self.means(), METRICS[self.metric].title
        by_model = means[self.metric].unstack("model", sort=False).add_prefix(f"{title}, ")
        steps, exact = self.steps.join(by_model).reset_index(), ["log_likelihood", "gain"]
        yield steps.assign(**steps[exact].map("{:.2f}".format))
        yield f"K = {self.k} has the best {title}: {', '.join(self.measures)}"
        yield means.xs(self.k, level="k").reset_index()
        yield f"Means over {self.scores['split'].nunique():,} splits. {CAVEATS[self.protocol]}"
        if flagged := int((~self.scores["converged"]).sum()):
            yield f"{flagged:,} of the {len(self.scores):,} fits did not converge."


def select(
    X: Predictors | TableLike,
    y: Outcomes | None = None,
    groups: ArrayLike | None = None,
    *,
    k: int = 18,
    pool: int = 30,
    signs: Signs | None = None,
    demote: Iterable[str] = (),
    models: Any = ("cox-i",),
    metric: str | None = None,
    protocol: str = "nested",
    splits: int | None = None,
    test_fraction: float = 0.1,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **roles: Any,
) -> SelectionResult:
    """Order measures by forward selection, and choose how many to keep by cross-validation.

    This is the ``select`` command. The order is that of `forward_selection`.

    Parameters
    ----------
    X : DataFrame, str, path, Cohort or array of shape (n, p)
        Without ``y``, a whole table, whose columns are screened as in `fit`. With ``y``, only the
        predictors, which are used as they are.
    y : structured array of shape (n,), default=None
        The outcomes, from `intervalbench.intervals`.
    groups : array-like of shape (n,), default=None
        With ``y``, each row's person. A person's rows stay on one side of every split.
    k : int, default=18
        The most measures to add.
    pool : int, default=30
        The measures are drawn from this many that do best alone.
    signs : dict, default=None
        For any measure, 1 or ``"+"`` if higher values should raise the hazard, and -1 or ``"-"`` if
        they should lower it.
    demote : list of str, default=()
        Measures to rank last, such as those that other studies lack.
    models : list or dict, default=("cox-i",)
        Names, estimators or Pipelines, in a list or by label. All are scored at each number of
        measures, and the first chooses that number.
    metric : str, default=None
        What chooses the number. By default it is ``nll``, because IBS rewards overconfident curves.
        The ``"paper"`` protocol keeps the paper's IBS.
    protocol : {"nested", "paper"}, default="nested"
        ``"nested"`` selects again inside each split's training rows. ``"paper"`` selects once on
        all rows and then cross-validates, so its scores are too good. It also gives step baselines
        to models that are listed by name, as the paper does.
    splits : int, default=None
        The number of random splits: by default 100 for ``"nested"`` and 2000 for ``"paper"``.
    test_fraction : float, default=0.1
        The share of people who are held out in each split.
    seed : int, default=0
        Seeds the splits.
    workers : int, default=None
        The number of processes, by default one for each core. The result doesn't depend on it.
    progress : callable, default=None
        Called with the number of splits done and their total, in place of the progress bar.
    out : str or path, default=None
        A folder to write the tables and figures to.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **roles
        Without ``y``, what the table's columns are for, as in `fit`.

    Returns
    -------
    SelectionResult

    References
    ----------
    "Predicting Conversion Time from Mild Cognitive Impairment to Dementia with Interval-Censored
    Models".

    Examples
    --------
    >>> import intervalbench as ib
    >>> chosen = ib.select(ib.simulate("s1", n=200), k=2, splits=2, workers=1, quiet=True)
    >>> chosen.means()["nll"].shape
    (2,)
    """
    metric = metric or ("ibs" if protocol == "paper" else "nll")
    splits = _checked(protocol, metric, splits, test_fraction, seed, workers)
    notes, outputs = Notes(quiet), table_files(out, TABLES)
    if y is None and groups is None:
        spec = dataset_spec(X, **roles)
        refuse_to_replace(outputs, spec.files(Path()))
        cohort, said = spec.cohort(Path())
        if cohort.splines or cohort.strata:
            raise InputError("Forward selection is linear, and takes no `splines` or `strata`.")
        notes.add(*said)
    elif y is None or roles:
        raise InputError(
            f"Give either X with y and groups, or a table with keywords such as `left` and "
            f"`group`. `{next(iter(roles), 'groups')}` doesn't belong here."
        )
    else:
        cohort = _cohort(X, y, groups)
    cohort = counted_people(cohort)
    estimators = _estimators(models, cohort.y, step_baselines=protocol == "paper")
    listed = [demote] if isinstance(demote, str) else list(demote)
    selector = partial(forward_selection, k=k, pool=pool, signs=signs, demote=listed)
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
    with nullcontext(progress) if progress else notes.progress("Cross-validating") as show:
        show(0, splits)
        for order, scored in processes(map(delayed(trial.run), range(splits))):
            rows += scored
            orders.append(order)
            show(len(orders), splits)

    scores = pd.DataFrame(rows)
    best = _best_size(scores[scores["model"] == next(iter(estimators))], metric)
    if protocol == "nested":
        kept = [sum(name in order[:best] for order in orders) for name in whole.measures]
        steps = steps.assign(stability=[count / splits for count in kept])
    result = SelectionResult(protocol, metric, ranking, steps, scores, best, notes.said)
    notes.write(result, out)
    return result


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
        if value is not None:
            require_count(name, value, least)
    return splits or DEFAULT_SPLITS[protocol]


def _cohort(X: Predictors, y: Outcomes, groups: Any) -> Cohort:
    frame, y = as_frame(X), as_outcomes(y, with_weights=True)
    if len(frame) != len(y) or (groups is not None and len(groups) != len(y)):
        raise InputError(f"X has {len(frame)} rows, so y and groups must have {len(frame)} too.")
    people = None if groups is None else number_people(groups, len(y))
    return Cohort(frame, y, people).take(has_follow_up(y))


def _estimators(models: Any, y: Outcomes, step_baselines: bool) -> dict[str, Any]:
    """An unfitted estimator for each label."""
    if isinstance(models, Mapping):
        entries = [{"model": model, "label": label} for label, model in models.items()]
    else:
        is_one = isinstance(models, str) or hasattr(models, "fit")
        entries = [{"model": model} for model in ([models] if is_one else models)]
    if not entries:
        raise InputError("Name at least one model.")
    estimators = {}
    for entry in entries:
        configured = configure(validated(ModelSpec, entry, "models"), math.inf)
        label, model = configured.spec.name, configured.make(0, "auto", {})
        if label in estimators:
            raise InputError(f"'{label}' is listed twice. Give the models as a dict, by label.")
        last = last_estimator(getattr(model, "estimator", model))
        if has_delayed_entry(y) and not getattr(last, "takes_entry", True):
            raise UnsupportedDataError(f"Model '{label}' can't take entry times.")
        if step_baselines and isinstance(entry["model"], str) and hasattr(model, "baseline"):
            model.set_params(baseline="step")
        estimators[label] = model
    return estimators


def _best_size(scores: pd.DataFrame, metric: str) -> int:
    means = scores.groupby("k")[metric].mean().dropna()
    if means.empty:
        raise InputError(f"No test row qualifies for {metric}. Choose another metric.")
    return int(means.idxmax() if METRICS[metric].higher_is_better else means.idxmin())
