"""How much time and memory jobs will take. Times come from a store if it has any, or a guess."""

import json
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from intervalbench.data.dataset import Dataset
from intervalbench.data.death_simulations import DEATH_SCENARIOS
from intervalbench.data.outcomes import records_death
from intervalbench.datasets.observed import CohortDataset
from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel
from intervalbench.study.plan import Job, Plan, most_fits

SHARE_THAT_ASHA_RUNS = 0.45
"""The share of a search's fitting that is typically left once ASHA has stopped poor trials."""
COPIES_OF_THE_ROWS = 3
"""How many copies of its training rows a paused trial is assumed to keep."""


class Cost(NamedTuple):
    """Seconds for a fit and its scoring at n = 1000 and p = 20, and how they grow with p."""

    seconds: float
    power_of_p: float
    trial_share: float = 1.0
    """The share of that time that a search's trial takes, if it runs to its end."""


COSTS = {
    "icoden": Cost(0.6, 0.3, trial_share=0.25),
    "icoden-plus": Cost(1.0, 0.3),
    "bpnet": Cost(1.0, 0.2),
    "cox-i": Cost(0.04, 0.7),
    "cox-ridge": Cost(0.1, 0.6),
    "alasso": Cost(0.25, 0.6),
    "gb-midpoint": Cost(0.5, 0.3),
    "illness-death": Cost(0.5, 0.6),
    "rf-r": Cost(0.2, 0.4),
    "rf-i": Cost(0.5, 0.3),
    "turnbull": Cost(0.05, 0.0),
    "no-predictors": Cost(0.02, 0.0),
    "weibull": Cost(0.05, 0.6),
    "xgboost": Cost(0.5, 0.6),
}
UNKNOWN = Cost(1.0, 0.5)


def rough_seconds(configured: ConfiguredModel, dataset: Dataset) -> float:
    """Guess the seconds that one job takes on a core, with its search if it has one."""
    fit = _fit_seconds(configured, dataset.n, dataset.p)
    share = SHARE_THAT_ASHA_RUNS * COSTS.get(configured.spec.model, UNKNOWN).trial_share
    return fit * (1 + share * (most_fits(configured) - 1))


def _fit_seconds(configured: ConfiguredModel, n: int, p: int) -> float:
    p = len(configured.spec.columns or ()) or p
    if configured.members:
        # A stack's folds each leave out a share of the rows, which offsets its one fit to them all.
        folds = json.loads(configured.defaults).get("n_folds", 3)
        return folds * sum(_fit_seconds(member, n, p) for member in configured.members)
    cost = COSTS.get(configured.spec.model, UNKNOWN)
    return cost.seconds * max(n / 1000, 0.2) * max(p / 20, 1) ** cost.power_of_p


def trial_bytes(configured: ConfiguredModel, dataset: Dataset) -> int:
    """About how much memory a search's trial holds from one rung to the next."""
    p = len(configured.spec.columns or ()) or dataset.p
    if configured.trains_in_packs:
        from intervalbench.fitting.estimators import cut_down_for_trial

        # A setting that is wrong fails its own trial later, with the reason.
        with suppress(InputError, TypeError, ValueError):
            models = [configured.make(0, "cpu", each) for each in configured.candidates(0)[:32]]
            for model in models:
                cut_down_for_trial(model)
            deaths = _has_deaths(dataset)
            return int(fmean(model.pack_bytes(dataset.n, p, deaths) for model in models))
    return COPIES_OF_THE_ROWS * 8 * dataset.n * max(p, 1)


def _has_deaths(dataset: Dataset) -> bool:
    """Whether its outcome records death. Loading a split to see could start a scan of SNPs."""
    if isinstance(dataset, CohortDataset):
        return records_death(dataset.cohort.y)
    return (dataset.scenario or "").removesuffix(" calibrated") in DEATH_SCENARIOS


def expected_seconds(plan: Plan, jobs: list[Job], scores: pd.DataFrame) -> tuple[float, bool]:
    """The jobs' total seconds, and whether all were estimated from other splits in ``scores``."""
    measured = scores.groupby(["dataset_id", "model_id"])["seconds"].mean().to_dict()
    identities = {name: plan.identity(dataset) for name, dataset in plan.datasets.items()}
    total, all_measured = 0.0, True
    for job in jobs:
        seconds = measured.get((identities[job.dataset], job.configured.identity))
        all_measured &= seconds is not None
        total += seconds or rough_seconds(job.configured, plan.datasets[job.dataset])
    return total, all_measured
