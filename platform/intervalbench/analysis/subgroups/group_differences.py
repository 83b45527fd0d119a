"""Which predictors differ most between groups of rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from intervalbench.arrays import Floats
from intervalbench.data.folds import number_people
from intervalbench.data.weights import representative_rows

FEW_VALUES = 3
SMALLEST_EXPECTED = 5


def compare_predictors(
    X: pd.DataFrame,
    label: pd.Categorical,
    groups: ArrayLike | None = None,
    seed: int = 0,
    weights: Floats | None = None,
) -> pd.DataFrame:
    """Each predictor's mean in each group and a test of their difference, smallest P first.

    Categories, and numbers with up to three values such as SNPs, get Pearson's chi-squared test;
    other numbers get the Kruskal-Wallis test. ``p_adjusted`` is Benjamini and Hochberg's. The
    tests use one row of each person (``groups``), chosen at random. A category's "mean" is the
    share of its ``level`` that varies most. Sampling ``weights`` weigh the means, and the tests
    then use a representative subsample.
    """
    shuffled = np.random.default_rng(seed).permutation(len(X))
    people = pd.Series(number_people(groups, len(X)))
    tested = shuffled[~people.iloc[shuffled].duplicated().to_numpy()]
    tested = tested[representative_rows(weights, people.to_numpy(), seed)[tested]]
    in_group = label.codes == np.arange(len(label.categories))[:, None]
    weight_by_group = in_group * (1.0 if weights is None else weights)
    table = []
    for name, column in X.items():
        level, means = _means(column, weight_by_group)
        test, p_value = _test(column.iloc[tested], label.codes[tested])
        table.append((name, level, *means, test, p_value))
    found = pd.DataFrame(
        table, columns=["predictor", "level", *label.categories, "test", "p_value"]
    )
    known = found["p_value"].dropna().astype(float)
    found["p_adjusted"] = pd.Series(stats.false_discovery_control(known), known.index)
    return found.sort_values("p_value", kind="stable", ignore_index=True)


def _means(column: pd.Series, weight_by_group: Floats) -> tuple[str, Floats]:
    known = weight_by_group @ column.notna().to_numpy(float)
    known[known == 0] = np.nan
    if pd.api.types.is_numeric_dtype(column) or column.isna().all():
        return "", weight_by_group @ np.nan_to_num(column.to_numpy(float, na_value=np.nan)) / known
    levels = pd.get_dummies(column, dtype=float)
    shares = weight_by_group @ levels.to_numpy() / known[:, None]
    level = np.argmax(np.nanmax(shares, axis=0) - np.nanmin(shares, axis=0))
    return str(levels.columns[level]), shares[:, level]


def _test(column: pd.Series, group: np.ndarray) -> tuple[str, float]:
    present = column.notna().to_numpy()
    value, levels = pd.factorize(column[present], sort=True)
    group, samples = pd.factorize(group[present])
    if len(levels) < 2 or len(samples) < 2:
        return "", np.nan
    if pd.api.types.is_numeric_dtype(column) and len(levels) > FEW_VALUES:
        ranks = [value[group == k] for k in range(len(samples))]
        return "Kruskal-Wallis", float(stats.kruskal(*ranks).pvalue)
    counts = np.zeros((len(levels), len(samples)))
    np.add.at(counts, (value, group), 1)
    return "chi-squared", float(stats.chi2_contingency(_pooled(counts), correction=False).pvalue)


def _pooled(counts: np.ndarray) -> np.ndarray:
    """Join the rarest levels, which would otherwise give P values that are far too small."""
    share = counts.sum(axis=0).min() / counts.sum()
    while len(counts) > 2 and counts.sum(axis=1).min() * share < SMALLEST_EXPECTED:
        counts = counts[np.argsort(counts.sum(axis=1), kind="stable")]
        counts = np.vstack([counts[0] + counts[1], counts[2:]])
    return counts
