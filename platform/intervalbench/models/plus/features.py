"""The functions of standardised predictors that terms are made of, held as plain data."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from intervalbench.arrays import Floats

Factor = dict[str, Any]
"""A ``kind``, the ``inputs`` that it reads, and whatever else that kind needs."""

QUANTILES = np.array([0.002, 0.01, 0.03, *np.linspace(0.1, 0.9, 9), 0.97, 0.99, 0.998])


class Feature(TypedDict):
    """The product of some factors, centred, and scaled to a total variance of 1."""

    factors: list[Factor]
    centre: Floats
    scale: float


def line(X: Floats, inputs: list[int]) -> Factor:
    """A factor that sums some predictors, and clips the sum to its range in training."""
    total = X[:, inputs].sum(axis=1)
    return {"kind": "line", "inputs": inputs, "range": np.array([total.min(), total.max()])}


def step(X: Floats, column: int, cut: float, width: float) -> Factor:
    """A factor that rises at ``cut`` as a normal CDF, whose ``width`` is the cut's posterior SD."""
    share = float(np.mean(X[:, column] > cut))
    return {"kind": "step", "inputs": [column], "cut": cut, "width": width, "share": share}


def radial(X: Floats, inputs: list[int], length: float, rng: np.random.Generator) -> Factor:
    """A factor of Gaussian radial basis functions that approximates a Gaussian process.

    It acts on the inputs' normal scores. Its linear trend is removed, since the fit could otherwise
    use it to escape the shrinkage of the linear coefficients.
    """
    quantiles = np.quantile(X[:, inputs], QUANTILES, axis=0).T
    values = X[:, inputs]
    scores = _normal_scores(values, quantiles)
    if len(inputs) == 1:
        centres: Floats = np.linspace(-3, 3, 21)[:, None]
    else:
        centres = scores[rng.permutation(len(X))[: 25 * min(len(inputs) + 1, 6)]]
    sizes, directions = np.linalg.eigh(_kernel(centres, centres, length))
    kept = sizes > 1e-4 * sizes[-1]
    mixing = directions[:, kept] / np.sqrt(sizes[kept])
    units = _kernel(scores, centres, length) @ mixing
    return {
        "kind": "radial",
        "inputs": inputs,
        "quantiles": quantiles,
        "centres": centres,
        "length": length,
        "mixing": mixing,
        "trend": np.linalg.lstsq(values, units, rcond=1e-8)[0],
    }


def learn_feature(X: Floats, factors: list[Factor]) -> tuple[Feature, Floats]:
    """Standardise the product of ``factors`` on these rows. Return the feature and its columns."""
    values = product(X, factors)
    centre, scale = values.mean(axis=0), max(float(np.sqrt(values.var(axis=0).sum())), 1e-6)
    return Feature(factors=factors, centre=centre, scale=scale), (values - centre) / scale


def feature_columns(X: Floats, feature: Feature) -> Floats:
    """A learnt feature's columns for any rows."""
    return (product(X, feature["factors"]) - feature["centre"]) / feature["scale"]


def product(X: Floats, factors: list[Factor]) -> Floats:
    """The product of the factors' columns, before centring and scaling."""
    values: Floats = np.ones((len(X), 1))
    for factor in factors:
        values = values * _factor_columns(X[:, factor["inputs"]], factor)
    return values


def reads(factors: list[Factor]) -> set[int]:
    """The columns that some factors read."""
    return {j for factor in factors for j in factor["inputs"]}


def relevance(X: Floats, factor: Factor, coef: Floats) -> Floats:
    """How much a factor's effect changes when each of its inputs is held at its mean."""
    inputs = X[:, factor["inputs"]]
    effect = _factor_columns(inputs, factor) @ coef
    held = (_factor_columns(inputs * kept, factor) @ coef for kept in 1 - np.eye(inputs.shape[1]))
    return np.array([np.var(effect - without) for without in held])


def describe(factors: list[Factor], names: Mapping[int, str]) -> str:
    """The product of factors as a formula, such as "age * step(bmi)"."""

    def text(factor: Factor) -> str:
        inputs = [names[j] for j in factor["inputs"]]
        if factor["kind"] == "line":
            return inputs[0] if len(inputs) == 1 else f"sum({inputs[0]}, ..., {inputs[-1]})"
        return f"{'step' if factor['kind'] == 'step' else 'smooth'}({', '.join(inputs)})"

    return " * ".join(map(text, factors))


def _factor_columns(inputs: Floats, factor: Factor) -> Floats:
    if factor["kind"] == "line":
        return np.clip(inputs.sum(axis=1, keepdims=True), *factor["range"])
    if factor["kind"] == "step":
        return ndtr((inputs - factor["cut"]) / factor["width"]) - factor["share"]
    scores = _normal_scores(inputs, factor["quantiles"])
    units = _kernel(scores, factor["centres"], factor["length"]) @ factor["mixing"]
    return units - inputs @ factor["trend"]


def _normal_scores(inputs: Floats, quantiles: Floats) -> Floats:
    """Each input on a scale where it is about normal. Tied quantiles share their mean score."""
    columns = []
    for values, marks in zip(inputs.T, quantiles, strict=True):
        distinct, tie, count = np.unique(marks, return_inverse=True, return_counts=True)
        columns.append(np.interp(values, distinct, ndtri(np.bincount(tie, QUANTILES) / count)))
    return np.column_stack(columns)


def _kernel(points: Floats, centres: Floats, length: float) -> Floats:
    return np.exp(-cdist(points, centres, "sqeuclidean") / (2 * length**2))
