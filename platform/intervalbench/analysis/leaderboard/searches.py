"""What the hyperparameter searches chose, and what stopping trials early saved."""

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY

_TOTALS = {"step": "first"} | dict.fromkeys(["trials", "cut", "run", "budget", "saved"], "sum")


def search_totals(trials: pd.DataFrame) -> pd.DataFrame:
    """For each search, by ``key``: its trials, and the epochs (or inner folds) that they ``run``.

    ``budget`` is what every trial running to its limit would take. ``saved`` estimates what ASHA's
    cuts avoided. Training also stops by itself, so a trial that was cut is taken to have needed as
    many steps as its search's finished trials did on average, up to its own limit.
    """
    cut, run, budget = trials["status"] == "stopped", trials["steps"], trials["max_steps"]
    usual = run.where(trials["status"] == "completed").groupby(trials["key"]).transform("mean")
    saved = (usual.clip(upper=budget) - run).clip(lower=0).where(cut).fillna(0).round().astype(int)
    counts = trials.assign(trials=1, cut=cut, run=run, budget=budget, saved=saved)
    return counts.groupby("key", sort=False).agg(_TOTALS).reset_index()


def steps_saved(searches: pd.DataFrame) -> pd.DataFrame:
    """Sum `search_totals`, once joined to their scores, for each data set and model."""
    return searches.groupby(ENTRY).agg(_TOTALS).reset_index()


def chosen_settings(scores: pd.DataFrame, most: int) -> pd.DataFrame:
    """For each data set and model, the ``most`` commonly ``chosen`` settings, with their splits."""
    searched = scores[scores["chosen"].notna()]
    counts = searched.groupby([*ENTRY, "chosen"], sort=False)["split"].agg(
        splits="size", first_split="first"
    )
    commonest = counts.reset_index().sort_values("splits", ascending=False, kind="stable")
    return commonest.groupby(ENTRY).head(most)
