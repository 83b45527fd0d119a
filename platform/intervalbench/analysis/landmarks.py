"""`check_landmarks`: how much later visits add, on held-out people, at each time in follow-up."""

import operator
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from intervalbench.analysis.calibration import usual_times
from intervalbench.analysis.figures.landmarks import LATER, landmark_chart, within
from intervalbench.analysis.held_out import HeldOut, held_out
from intervalbench.analysis.model_choice import MODEL_KEYWORDS, choose_model
from intervalbench.analysis.validation.measures import MEASURES, MeasureEstimate, RowsAtRisk
from intervalbench.analysis.validation.onset_status import OnsetChances
from intervalbench.analysis.validation.performance import checked_times, onset_chances, scored_rows
from intervalbench.analysis.validation.reference import fit_reference
from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.charts import Chart
from intervalbench.data.cohort import Cohort
from intervalbench.data.landmarks import (
    FIRST,
    LATEST,
    SLOPE,
    Bands,
    read_landmarks,
    unit_of_time,
    usual_bands,
)
from intervalbench.data.outcomes import has_delayed_entry, has_event, horizon
from intervalbench.data.splits import people
from intervalbench.data.tables import Table
from intervalbench.datasets.keywords import TableLike, dataset_spec
from intervalbench.errors import InputError
from intervalbench.fitting.new_rows import about_training
from intervalbench.metrics.bootstrap import FEWEST_PEOPLE
from intervalbench.metrics.evaluation import RowScores, likelihood_metric, score_rows
from intervalbench.models.parameters import require_count
from intervalbench.results import Notes, Result, table_files

