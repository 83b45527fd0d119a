"""icoden-plus: this project's own model, which keeps ICODEN's generality and needs no tuning."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale, encoded_names
from intervalbench.data.weights import weight_kind
from intervalbench.errors import UnsupportedDataError
from intervalbench.models.base import IntervalModel
from intervalbench.models.limits.sensitivity import SAVED_WITHOUT, HasLimits, Sensitivity
from intervalbench.models.parameters import require_count
from intervalbench.models.plus.curves import (
    LEVEL,
    ROW_HEADS,
    SHAPES,
    CurveAxes,
    Heads,
    cumulative_hazard,
)
from intervalbench.models.plus.directions import (
    Direction,
    loading_columns,
    loadings_in,
    with_directions,
)
from intervalbench.models.plus.features import describe, feature_columns
from intervalbench.models.plus.growth import grow
from intervalbench.models.plus.linear import (
    MOST_COEFFICIENTS,
    RowSpan,
    SpannedEffects,
    spanned_columns,
)
from intervalbench.models.plus.posterior import level_spread
from intervalbench.models.plus.sensitivity import (
    PosteriorErrors,
    head_covariance,
    plus_sensitivity,
    posterior_errors,
)

LEAST_SCALE = 0.4
"""An indicator or an allele count is scaled by at least this share of one step.

