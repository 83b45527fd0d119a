"""Directions: combinations of many predictors, whose loadings are learnt with the rest of the fit.

Each direction is one more column after the predictors, with a variance of 1, so any feature can
read it. The level is not linear in the loadings. After each step it is linearised again, and the
loadings are then coefficients like any others, whose columns are the level's derivatives by them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.plus.curves import LEVEL
from intervalbench.models.plus.features import Factor, Feature, feature_columns, reads
from intervalbench.models.plus.linear import ShrunkenEach
from intervalbench.models.plus.terms import Term

MOST_DIRECTIONS = 6
REACH = 4.0
"""A straight line in a direction levels off at this many SDs."""
NUDGE = 0.1
"""Slopes are differences over this many SDs on each side, which also smooths a feature's kinks."""


class Direction(TypedDict):
    """A direction, as plain data."""

    column: int
    inputs: Integers
    loadings: Floats
    covariances: Floats
    """The covariance of each input with the direction."""


@dataclass(eq=False, kw_only=True)
class Loadings(ShrunkenEach):
    """The term whose coefficients are a direction's loadings."""

    column: int
    inputs: Integers
    doubt: Floats | float = 0.0
    """The posterior variance of each row's value of the direction, given the other terms."""

    def plain(self, X: Floats) -> Direction:
        """The direction as it is saved. ``X`` has the training rows, with their directions."""
        covariances = X[:, self.column] @ X[:, self.inputs] / len(X)
        return Direction(
            column=self.column, inputs=self.inputs, loadings=self.coef, covariances=covariances
        )


def with_directions(X: Floats, directions: Sequence[Direction]) -> Floats:
    """The standardised predictors, and after them a column for each direction there could be."""
    extended = np.hstack([X, np.zeros((len(X), MOST_DIRECTIONS))])
    for each in directions:
        extended[:, each["column"]] = X[:, each["inputs"]] @ each["loadings"]
    return extended


def predictors_in(X: Floats) -> Floats:
    """The columns of `with_directions` that are predictors."""
    return X[:, :-MOST_DIRECTIONS]


def straight(column: int) -> Factor:
    """A factor that is a direction itself."""
    return {"kind": "line", "inputs": [column], "range": np.array([-REACH, REACH])}


def loadings_in(terms: list[Term]) -> list[Loadings]:
    """The directions that a model has."""
    return [term for term in terms if isinstance(term, Loadings)]


def terms_of(direction: Loadings, terms: list[Term]) -> dict[Term, Feature]:
    """The terms that read a direction, with their features."""
    features = {term: term.feature for term in terms if term.feature}
    return {t: each for t, each in features.items() if direction.column in reads(each["factors"])}


def feature_slopes(X: Floats, feature: Feature, column: int) -> Floats:
    """The derivatives of a feature's columns by one column of ``X``."""
    original, sides = X[:, column].copy(), []
    for shift in (NUDGE, -NUDGE):
        X[:, column] = original + shift
        sides.append(feature_columns(X, feature))
    X[:, column] = original
    return (sides[0] - sides[1]) / (2 * NUDGE)


def tangent(X: Floats, direction: Direction) -> Floats:
    """The derivatives of a direction by its loadings, while its variance is held at 1."""
    return X[:, direction["inputs"]] - np.outer(X[:, direction["column"]], direction["covariances"])


def loading_columns(X: Floats, direction: Direction, terms: list[dict[str, Any]]) -> Floats:
    """The derivatives of new rows' levels by a direction's loadings, from a fit's saved terms."""
    column, slope = direction["column"], np.zeros(len(X))
    for term in terms:
        if term["head"] == LEVEL and column in reads(term["feature"]["factors"]):
            slope += feature_slopes(X, term["feature"], column) @ term["coef"]
    return slope[:, None] * tangent(X, direction)
