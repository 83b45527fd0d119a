"""The SurvSet package's cohorts: real, right-censored follow-up, seen through simulated visits."""

import warnings
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from intervalbench.arrays import Floats, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.examples import seen_at_visits
from intervalbench.errors import InputError, did_you_mean

INSTALL = "pip install 'intervalbench[survset]'"
VISITS_TO_MEDIAN = 2
"""The mean gap between visits is the cohort's median event time over this."""
MOST_GAPS = 100
"""The mean gap is widened if the longest follow-up would hold more gaps than this."""


class SurvSetCohort(NamedTuple):
    """One of SurvSet's sets, under the name that the package gives it."""

    name: str
    cohort: Cohort
    credit: str


def survset_names() -> list[str]:
    """The sets whose predictors are fixed at baseline, in alphabetical order."""
    index = _loader().df_ds
    return sorted(index["ds"][~index["is_td"]], key=str.lower)


def survset_cohort(name: str, seed: int) -> SurvSetCohort:
    """Load a set by its name, in any letter case, and draw its visits from the seed."""
    loader = _loader()
    spelt = {each.lower(): each for each in loader.df_ds["ds"]}
    if name.lower() not in spelt:
        raise InputError(
            f"Unknown SurvSet cohort '{name}'.{did_you_mean(name, survset_names())} "
            "`intervalbench datasets` lists them all."
        )
    if (name := spelt[name.lower()]) not in survset_names():
        raise InputError(
            f"SurvSet's {name} has predictors that vary over time, with several rows for one "
            "follow-up, so it can't be used. `intervalbench datasets` lists the sets that can."
        )
    # The package's files name a module that NumPy has since renamed, which users can't mend.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        loaded = loader.load_dataset(name)
    frame = loaded["df"]
    frame = frame[(frame["time"] >= 0) & frame["event"].notna()].reset_index(drop=True)
    time, event = frame["time"].to_numpy(float), frame["event"].to_numpy() != 0
    gap = _mean_gap(time, event)
    # The name is part of the seed so that two cohorts don't share one schedule.
    rng = np.random.default_rng([seed, crc32(name.encode())])
    gaps = gap * rng.uniform(0.5, 1.5, (len(time), int(2 * time.max() / gap) + 1))
    groups = frame["pid"].to_numpy() if frame["pid"].duplicated().any() else None
    X = frame.filter(regex="^(num|fac)_")
    credit = (
        f"{name}, from the SurvSet package (Drysdale 2022), which gives its source as "
        f"{loaded['ref']}. The people and event times are real; the visits that bracket each "
        f"event are simulated, about {gap:.3g} apart."
    )
    y = seen_at_visits(time, event, gaps.cumsum(axis=1))
    return SurvSetCohort(name, Cohort(X, y, groups), credit)


def _mean_gap(time: Floats, event: Mask) -> float:
    """One gap for the whole cohort, which makes its intervals wide in any unit of time."""
    return float(max(np.median(time[event]) / VISITS_TO_MEDIAN, time.max() / MOST_GAPS))


def _loader() -> Any:
    try:
        from SurvSet.data import SurvLoader
    except ImportError:
        raise InputError(
            f"SurvSet's cohorts are an optional extra. Install them with: {INSTALL}"
        ) from None
    return SurvLoader()
