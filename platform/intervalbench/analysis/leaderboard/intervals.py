"""The 95% interval of a paired difference: over people where the store allows, else over splits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import chdtri, stdtrit

from intervalbench.metrics.catalogue import LIKELIHOODS
from intervalbench.store.bootstrap import Bootstrap
from intervalbench.store.schema import SCORED

ERROR_RATE = 0.05
CHANCE = 0.15
"""The level of the test that asks whether splits differ by more than their test people explain.
Any spread beyond its critical value is put down to the fits, and widens the interval."""
PAIR = ["dataset", "model", "rival"]
OVERLAP_FACTORS = dict.fromkeys([*LIKELIHOODS, "mse", "risk_mse"], 1.0) | {"concordance": 2.0}
OTHER_OVERLAP_FACTOR = 1.5
"""When splits overlap, each person is tested on fits to the others and also helps to train theirs,
which can as much as double the variance. These factors allow for that. It barely affects a metric
that the true curves minimise. It affects concordance in full, since even a tiny coefficient decides
the order of every pair."""


def margins(
    pairs: pd.DataFrame, scores: pd.DataFrame, bootstrap: Mapping[str, Bootstrap]
) -> pd.DataFrame:
    """For rows of `head_to_head`, the interval's half-width ``margin``, and what it is ``over``.

    ``pairs`` also says how many ``comparisons`` share the error rate.
    """
    design = _designs(scores).reindex(pairs["dataset"]).set_axis(pairs.index)
    errors = _over_splits(pairs, design)
    for metric in bootstrap.keys() & set(pairs["metric"].unique()):
        chosen = pairs["metric"] == metric
        valued = scores[scores["status"].isin(SCORED) & np.isfinite(scores[metric].astype(float))]
        found = _over_people(pairs[chosen], design[chosen], valued, bootstrap[metric], metric)
        errors.loc[found.index] = found
    # scipy.stats has these quantiles too, but importing it would double the command's start-up.
    quantile = -stdtrit(errors["freedom"], ERROR_RATE / 2 / pairs["comparisons"])
    margin = quantile * np.sqrt(errors["variance"])
    return pd.DataFrame({"margin": margin, "over": errors["over"].where(margin.notna())})


def _designs(scores: pd.DataFrame) -> pd.DataFrame:
    """Each data set's design, and the ``ratio`` of its test rows to its training rows."""
    known = scores.reindex(columns=["dataset", "design", "n_test", "n_train"])
    by_dataset = known.astype({"n_test": float, "n_train": float}).groupby("dataset")
    ratio = by_dataset["n_test"].mean() / by_dataset["n_train"].mean()
    return pd.DataFrame({"name": by_dataset["design"].first(), "ratio": ratio})


def _over_splits(pairs: pd.DataFrame, design: pd.DataFrame) -> pd.DataFrame:
    """The paired t interval, with Nadeau and Bengio's correction if training sets overlap.

    An external design scores one fitted model, so its splits say nothing about the variance.
    """
    kind = design["name"]
    overlap = design["ratio"].mask(kind == "replicates", 0.0).mask(kind == "external")
    variance = pairs["sd"] ** 2 * (1 / pairs["splits"] + overlap)
    return pd.DataFrame({"variance": variance, "freedom": pairs["splits"] - 1.0, "over": "splits"})


def _over_people(
    pairs: pd.DataFrame,
    design: pd.DataFrame,
    scores: pd.DataFrame,
    bootstrap: Bootstrap,
    metric: str,
) -> pd.DataFrame:
    """The bootstrap variance and its degrees of freedom, for the pairs that have draws."""
    found = _bootstrap_variances(pairs, scores, bootstrap)
    pairs, design = pairs.loc[found.index], design.loc[found.index]
    splits, resampled = pairs["splits"], design["name"] != "external"
    # Each fit has an error of its own. For a fit that uses all its rows well, that adds at most
    # half the variance of testing on as many people as trained it.
    own_error = 1 + design["ratio"] / 2
    overlap = np.where(resampled, OVERLAP_FACTORS.get(metric, OTHER_OVERLAP_FACTOR), 1.0)
    variance = found["variance"] * np.maximum(own_error, overlap)
    # Splits may differ by more than their people explain, as when some fits are luckier.
    by_chance = found["within"] * chdtri(splits - 1, CHANCE) / (splits - 1)
    excess = (pairs["sd"] ** 2 - by_chance).clip(lower=0).fillna(0) * resampled / splits
    people = found["people"] * np.minimum(splits, 1 + 1 / design["ratio"])
    unsure = variance**2 * (1 / bootstrap.draws.shape[1] + 1 / (people - 1))
    unsure += excess**2 / np.maximum(splits - 1, 1)
    # Satterthwaite's degrees of freedom. Equal curves leave no variance, and need none.
    freedom = ((variance + excess) ** 2 / unsure).fillna(1.0)
    return pd.DataFrame({"variance": variance + excess, "freedom": freedom, "over": "people"})


def _bootstrap_variances(
    pairs: pd.DataFrame, scores: pd.DataFrame, bootstrap: Bootstrap
) -> pd.DataFrame:
    """The ``variance`` of each mean difference, and a split's mean variance and ``people``."""
    places = scores[["dataset", "model", "split"]].assign(
        place=bootstrap.keys.get_indexer(scores["key"])
    )
    shared = pairs[PAIR].astype(places["model"].dtype).reset_index(names="pair").merge(places)
    shared = shared.merge(places.rename(columns={"model": "rival", "place": "rival_place"}))
    # Splits without draws are left out, which can only widen the interval.
    shared = shared[(shared["place"] >= 0) & (shared["rival_place"] >= 0)]

    pair, index = pd.factorize(shared["pair"])
    # Single precision, like the draws, which a product would otherwise copy at twice the size.
    weights = 1 / np.bincount(pair)[pair].astype(np.float32)
    mean = csr_array((weights, (pair, np.arange(len(pair)))), (len(index), len(pair)))
    differences = bootstrap.draws[shared["place"]]
    differences -= bootstrap.draws[shared["rival_place"]]
    columns = {
        "variance": np.square(mean @ differences).mean(axis=1),
        "within": mean @ np.vecdot(differences, differences) / differences.shape[1],
        "people": mean @ bootstrap.people[shared["place"]],
    }
    return pd.DataFrame(columns, index, dtype=float)
