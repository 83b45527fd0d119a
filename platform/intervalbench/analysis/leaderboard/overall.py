"""How the models fare across data sets: wins, mean ranks and time. Metrics are never pooled."""

import pandas as pd

from intervalbench.analysis.leaderboard import FAULTS
from intervalbench.analysis.leaderboard.comparison import CONTEST
from intervalbench.analysis.leaderboard.pairs import PER_MODEL


def win_matrix(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each metric, model and rival: the data sets ``met`` on, ``won`` and ``tied``.

    ``win_share`` is the share of splits won, with each data set given the same weight.
    """
    met = _meetings(pairs)
    met = met.assign(won=met["lead"] > 0, tied=met["lead"] == 0)
    return (
        met.groupby(["metric", "model", "rival"], observed=True)
        .agg(
            met=("won", "size"),
            won=("won", "sum"),
            tied=("tied", "sum"),
            win_share=("win_share", "mean"),
        )
        .reset_index()
    )


def mean_ranks(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each model's ``mean_rank``, with the ``best`` and ``worst``, over its ``datasets``.

    These are the leaderboard's ranks. Where a model has no score it comes behind those that do,
    even if it has none anywhere. A model that the metric doesn't apply to is left out, and so is a
    data set with no rival.
    A model that ran on under half as many data sets as another is ``partial``, and is listed last.
    """
    return _mean_ranks(_ranks(pairs))


def _mean_ranks(ranks: pd.DataFrame) -> pd.DataFrame:
    by_model = ranks.groupby(["metric", "model"], observed=True)["rank"]
    table = by_model.agg(mean_rank="mean", best="min", worst="max", datasets="size").reset_index()
    most = table.groupby("metric", observed=True)["datasets"].transform("max")
    table["partial"] = 2 * table["datasets"] < most
    return table.sort_values(["metric", "partial", "mean_rank"], ignore_index=True)


def overall(pairs: pd.DataFrame, board: pd.DataFrame) -> pd.DataFrame:
    """`mean_ranks` for the pairs of one metric, with ``wins`` and ``seconds`` from the ``board``.

    A win is a first place, even a shared one. ``seconds`` is the mean over the data sets of a
    split's time, with its search, so that many splits give a data set no more weight. The
    `FAULTS` are totals over the whole ``board``.
    """
    ranks = _ranks(pairs)
    means = _mean_ranks(ranks).astype({"model": str})
    ranks = ranks.astype({"dataset": str, "model": str})
    ranks = ranks.merge(board[["dataset", "model", "seconds_mean"]], "left")
    totals = (
        ranks.assign(first=ranks["rank"] == 1)
        .groupby("model")
        .agg(wins=("first", "sum"), seconds=("seconds_mean", "mean"))
    )
    table = means.join(totals, "model")
    table = table[["model", "mean_rank", "wins", "worst", "datasets", "seconds", "partial"]]
    return table.join(board.groupby("model")[FAULTS].sum(), "model")


def _ranks(pairs: pd.DataFrame) -> pd.DataFrame:
    met = _meetings(pairs)
    met = met.assign(behind=met["lead"] < 0)
    return (1 + met.groupby(PER_MODEL, observed=True)["behind"].sum()).reset_index(name="rank")


def _meetings(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of two models that can be ordered, on data sets that have the metric."""
    measured = pairs.groupby(CONTEST, observed=True)["splits"].transform("max") > 0
    return pairs[measured & (pairs["model"] != pairs["rival"]) & pairs["lead"].notna()]
