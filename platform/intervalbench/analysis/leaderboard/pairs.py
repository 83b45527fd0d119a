"""Every model against every other, on the splits that both have run.

Ranks, intervals and win shares all come from this one table, so none of them can compare a model
on easy splits with another on hard ones.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.schema import SCORED

PER_MODEL = ["metric", "dataset", "model"]


def head_to_head(scores: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """One row for each metric, data set, model and rival. A model is also paired with itself.

    ``splits`` counts the splits on which both have a value, and ``difference`` and ``sd`` describe
    model minus rival on those. ``lead`` is 1 where the model is ahead, -1 where it is behind and 0
    for a tie: fewer unscored splits come first, and then the better mean. ``win_share`` is the
    share of splits won, with ties as halves and an unscored split as a loss.
    """
    dataset, datasets = pd.factorize(scores["dataset"])
    model, models = pd.factorize(scores["model"])
    one, other = _rows_that_share_a_split(dataset, pd.factorize(scores["split"])[0], model)
    shape = (len(datasets), len(models), len(models))
    pair, found = pd.factorize(
        np.ravel_multi_index((dataset[one], model[one], model[other]), shape)
    )
    place, first, second = np.unravel_index(found, shape)
    scored = scores["status"].isin(SCORED).to_numpy()
    more_scored = scored[one].astype(float) - scored[other]

    tables = []
    for code, name in enumerate(metrics):
        values = scores[name].to_numpy(float, na_value=np.nan)
        values = np.where(scored & np.isfinite(values), values, np.nan)
        better = 1 if METRICS[name].higher_is_better else -1
        # A model that the metric doesn't apply to neither beats nor loses to one that failed.
        takes_part = ~(scored & np.isnan(values))
        contested = more_scored * takes_part[one] * takes_part[other]
        totals = _totals(pair, values[one] - values[other], contested, better)
        half = pd.DataFrame({"dataset": place, "model": first, "rival": second} | totals)
        tables += [half.assign(metric=code), _mirrored(half).assign(metric=code)]
    pairs = pd.concat(tables, ignore_index=True)
    names = {"metric": metrics, "dataset": datasets, "model": models, "rival": models}
    return pairs.assign(**{k: pd.Categorical.from_codes(pairs[k], v) for k, v in names.items()})


def ranks(pairs: pd.DataFrame) -> pd.Series:
    """1 plus the number of rivals ahead, for each metric, data set and model that has a value.

    One more failure can only turn a lead into a tie or a loss, so it never improves a rank.
    """
    marks = pairs[PER_MODEL].assign(behind=pairs["lead"] < 0, splits=pairs["splits"])
    totals = marks.groupby(PER_MODEL, observed=True).sum()
    return (1 + totals["behind"])[totals["splits"] > 0].rename("rank")


def _rows_that_share_a_split(
    dataset: Integers, split: Integers, model: Integers
) -> tuple[Integers, Integers]:
    """The positions of each pair of rows on one split, with the lower model code first."""
    order = np.lexsort((model, split, dataset))
    block = (dataset * (split.max(initial=0) + 1) + split)[order]
    ones, others = [order], [order]
    for gap in range(1, len(order)):
        if not len(start := np.flatnonzero(block[:-gap] == block[gap:])):
            break
        ones.append(order[start])
        others.append(order[start + gap])
    return np.concatenate(ones), np.concatenate(others)


def _totals(
    pair: Integers, difference: Floats, more_scored: Floats, better: int
) -> dict[str, Floats]:
    def total(values: Floats) -> Floats:
        return np.bincount(pair, values).astype(float)

    both = ~np.isnan(difference)
    difference = np.where(both, difference, 0.0)
    splits, surplus = total(both), total(more_scored)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total(difference) / splits
        variance = total(both * (difference - mean[pair]) ** 2) / (splits - 1)
        margin = total(better * np.sign(difference) + more_scored) / total(both + more_scored**2)
    return {
        "splits": splits.astype(int),
        "difference": mean,
        "sd": np.sqrt(variance),
        "lead": np.sign(np.where(surplus != 0, surplus, better * mean)),
        "win_share": (1 + margin) / 2,
    }


def _mirrored(half: pd.DataFrame) -> pd.DataFrame:
    half = half[half["model"] != half["rival"]]
    return half.assign(
        model=half["rival"],
        rival=half["model"],
        difference=-half["difference"],
        lead=-half["lead"],
        win_share=1 - half["win_share"],
    )
