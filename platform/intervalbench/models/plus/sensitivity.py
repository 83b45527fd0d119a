"""How icoden-plus's curves move with its coefficients, whose posterior gives the limits."""

from typing import Any, TypedDict

import numpy as np
from scipy.linalg import block_diag

from intervalbench.arrays import Floats
from intervalbench.models.limits.sensitivity import RowCovariance, Sensitivity
from intervalbench.models.plus.curves import (
    CEILING,
    CLOCK,
    LARGEST_LOG,
    LEVEL,
    ROW_HEADS,
    CurveAxes,
    Heads,
    clock_slopes,
    link_integral,
    link_slopes,
    log_hazard_jacobian,
    spans,
)
from intervalbench.models.plus.features import product
from intervalbench.models.plus.posterior import Posterior
from intervalbench.models.time_origin import TimeShift, shifted_times

MISSED_BY_TERM = 4.0
"""For each term that was found, the variance of the effects that were missed, in units of the
least variance that the data could resolve. Where the search finds some structure, there is usually
more just below what it can detect. The value was set by simulation."""


class PosteriorErrors(TypedDict):
    """What the limits need of the posterior, beside ``level_root_``.

    ``by_head`` and ``shared`` are the other rows of a root R, whose R'R is the covariance.
    """

    by_head: list[Floats]
    """The columns for each row head's coefficients."""
    shared: Floats
    """The columns for the log slopes of the clock and the link."""
    linear_doubt: Floats
    """The variance that doubt about its shrinkage adds to each linear coefficient."""
    missed: float
    """The variance of the level that allows for terms that the search didn't find."""


def posterior_errors(posterior: Posterior) -> PosteriorErrors:
    """The errors of a finished fit, as plain data."""
    design, doubts = posterior.design, dict(posterior.shrinkage_doubts())
    linear = doubts.pop(posterior.linear())
    # The coefficients of any other term are shrunk together, so each such term adds one row.
    added = np.zeros((len(doubts), len(posterior.root)))
    for row, (term, doubt) in zip(added, doubts.items(), strict=True):
        row[design.place[term]] = doubt
    rest = np.vstack([posterior.root[design.blocks[LEVEL].stop :], added])
    found = sum(term.support for term in posterior.terms if term.feature)
    return PosteriorErrors(
        by_head=[rest[:, block].copy() for block in design.blocks[:ROW_HEADS]],
        shared=rest[:, design.blocks[CLOCK].start :] @ block_diag(*design.matrices[ROW_HEADS:]).T,
        linear_doubt=linear**2,
        missed=MISSED_BY_TERM * found / max(posterior.level_information, 1.0),
    )


def head_covariance(
    X: Floats,
    terms: list[dict[str, Any]],
    designs: list[Floats],
    spread: Floats,
    errors: PosteriorErrors,
) -> RowCovariance:
    """The covariance of the heads of standardised rows. ``spread`` is from ``level_root_``."""
    parts, shared = zip(designs, errors["by_head"], strict=True), errors["shared"]
    moves = np.stack([design @ part.T for design, part in parts], axis=1)
    own = moves @ moves.transpose(0, 2, 1)
    own[:, LEVEL, LEVEL] += spread**2 + X**2 @ errors["linear_doubt"] + errors["missed"]
    for term in terms:
        own[:, term["head"], term["head"]] += _side_of_cut_variance(X, term)
    return RowCovariance(own, moves @ shared, shared.T @ shared)


def _side_of_cut_variance(X: Floats, term: dict[str, Any]) -> Floats:
    """The variance of a term's effect from not knowing on which side of its cuts a row lies."""
    factors, total = term["feature"]["factors"], np.zeros(len(X))
    for k, factor in enumerate(factors):
        if factor["kind"] == "step":
            above = product(X, [factor])[:, 0] + factor["share"]
            jump = product(X, factors[:k] + factors[k + 1 :]) @ term["coef"]
            total += (jump / term["feature"]["scale"]) ** 2 * above * (1 - above)
    return total


def plus_sensitivity(
    axes: CurveAxes, heads: Heads, covariance: RowCovariance, shift: TimeShift | None
) -> Sensitivity:
    """The sensitivity of the curves at the posterior mode."""
    clock = clock_slopes(axes, heads)

    def at(times: Floats) -> tuple[Floats, Floats]:
        reach = spans(axes, np.log(np.where(times > 0, shifted_times(times, shift), 1.0)))
        z = heads[LEVEL][:, None] + np.einsum("itk,ik->it", reach, clock)
        logs = axes["pivot"] + heads[CEILING][:, None] + link_integral(link_slopes(heads), z)
        hazard = np.exp(np.minimum(logs, LARGEST_LOG)) * (times > 0)
        jacobian = log_hazard_jacobian(heads, clock, reach, z[:, None])[:, 0]
        return hazard[None], (hazard[..., None] * jacobian)[None]

    return Sensitivity(at, covariance)
