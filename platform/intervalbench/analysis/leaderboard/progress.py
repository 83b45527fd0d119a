"""How far a store's studies have got."""

import pandas as pd

from intervalbench.analysis.leaderboard import ENTRY
from intervalbench.store.results import is_final


def progress(scores: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """For each data set and model: the splits ``planned``, and those ``done`` and ``failed``.

    A split counts as failed if the next run would try it again, as it would after a failed trial.
    ``skipped`` counts the splits that are done, but that the model declined to score.

    The planned splits are those of the latest plan, and any others that have a result. An earlier
    version of a data set or a model has no splits left to run.
    """
    wanted = plans[~(superseded(plans, "dataset") | superseded(plans, "model"))]
    wanted = wanted.sort_values("written").drop_duplicates(ENTRY, keep="last")
    fits = wanted[ENTRY].assign(split=wanted["splits"]).explode("split").dropna()
    results = scores.reindex(columns=[*ENTRY, "split", "status", "failed_trials"])
    fits = pd.concat([results, fits], ignore_index=True).drop_duplicates([*ENTRY, "split"])
    done = is_final(fits)
    counts = fits[ENTRY].assign(planned=1, done=done, failed=fits["status"].notna() & ~done)
    counts["skipped"] = fits["status"] == "skipped"
    return counts.groupby(ENTRY).sum().reset_index()


def still_to_run(fits: pd.DataFrame) -> pd.Series:
    """For rows of `progress`, or sums of them, the planned splits that have no result yet."""
    return fits["planned"] - fits["done"] - fits["failed"]


def superseded(rows: pd.DataFrame, name: str) -> pd.Series:
    """Which rows' ``dataset`` or ``model`` is an earlier version, whose name ends in its id."""
    return rows[name].str[-8:] == " #" + rows[f"{name}_id"].str[:6]
