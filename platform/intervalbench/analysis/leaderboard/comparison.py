"""How surely one model beats another: paired intervals, mean ranks and wins."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from intervalbench.analysis.leaderboard.intervals import margins
from intervalbench.analysis.leaderboard.pairs import ranks
from intervalbench.metrics.catalogue import METRICS
from intervalbench.models.registry import YARDSTICK
from intervalbench.store.bootstrap import Bootstrap

CONTEST = ["metric", "dataset"]
ROUNDING = 1e-9
"""A smaller difference between two models is no difference."""
WITHOUT_PREDICTORS = (YARDSTICK, "turnbull")
"""The first of these that a data set has is its yardstick. Older stores have only the second."""


def differences(
    scores: pd.DataFrame,
    pairs: pd.DataFrame,
    bootstrap: Mapping[str, Bootstrap],
    references: pd.Series | None = None,
) -> pd.DataFrame:
    """Each ranked model minus a ``rival``, for each metric and data set in ``pairs``, best first.

    The rival is the best model, or the one that ``references`` names for the data set. The 95%
    interval is ``difference`` plus or minus ``margin``, and is taken ``over`` people or splits. It
    allows for the number of ``comparisons``. ``verdict`` is ``better``, ``worse``, ``tied`` (the
    interval holds 0), ``unknown`` (no interval) or, for the rival itself, ``reference``.
    """
    ranked = ranks(pairs).reset_index().sort_values([*CONTEST, "rank"], kind="stable")
    if references is None:
        ranked["rival"] = ranked.groupby(CONTEST, observed=True)["model"].transform("first")
    else:
        named = references.reindex(ranked["dataset"]).to_numpy()
        ranked["rival"] = pd.Categorical(named, dtype=ranked["model"].dtype)
    ranked["comparisons"] = _comparisons(ranked, scores)
    ranked = ranked.dropna(subset="rival")
    with_rival = pairs.merge(ranked[[*CONTEST, "rival"]].drop_duplicates())
    table = ranked.merge(with_rival, how="left")
    table["splits"] = table["splits"].fillna(0).astype(int)
    table = table.join(margins(table, scores, bootstrap))

    higher = table["metric"].isin([name for name, m in METRICS.items() if m.higher_is_better])
    shortfall, margin = table["difference"] * np.where(higher, -1, 1), table["margin"] + ROUNDING
    table["verdict"] = np.select(
        [table["model"] == table["rival"], margin.isna(), shortfall > margin, shortfall < -margin],
        ["reference", "unknown", "worse", "better"],
        "tied",
    )
    return table.drop(columns=["sd", "win_share"])


def labels_of(scores: pd.DataFrame, *estimators: str) -> set[str]:
    """What these built-in models are called in rows of scores or plans."""
    return set(scores["model"][_estimators(scores).isin(estimators)].unique())


def yardsticks(scores: pd.DataFrame) -> pd.Series:
    """The label of the model that shows what the predictors are worth, by data set."""
    preference = _estimators(scores).map({name: i for i, name in enumerate(WITHOUT_PREDICTORS)})
    entries = scores[["dataset", "model"]].assign(preference=preference).dropna()
    first = entries.sort_values(["preference", "model"]).drop_duplicates("dataset")
    return first.set_index("dataset")["model"]


def _estimators(scores: pd.DataFrame) -> pd.Series:
    return scores.get("estimator", scores["model"]).fillna(scores["model"])


def _comparisons(ranked: pd.DataFrame, scores: pd.DataFrame) -> pd.Series:
    """The number of comparisons that share the error rate, for Bonferroni's correction.

    Models with no predictors are only yardsticks, so they aren't counted. A data set that has no
    `no-predictors` row does count them, so that a store from 0.1.0 keeps the intervals that it had.
    """
    without = labels_of(scores, *WITHOUT_PREDICTORS)
    recent = ranked["dataset"].isin(scores["dataset"][_estimators(scores) == YARDSTICK].unique())
    counted, rival_counted = (~(recent & ranked[name].isin(without)) for name in ("model", "rival"))
    count = counted.groupby([ranked[name] for name in CONTEST], observed=True).transform("sum")
    return (count - (counted & rival_counted)).clip(lower=1)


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