Priors are on the effect of one SD, which for a rare level would make a huge effect look modest.
"""
HEAD_NAMES = ("level", "ceiling", *(f"shape {k}" for k in range(SHAPES)))


class ICODENPlus(IntervalModel, HasLimits):
    """A Bayesian transformation model that finds its own nonlinear terms, and needs no tuning.

    The model is log H(t | x) = ceiling(x) + link(level(x) + clock(log t | x)), where H is the
    cumulative hazard, and the clock and the link are flexible increasing functions. The fit starts
    from a linear Weibull model with shrunken coefficients. As far as the marginal likelihood
    supports them, it adds curves, thresholds, interactions, functions of learnt combinations of
    predictors, and non-proportional effects. Predictions are averaged over the posterior
    uncertainty in each row's level. The model takes entry times and exact times. It refuses a table
    that has both over 5,000 encoded columns and over 5,000 rows.

    Parameters
    ----------
    max_rounds : int, default=10
        The most rounds of the search for terms and directions.
        With 0, the predictors act linearly on the level.
    random_state : int or None, default=0
        Seeds the choice of rows on which radial basis functions are centred. Nothing else in the
        fit is random.

    Attributes
    ----------
    coef_ : ndarray of shape (n_encoded_columns,)
        The linear effect on the level of one unit of each encoded column. `linear_effects` adds
        what sums and directions carry, and `summary` has the other terms.
    converged_ : bool
        Whether the coefficients and their priors converged.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import ICODENPlus
    >>> cohort = ib.simulate("example", n=200)
    >>> model = ICODENPlus(max_rounds=1).fit(cohort.X, cohort.y)
    >>> list(model.summary())
    ['term', 'acts_on', 'sd', 'probability']
    """

    version = 3
    needs_near_origin = True
    takes_weights = True

    centre_: Floats
    scale_: Floats
    intercept_: float
    coef_: Floats
    terms_: list[dict[str, Any]]
    axes_: CurveAxes
    log_slopes_: list[Floats]
    level_root_: Floats
    # A saved model from release 0.1.0 has none of these, so they have defaults.
    directions_: Sequence[Direction] = ()
    span_: RowSpan | None = None
    errors_: PosteriorErrors | None = None
    has_sampling_weights_: bool = False
    _only_for_inference = ("errors_",)

    def __init__(self, max_rounds: int = 10, random_state: int | None = 0) -> None:
        self.max_rounds = max_rounds
        self.random_state = random_state

    def summary(self) -> pd.DataFrame:
        """Tabulate the terms that the search added, from the largest effect down.

        Every predictor also has a linear effect, which `linear_effects` gives.

        Returns
        -------
        DataFrame of shape (n_terms, 4)
            ``term`` is a formula such as ``age * step(bmi)``, and ``acts_on`` is the part of the
            model that it adds to. ``sd`` is the SD of its effect over the training rows.
            ``probability`` is the approximate posterior probability that it has an effect.
        """
        check_is_fitted(self)
        names = dict(enumerate(encoded_names(self.encoding_)))
        names |= zip((each["column"] for each in self.directions_), self.directions(), strict=True)
        rows = [
            (describe(t["feature"]["factors"], names), HEAD_NAMES[t["head"]], t["sd"], t["support"])
            for t in self.terms_
        ]
        table = pd.DataFrame(rows, columns=["term", "acts_on", "sd", "probability"])
        return table.sort_values("sd", ascending=False, ignore_index=True)

    def linear_effects(self) -> pd.DataFrame:
        """Tabulate each predictor's whole linear effect on the level.

        Unlike ``coef_``, it includes the predictor's part in sums and in directions' linear terms.

        Returns
        -------
        DataFrame of shape (n_encoded_columns, 2)
            ``per_unit`` is the effect of one unit, and ``standardised`` that of one SD. A rare
            level or allele counts as having an SD of 0.4.
        """
        check_is_fitted(self)
        effect, directions = self.coef_ * self.scale_, {d["column"]: d for d in self.directions_}
        for term in self.terms_:
            factor, *others = term["feature"]["factors"]
            if term["head"] == LEVEL and factor["kind"] == "line" and not others:
                parts = directions.get(factor["inputs"][0], factor | {"loadings": 1.0})
                effect[parts["inputs"]] += (
                    parts["loadings"] * term["coef"] / term["feature"]["scale"]
                )
        table = {"per_unit": effect / self.scale_, "standardised": effect}
        return pd.DataFrame(table, index=encoded_names(self.encoding_))

    def directions(self) -> pd.DataFrame:
        """Tabulate the combinations of predictors that `summary` calls directions.

        Returns
        -------
        DataFrame of shape (n_encoded_columns, n_directions)
            The loading of each standardised column. Each direction has an SD of 1 over the training
            rows, and its sign is arbitrary.
        """
        check_is_fitted(self)
        names = encoded_names(self.encoding_)
        loadings = {
            f"direction {k}": np.bincount(each["inputs"], each["loadings"], len(names))
            for k, each in enumerate(self.directions_, start=1)
        }
        return pd.DataFrame(loadings, index=names)

    def _fit(self, X: Floats, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_count("max_rounds", self.max_rounds, least=0)
        if min(X.shape) > MOST_COEFFICIENTS:
            raise UnsupportedDataError(
                f"ICODENPlus takes at most {MOST_COEFFICIENTS} predictors, not {X.shape[1]}, "
                f"when there are over {MOST_COEFFICIENTS} rows."
            )
        self.centre_, deviations = centre_and_scale(X)
        self.scale_ = np.maximum(deviations, LEAST_SCALE * _step_sizes(X))
        rng = np.random.default_rng(self.random_state)
        posterior = grow(self._standardised(X), y, groups, self.max_rounds, rng)
        intercept, *terms = posterior.terms
        linear = posterior.linear()
        self.converged_ = posterior.converged
        self.axes_ = posterior.likelihood.axes
        self.intercept_ = float(intercept.coef[0])
        self.coef_ = linear.effects / self.scale_
        self.span_ = linear.plain() if isinstance(linear, SpannedEffects) else None
        self.terms_ = [
            {
                "head": term.head,
                "feature": term.feature,
                "coef": term.coef,
                "sd": float(np.std(term.columns @ term.coef)),
                "support": term.support,
            }
            for term in terms
            if term.feature
        ]
        self.directions_ = [each.plain(posterior.X) for each in loadings_in(posterior.terms)]
        self.log_slopes_ = posterior.heads()[ROW_HEADS:]
        self.level_root_ = np.array(posterior.level_root)
        self.errors_ = posterior_errors(posterior)
        self.has_sampling_weights_ = weight_kind(y) == "sampling"

    def _cumulative_hazard(self, X: Floats) -> Curves:
        heads, _, spread = self._heads(X)
        return lambda t: cumulative_hazard(self.axes_, heads, spread, t)

    def _why_no_limits(self) -> str | None:
        if self.has_sampling_weights_:
            return "its posterior doesn't show how much a weighted sample varies"
        return None if self.errors_ else SAVED_WITHOUT

    def _sensitivities(self, X: Floats) -> Iterator[tuple[slice, Sensitivity]]:
        if self.errors_:
            heads, designs, spread = self._heads(X)
            covariance = head_covariance(
                self._standardised(X), self.terms_, designs, spread, self.errors_
            )
            yield slice(None), plus_sensitivity(self.axes_, heads, covariance, self.time_shift_)

    def _heads(self, X: Floats) -> tuple[Heads, list[Floats], Floats]:
        """All the heads, each row head's design matrix, and the SD of each row's level."""
        standard = self._standardised(X)
        heads: list[Floats] = [np.zeros(len(X)) for _ in range(ROW_HEADS)]
        heads[LEVEL] += self.intercept_ + standard @ (self.coef_ * self.scale_)
        parts: list[list[Floats]] = [[standard[:, :0]] for _ in range(ROW_HEADS)]
        linear, unspanned = spanned_columns(standard, self.span_)
        parts[LEVEL] += [np.ones((len(X), 1)), linear]
        extended = with_directions(standard, self.directions_)
        for term in self.terms_:
            columns = feature_columns(extended, term["feature"])
            heads[term["head"]] += columns @ term["coef"]
            parts[term["head"]].append(columns)
        parts[LEVEL] += [loading_columns(extended, each, self.terms_) for each in self.directions_]
        designs = [np.hstack(each) for each in parts]
        variance = level_spread(designs[LEVEL], self.level_root_) ** 2 + unspanned
        return heads + self.log_slopes_, designs, np.sqrt(variance)

    def _standardised(self, X: Floats) -> Floats:
        return (X - self.centre_) / self.scale_


def _step_sizes(X: Floats) -> Floats:
    """The mean gap between each column's values if it has two or three, and otherwise 0."""
    gaps = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0)
    return np.where(gaps <= 2, np.ptp(X, axis=0) / np.maximum(gaps, 1), 0.0)