TABLES = ("landmarks", "at_risk")
COMPARED = ("auc", "brier")
SIDES = ("so_far", "first_values", "difference")
COLUMNS = [f"{side}{end}" for side in SIDES for end in ("", "_lower", "_upper")]
NO_LIMITS = (np.nan, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class LandmarkCheck(Result):
    """What `intervalbench.check_landmarks` found. It has a figure for each time.

    Attributes
    ----------
    scores : DataFrame
        For each band of ``landmark``, ``measure`` and ``time``: the score with all values
        ``so_far``, that with ``first_values`` only, and their ``difference``. Each has 95% limits,
        such as ``difference_lower``. The last band, "all later", is every visit but the first.
    at_risk : DataFrame
        Each band's ends (``after``, ``until``), its ``rows``, its ``people``, and how many of
        those had an onset later (``onsets``).
    unit : str
        The unit of time as the figures name it.
    notes : list of str
        How the table was read, and which predictors the two models had.
    """

    scores: pd.DataFrame
    at_risk: pd.DataFrame
    unit: str
    notes: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        return dict(zip(TABLES, (self.scores, self.at_risk), strict=True))

    def charts(self) -> dict[str, Chart]:
        return {
            f"landmarks_{time:g}": landmark_chart(rows, self.at_risk, self.unit)
            for time, rows in self.scores.groupby("time")
        }

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield f"Held-out visits, by the time since the first visit ({self.unit}):"
        yield self.at_risk.drop(columns=["after", "until"])
        for (measure, time), rows in self.scores.groupby(
            ["measure", "time"], sort=False, dropna=False
        ):
            when = "" if np.isnan(time) else f" for onset {within(time, self.unit)}"
            yield f"{measure}{when} ({'higher' if measure == 'auc' else 'lower'} is better):"
            ends = rows[COLUMNS[-3:]].to_numpy()
            yield pd.DataFrame(
                {
                    "landmark": rows["landmark"],
                    "values so far": rows["so_far"].map("{:.3f}".format, "ignore"),
                    "first values": rows["first_values"].map("{:.3f}".format, "ignore"),
                    "difference (95% interval)": [_spelt(*each) for each in ends],
                }
            )


def check_landmarks(
    table: TableLike,
    model: Any = None,
    *,
    times: ArrayLike | None = None,
    bands: ArrayLike | None = None,
    folds: int = 5,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> LandmarkCheck:
    """Score a model by landmark, against itself on first values, as ``landmarks`` does.

    Both are fitted to the same rows in the same folds of people. The second has no latest values
    and no slopes, but it too knows that the person was still free of the event at the landmark.
    So the difference is what the later measurements add.

    Parameters
    ----------
    table : DataFrame, str, path or LandmarkCohort
        A row for each event-free visit, from `prepare` with ``landmarks=True``.
    model : str, estimator or dict, default=None
        A name, an estimator or a Pipeline. It is selected, tuned and fitted afresh in each fold.
    times : array-like of shape (k,), default=None
        How far ahead of each visit to judge the risks. By default, one round time near the median
        of the intervals' ends.
    bands : array-like of shape (m,), default=None
        The landmarks at which one band ends and the next begins. The first visit is always a band
        of its own. By default there are about four more, of one round width.
    folds : int, default=5
        The number of cross-validation folds. A person's rows stay in one fold.
    seed : int, default=0
        Seeds the folds and the fits.
    out : str or path, default=None
        A folder to write the tables and figures to.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **options
        The keywords of `fit` that describe the model (``params``, ``columns``, ``trials``,
        ``winner``) and the table (``drop``, ``where`` and so on).

    Returns
    -------
    LandmarkCheck
        The measures are the held-out likelihood, and the AUC and Brier score of `check`. Intervals
        are over people, and don't allow for error in fitting the models.

    References
    ----------
    van Houwelingen, H. C. (2007). Dynamic prediction by landmarking in event history analysis.
    Scandinavian Journal of Statistics 34, 70-85.

    Examples
    --------
    >>> import intervalbench as ib
    >>> visits = pd.DataFrame({"id": np.arange(60).repeat(5), "year": np.tile(range(5), 60)})
    >>> rng = np.random.default_rng(0)
    >>> visits["score"] = rng.normal(size=(60, 5)).cumsum(axis=1).ravel()
    >>> visits["ill"] = visits["score"] + rng.normal(size=300) > 2
    >>> rows = ib.prepare(visits, id="id", time="year", status="ill", event=True, landmarks=True)
    >>> found = ib.check_landmarks(rows, "weibull", times=[1], bands=[1], folds=2, quiet=True)
    >>> list(found.at_risk["landmark"])
    ['0', '(0, 1]', '> 1', 'all later']
    """
    require_count("folds", folds, least=2)
    if about_training(model):
        raise InputError("The model is fitted twice here, so give its name and not a fitted one.")
    notes, outputs = Notes(quiet), table_files(out, TABLES)
    asked = None if times is None else np.unique(checked_times(times))
    edges = None if bands is None else _checked_edges(bands)
    options = {name: value for name, value in options.items() if value is not None}
    on_first_values = _on_first_values(table, model, options)

    split = {"folds": folds}
    full = held_out(table, model, None, split, seed, notes, outputs, options)
    test, person = full.test, people(full.test)
    assert test.landmarks is not None
    if has_delayed_entry(test.y):
        raise InputError("A landmark's times count from its own visit, so leave out `entry`.")
    if not any(name.endswith((LATEST, SLOPE)) for name in full.predictors):
        raise InputError("The model has no latest value and no slope, so later visits add nothing.")
    grid = _times(asked, test.y)
    first = held_out(table, model, None, split, seed, Notes(quiet=True), outputs, on_first_values)
    notes.add(f"On first values, the model has: {', '.join(first.predictors[:40]) or 'nothing'}.")
    with notes.progress("Reference model") as progress:
        reference = fit_reference(full.covariates(), test.y, test.groups, seed, progress)
    # Both models are judged against one set of chances, so that their scores can be subtracted.
    onsets = onset_chances(reference, full.model, test.X, test.y)

    used = usual_bands(test.landmarks, person) if edges is None else Bands(edges)
    groups = list(_bands(used, test.landmarks))
    scores = [*_likelihoods(full, first, groups), *_risks(full, first, groups, onsets, grid)]
    result = LandmarkCheck(
        scores=pd.DataFrame(scores, columns=["landmark", "measure", "time", *COLUMNS]),
        at_risk=pd.DataFrame([_counts(band, test) for band in groups]),
        unit=unit_of_time(test.prepared_with) or "units of the table",
        notes=notes.said,
    )
    notes.write(result, out)
    return result


class _Band(NamedTuple):
    label: str
    after: float
    until: float
    rows: Mask


def _checked_edges(bands: ArrayLike) -> Floats:
    try:
        return np.unique(np.append(0, checked_times(bands)))
    except InputError:
        raise InputError(f"bands must be a list of times, none negative, not {bands!r}.") from None


def _times(asked: Floats | None, y: Outcomes) -> Floats:
    if asked is None:
        usual = np.unique(usual_times(y))
        return usual[[len(usual) // 2]]
    if asked.min() <= 0 or asked.max() > horizon(y):
        raise InputError(f"Times must be after 0, and by the end of follow-up, {horizon(y):g}.")
    return asked


def _on_first_values(table: TableLike, model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The same options, with each latest value and slope replaced by the measure's first value."""
    choice = {name: options[name] for name in MODEL_KEYWORDS if name in options}
    chosen = choose_model(model, Notes(quiet=True), **choice)
    given = {k: v for k, v in options.items() if k not in choice}
    spec = dataset_spec(table, **chosen.table_keywords(given))
    rows = spec.read_rows()
    if read_landmarks(rows) is None:
        raise InputError(
            f"{rows.source} has no landmarks. Make a row for each visit with `intervalbench "
            "prepare --landmarks` (`landmarks=True`)."
        )
    columns = chosen.configured.spec.columns
    named = {"columns": columns, "predictors": spec.predictors, "splines": spec.splines}
    changed: dict[str, Any] = {k: _first_values(rows, v) for k, v in named.items() if v}
    if spec.strata:
        changed["strata"] = next(iter(_first_values(rows, [spec.strata])), None)
    later = [name for name in rows.columns if name.endswith((LATEST, SLOPE))]
    return {**options, **changed, "drop": [*spec.drop, *later]}


def _first_values(table: Table, names: Any) -> list[str]:
    found = []
    for name in (table.find(name) or name for name in names):
        if name.endswith((LATEST, SLOPE)):
            name = table.find(name.rpartition("_")[0] + FIRST)
        found.append(name)
    return list(dict.fromkeys(filter(None, found)))


def _bands(bands: Bands, landmarks: Floats) -> Iterator[_Band]:
    number = bands.of(landmarks)
    for band in np.unique(number):
        yield _Band(bands.label(band), *bands.limits(band), number == band)
    if number.any():
        yield _Band(LATER, 0.0, np.inf, number > 0)


def _counts(band: _Band, test: Cohort) -> dict[str, Any]:
    person, ill = people(test), band.rows & has_event(test.y)
    return {"landmark": band.label, "after": band.after, "until": band.until} | {
        "rows": band.rows.sum(),
        "people": len(np.unique(person[band.rows])),
        "onsets": len(np.unique(person[ill])),
    }


def _likelihoods(full: HeldOut, first: HeldOut, bands: list[_Band]) -> Iterator[list[Any]]:
    y, person = full.test.y, people(full.test)
    name = likelihood_metric(y)
    own, rival = (
        score_rows(k.model, k.test.X, y, metrics=[name]).values[name] for k in (full, first)
    )
    for band in bands:
        row: list[Any] = [band.label, name, np.nan]
        for values in (own, rival, own - rival):
            scores = RowScores(y[band.rows], {name: values[band.rows]})
            totals = np.bincount(pd.factorize(person[band.rows])[0], scores.influence(name))
            variance = float(totals @ totals) * len(totals) / max(len(totals) - 1, 1)
            value = scores.scores[name]
            row += [value, *(value + _margins(variance, person[band.rows]))]
        yield row


def _risks(
    full: HeldOut, first: HeldOut, bands: list[_Band], onsets: OnsetChances, times: Floats
) -> Iterator[list[Any]]:
    y = full.test.y
    both = [scored_rows(onsets, each.model, each.test.X, y, times) for each in (full, first)]
    for time, (_, own), (_, rival) in zip(times, *both, strict=True):
        assert own is not None and rival is not None
        gradient = onsets.chance_gradient(time)
        for name in COMPARED:
            for band in bands:
                values = [np.nan] * len(COLUMNS)
                # Past a band's own follow-up, every status would be the reference's guess.
                if time <= horizon(y[band.rows]):
                    values = _compared(name, (own, rival), band.rows, onsets, gradient) or values
                yield [band.label, name, time, *values]


def _compared(
    name: str, both: tuple[RowsAtRisk, ...], rows: Mask, onsets: OnsetChances, gradient: Floats
) -> list[float] | None:
    """One measure of both models in these rows, and the difference, each with its limits."""
    measure, influence = MEASURES[name], np.zeros(len(rows))
    own, rival = (measure.estimate(RowsAtRisk._make(k[rows] for k in each)) for each in both)
    if own is None or rival is None:
        return None
    difference = MeasureEstimate._make(map(operator.sub, own, rival, strict=True))
    values = []
    for found, limits in ((own, measure.limits), (rival, measure.limits), (difference, np.add)):
        influence[rows] = found.by_weight
        variance = onsets.variance(influence, found.by_chance @ gradient[rows])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ends = limits(
                np.float64(found.value), _margins(variance, onsets.reference.person[rows])
            )
        values += [found.value, *(ends if np.isfinite(ends).all() else NO_LIMITS)]
    return values


def _margins(variance: float, person: Integers) -> Floats:
    """What to add to a score for its 95% limits. A handful of people give none."""
    if (count := len(np.unique(person))) < FEWEST_PEOPLE:
        return np.array(NO_LIMITS)
    return stats.t.ppf(0.975, count - 1) * np.sqrt(variance) * np.array([-1, 1])


def _spelt(difference: float, lower: float, upper: float) -> str | None:
    interval = "" if np.isnan(lower) else f" ({lower:+.3f} to {upper:+.3f})"
    return None if np.isnan(difference) else f"{difference:+.3f}{interval}"
