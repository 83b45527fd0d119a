"""How surely one model beats another: paired intervals, mean ranks and wins."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from intervalbench.analysis.pairs import PER_MODEL, ranks
from intervalbench.arrays import Floats, Integers
from intervalbench.metrics.catalogue import METRICS

ERROR_RATE = 0.05
CONTEST = ["metric", "dataset"]


def differences(scores: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Each ranked model minus the ``best`` one, for each metric and data set in ``pairs``.

    The 95% interval is ``difference`` plus or minus ``margin``. It allows for training sets that
    overlap, and for the best having been picked from several. ``verdict`` is ``best``, ``worse``,
    ``tied`` (the interval holds 0), ``unfinished`` (better, on the splits that it did score) or
    ``unknown`` (no interval).
    """
    ranked = ranks(pairs).reset_index().sort_values([*CONTEST, "rank"], kind="stable")
    contests = ranked.groupby(CONTEST, observed=True)["model"]
    ranked["rival"], rivals = contests.transform("first"), contests.transform("size") - 1
    with_best = pairs.merge(ranked[[*CONTEST, "rival"]].drop_duplicates())
    table = ranked.merge(with_best, how="left").rename(columns={"rival": "best"})

    splits = table["splits"].fillna(0).astype(int)
    variance_factor = 1 / splits + _overlap(scores).reindex(table["dataset"]).to_numpy()
    quantile = _t_quantiles(splits.to_numpy() - 1, rivals.to_numpy())
    margin = quantile * table["sd"] * np.sqrt(variance_factor)
    higher = table["metric"].isin([name for name, m in METRICS.items() if m.higher_is_better])
    shortfall = table["difference"] * np.where(higher, -1, 1)
    verdict = np.select(
        [table["model"] == table["best"], margin.isna(), shortfall > margin, shortfall < -margin],
        ["best", "unknown", "worse", "unfinished"],
        "tied",
    )
    kept = table[[*CONTEST, "model", "rank", "best", "difference", "lead"]]
    return kept.assign(splits=splits, margin=margin, verdict=verdict)


def against(pairs: pd.DataFrame, rivals: Collection[str]) -> pd.Series:
    """Each model minus one of ``rivals``, for each metric and data set that has any of them."""
    met = pairs[pairs["rival"].isin(rivals) & (pairs["splits"] > 0)]
    fullest = met.sort_values("splits", ascending=False, kind="stable").drop_duplicates(CONTEST)
    return met.merge(fullest[[*CONTEST, "rival"]]).set_index(PER_MODEL)["difference"]


def win_matrix(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each metric, model and rival: the data sets ``met`` on, ``won`` and ``tied``.

    ``win_share`` is the share of splits won, with each data set given the same weight.
    """
    met = pairs[(pairs["model"] != pairs["rival"]) & pairs["lead"].notna()]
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


def mean_ranks(wins: pd.DataFrame) -> pd.DataFrame:
    """Each model's mean rank across data sets, from a `win_matrix`.

    A mean rank is 1 plus the number of rivals times the mean chance of losing to one. Counted that
    way, each pair is judged on the data sets that both have run.
    """
    lost = 1 - (wins["won"] + wins["tied"] / 2) / wins["met"]
    by_model = wins.assign(lost=lost).groupby(["metric", "model"], observed=True)
    table = by_model.agg(lost=("lost", "mean"), datasets=("met", "max")).reset_index()
    rivals = table.groupby("metric", observed=True)["model"].transform("size") - 1
    table["mean_rank"] = 1 + rivals * table.pop("lost")
    return table.sort_values(["metric", "mean_rank"], ignore_index=True)


def _overlap(scores: pd.DataFrame) -> pd.Series:
    """What shared training rows add to 1/splits in the variance of a data set's mean difference.

    This is Nadeau and Bengio's n_test / n_train. Replicates share nothing. An external design
    scores one fitted model on fixed cohorts, so its splits say nothing about the variance.
    """
    known = scores.reindex(columns=["dataset", "design", "n_test", "n_train"])
    by_dataset = known.astype({"n_test": float, "n_train": float}).groupby("dataset")
    design = by_dataset["design"].first()
    ratio = by_dataset["n_test"].mean() / by_dataset["n_train"].mean()
    return ratio.mask(design == "replicates", 0.0).mask(design == "external")


def _t_quantiles(freedom: Integers, rivals: Integers) -> Floats:
    """Two-sided, with the error rate shared among the models that could have come out best."""
    cases = pd.DataFrame({"freedom": freedom, "rivals": np.maximum(rivals, 1)})
    distinct = cases.drop_duplicates()
    quantile = stdtrit(distinct["freedom"], 1 - ERROR_RATE / 2 / distinct["rivals"])
    return cases.merge(distinct.assign(quantile=quantile), how="left")["quantile"].to_numpy()
