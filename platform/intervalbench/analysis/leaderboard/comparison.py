"""How surely one model beats another on a data set: paired differences and their intervals."""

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
    return _judged(ranked, scores, pairs, bootstrap, CONTEST)


def every_difference(
    scores: pd.DataFrame, pairs: pd.DataFrame, bootstrap: Mapping[str, Bootstrap]
) -> pd.DataFrame:
    """The `differences` with each ranked model in turn as the ``rival``."""
    ranked = ranks(pairs).reset_index()
    rivals = ranked[[*CONTEST, "model"]].rename(columns={"model": "rival"})
    return _judged(ranked.merge(rivals), scores, pairs, bootstrap, [*CONTEST, "rival"])


def _judged(
    ranked: pd.DataFrame,
    scores: pd.DataFrame,
    pairs: pd.DataFrame,
    bootstrap: Mapping[str, Bootstrap],
    family: list[str],
) -> pd.DataFrame:
    """Add intervals and verdicts. Rows that agree on the ``family`` columns share an error rate."""
    ranked = ranked.assign(comparisons=_comparisons(ranked, scores, family))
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


def _comparisons(ranked: pd.DataFrame, scores: pd.DataFrame, family: list[str]) -> pd.Series:
    """The number of comparisons that share the error rate, for Bonferroni's correction.

    Models with no predictors are only yardsticks, so they aren't counted. A data set that has no
    `no-predictors` row does count them, so that a store from 0.1.0 keeps the intervals that it had.
    """
    without = labels_of(scores, *WITHOUT_PREDICTORS)
    recent = ranked["dataset"].isin(scores["dataset"][_estimators(scores) == YARDSTICK].unique())
    counted, rival_counted = (~(recent & ranked[name].isin(without)) for name in ("model", "rival"))
    count = counted.groupby([ranked[name] for name in family], observed=True).transform("sum")
    return (count - (counted & rival_counted)).clip(lower=1)
