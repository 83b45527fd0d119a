"""Risk groups, as in the ICODEN paper: a Gaussian mixture on held-out log cumulative hazard."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from intervalbench.analysis.logrank import LogRank, logrank_test
from intervalbench.analysis.subgroups.group_differences import compare_predictors
from intervalbench.analysis.subgroups.peaks import find_valleys
from intervalbench.arrays import Floats, Integers, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.folds import number_people
from intervalbench.data.outcomes import as_outcomes, has_event, has_follow_up, horizon
from intervalbench.errors import InputError
from intervalbench.models.threads import threads_for
from intervalbench.models.turnbull import Turnbull

MOST_GROUPS = 8
MOST_PEAKS = 5
SMALLEST_GROUP = 10
SMALLEST_PEAK_SHARE = 0.05
VARIANCE_FLOOR = 1 / 400
"""This share of the score's variance keeps a component from collapsing onto tied rows."""
NAMES = {1: ["all"], 2: ["low risk", "high risk"], 3: ["low risk", "medium risk", "high risk"]}


@dataclass(frozen=True, eq=False)
class Subgroups:
    """What `find_subgroups` found."""

    time: float
    peaks: int
    """How many peaks the score is shown to have. Any further groups are only ranges of risk."""
    rows: pd.DataFrame
    """For each row with follow-up, its ``log_cumulative_hazard`` and its ``subgroup``."""
    summary: pd.DataFrame
    """For each subgroup from the lowest risk up: its size, its component, and its survival."""
    bic: pd.Series
    """By number of groups, for those that the rows support. Lower is better."""
    bands: pd.DataFrame
    """Each subgroup's Turnbull ``survival`` by ``time``, between ``low`` and ``high``."""
    logrank: LogRank | None
    """None if there is only one group, or no event."""
    differences: pd.DataFrame
    """From `compare_predictors`."""

    @property
    def verdict(self) -> str:
        """A sentence on whether the groups were found in the risks, or only cut from them."""
        count = len(self.summary)
        shape = f"The risks show {'one peak' if self.peaks == 1 else f'{self.peaks} peaks'}"
        if count > self.peaks:
            return f"{shape}, so these {count} groups are ranges of risk, not distinct subgroups."
        if self.peaks == 1:
            return f"{shape}: no distinct subgroups are found."
        return f"{shape}, with clear valleys between them."


def find_subgroups(
    model: Any, test: Cohort, time: float, n_groups: int | None = None, seed: int = 0
) -> Subgroups:
    """Group the rows of ``test``, which the fitted ``model`` must not have seen, by their risk.

    The groups come from the predicted cumulative hazard at ``time`` alone, so the outcomes are
    a fair test of them.

    Parameters
    ----------
    model
        Anything with ``predict_cumulative_hazard`` or ``predict_survival``.
    test
        The held-out rows. Those with no follow-up are left out.
    time
        When to compare cumulative hazards.
    n_groups
        How many groups to make, up to 8. By default, one for each peak of the log cumulative
        hazard, up to 5.
    seed
        Seeds the mixture, and which of a person's rows the predictors' tests use.

    Returns
    -------
    Subgroups
        The groups and their tests. Its ``verdict`` says whether they are distinct.
    """
    if not 0 < time < np.inf:
        raise InputError(f"The time must be a positive number, not {time:g}.")
    if n_groups is not None and not 1 <= n_groups <= MOST_GROUPS:
        raise InputError(f"The number of groups must be from 1 to {MOST_GROUPS}, not {n_groups}.")
    followed = has_follow_up(as_outcomes(test.y))
    index, test = test.X.index[followed], test.take(followed)
    if time > (end := horizon(test.y)):
        raise InputError(f"The time {time:g} is past these rows' follow-up, which ends at {end:g}.")
    score = _log_cumulative_hazard(model, test, time)
    person = number_people(test.groups, len(score))
    valleys = find_valleys(score, person, smallest_peak(len(score)), MOST_PEAKS)
    mixtures = _mixtures(score, n_groups, seed)
    best = _grouping(score, valleys, n_groups or len(valleys) + 1, mixtures)
    count = len(best.components)
    names = NAMES.get(count, [f"risk {number}" for number in range(1, count + 1)])
    label = pd.Categorical.from_codes(best.label, names, ordered=True)

    outcomes = [test.y[best.label == k] for k in range(count)]
    curves = [Turnbull().fit(None, y) if has_event(y).any() else None for y in outcomes]
    summary = pd.DataFrame([_describe(*each, time) for each in zip(outcomes, curves, strict=True)])
    bands = {name: _band(y, curve) for name, y, curve in zip(names, outcomes, curves, strict=True)}
    testable = count > 1 and has_event(test.y).any()
    return Subgroups(
        time=time,
        peaks=len(valleys) + 1,
        rows=pd.DataFrame({"log_cumulative_hazard": score, "subgroup": label}, index),
        summary=summary.join(best.components).set_axis(pd.Index(names, name="subgroup")),
        bic=pd.Series({k: m.bic for k, m in mixtures.items()}, name="bic").rename_axis("groups"),
        bands=pd.concat(bands, names=["subgroup"]).reset_index(0).reset_index(drop=True),
        logrank=logrank_test(test.y, label, test.groups) if testable else None,
        differences=compare_predictors(test.X, label, test.groups, seed),
    )


