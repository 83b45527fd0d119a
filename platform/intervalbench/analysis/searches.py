"""What the hyperparameter searches chose, and what stopping trials early saved."""

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY


def steps_saved(trials: pd.DataFrame) -> pd.DataFrame:
    """For each data set and model: its trials, and the epochs (or inner folds) that they ran.

    ``budget`` is what every trial running to its limit would take, and ``saved`` is the part of it
    that ASHA's cuts left unrun. That is an upper bound, as patience might have ended a cut trial.
    """
    cut = trials["status"] == "stopped"
    unrun = (trials["max_steps"] - trials["steps"]).clip(lower=0)
    marked = trials.assign(cut=cut, saved=unrun.where(cut, 0))
    totals = marked.groupby(ENTRY).agg(
        step=("step", "first"),
        trials=("cut", "size"),
        cut=("cut", "sum"),
        run=("steps", "sum"),
        budget=("max_steps", "sum"),
        saved=("saved", "sum"),
    )
    return totals.reset_index()


def chosen_settings(scores: pd.DataFrame, most: int) -> pd.DataFrame:
    """For each data set and model, the ``most`` commonly ``chosen`` settings, with their splits."""
    searched = scores[scores["chosen"].notna()]
    counts = searched.groupby([*ENTRY, "chosen"], sort=False)["split"].agg(
        splits="size", first_split="first"
    )
    commonest = counts.reset_index().sort_values("splits", ascending=False, kind="stable")
    return commonest.groupby(ENTRY).head(most)