def smallest_peak(rows: int) -> float:
    """The fewest of so many rows that count as a peak."""
    return max(SMALLEST_GROUP, SMALLEST_PEAK_SHARE * rows)


@dataclass(frozen=True, eq=False)
class _Mixture:
    bic: float
    label: Integers
    components: pd.DataFrame


def _log_cumulative_hazard(model: Any, test: Cohort, time: float) -> Floats:
    with np.errstate(divide="ignore"):
        if hasattr(model, "predict_cumulative_hazard"):
            score = np.log(model.predict_cumulative_hazard(test.X, [time])[:, 0])
        else:
            score = np.log(-np.log(model.predict_survival(test.X, np.array([time]))[:, 0]))
    finite = score[np.isfinite(score)]
    if len(finite) < len(score) / 2 or np.ptp(finite) < 1e-9:
        raise InputError(
            f"At time {time:g} the model gives most rows the same risk, so there is nothing to "
            "group by. Choose a time within the span of the events, and a model that uses "
            "the predictors."
        )
    # A forest can give a few rows a survival of exactly 0 or 1.
    return score.clip(finite.min(), finite.max())


def _grouping(
    score: Floats, valleys: Floats, count: int, mixtures: dict[int, _Mixture]
) -> _Mixture:
    """The mixture of ``count`` groups, or the peaks themselves where it doesn't follow them."""
    mixture = mixtures.get(count)
    if count == len(valleys) + 1 and len(score) >= SMALLEST_GROUP:
        peak = np.searchsorted(valleys, score)
        # Normal components may cut through a skewed peak, and miss the valley beside it.
        if mixture is None or pd.Series(mixture.label == peak).groupby(peak).mean().min() < 0.95:
            by_peak = pd.Series(score).groupby(peak)
            sd = np.sqrt(by_peak.var() + VARIANCE_FLOOR * score.var())
            components = {"weight": by_peak.size() / len(score), "mean": by_peak.mean(), "sd": sd}
            return _Mixture(np.nan, peak, pd.DataFrame(components))
    if mixture is None:
        raise InputError(
            f"The risks of these {len(score)} held-out rows don't fall into {count} group(s) "
            f"of at least {SMALLEST_GROUP}. Ask for fewer groups, or hold out more rows."
        )
    return mixture


@threads_for()
def _mixtures(score: Floats, n_groups: int | None, seed: int) -> dict[int, _Mixture]:
    """For each number of groups, the better of the mixtures with equal and unequal variances."""
    smallest = SMALLEST_GROUP if n_groups else smallest_peak(len(score))
    order, found = np.argsort(score), {}
    for count in [n_groups] if n_groups else range(1, MOST_PEAKS + 1):
        if count > min(len(np.unique(score)), len(score) / smallest):
            break
        usable = [
            mixture
            for mixture in (_mixture(score, count, kind, seed) for kind in ("tied", "full"))
            # A wide component can claim both tails, and is then no risk group.
            if (np.diff(mixture.label[order]) >= 0).all()
            and np.bincount(mixture.label, minlength=count).min() >= smallest
        ]
        if usable:
            found[count] = min(usable, key=lambda mixture: mixture.bic)
    return found


def _mixture(score: Floats, count: int, variances: str, seed: int) -> _Mixture:
    column = score[:, None]
    mixture = GaussianMixture(
        count,
        covariance_type=variances,
        reg_covar=VARIANCE_FLOOR * score.var(),
        n_init=3,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(column)
    order = np.argsort(mixture.means_[:, 0])
    components = {
        "weight": mixture.weights_[order],
        "mean": mixture.means_[order, 0],
        "sd": np.sqrt(np.resize(mixture.covariances_, count))[order],
    }
    label = np.argsort(order)[mixture.predict(column)]
    return _Mixture(float(mixture.bic(column)), label, pd.DataFrame(components))


def _describe(y: Outcomes, curve: Turnbull | None, time: float) -> dict[str, float]:
    survival = curve.predict_survival(None, [time])[0, 0] if curve else 1.0
    return {
        "rows": len(y),
        "events": int(has_event(y).sum()),
        "survival": survival
        if y["entry"].min() <= time and (time <= horizon(y) or not survival)
        else np.nan,
        "median": curve.predict_median(None)[0] if curve else np.inf,
    }


def _band(y: Outcomes, curve: Turnbull | None) -> pd.DataFrame:
    """The curve and its band, on both sides of every corner."""
    times = np.array([y["entry"].min(), horizon(y)])
    if curve is None:
        return pd.DataFrame({"time": times, "survival": 1.0, "low": 1.0, "high": 1.0})
    left, right = curve.masses()[["left", "right"]].to_numpy().T
    corners = np.concatenate([left, np.nextafter(left, np.inf), np.nextafter(right, 0), right])
    times = np.unique(np.append(times, corners.clip(*times)))
    low, high = curve.band(times)
    survival = curve.predict_survival(None, times)[0]
    return pd.DataFrame({"time": times, "survival": survival, "low": low, "high": high})
