"""The form of the curves: log H(t | x) = ceiling(x) + link(level(x) + clock(log t | x)).

The clock and the link are each the integral of a positive slope, so every curve is monotone.
"""

from typing import TypedDict

import numpy as np
from scipy.special import roots_hermitenorm

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import endpoints, has_event

SEGMENTS = 32
LINK_GAP = 0.75
LINK_KNOTS = LINK_GAP * np.arange(-8, 7)
SHAPES = 4
LARGEST_LOG = 60.0

# A head is a sum of terms. The first ROW_HEADS heads have a value for each row: the level, the
# ceiling, and the shapes, which tilt the clock's log slope. The clock's head has a log slope for
# each segment, and the link's head has one for each knot.
LEVEL, CEILING, SHAPE = 0, 1, 2
CLOCK = ROW_HEADS = SHAPE + SHAPES
LINK = CLOCK + 1
Heads = list[Floats]


class CurveAxes(TypedDict):
    """The constants that place the clock and the link on the scale of the training data."""

    knots: Floats
    """The ends of the clock's segments, in log time."""
    origin: float
    """The log time at which the clock reads 0."""
    log_slope: float
    """The clock's log slope before any term is added."""
    pivot: float
    """The value that the link leaves unchanged."""


def learn_axes(y: Outcomes) -> CurveAxes:
    """Choose the axes from the outcomes, so that the fit does not depend on the unit of time."""
    ends = np.log(endpoints(y))
    seen, counts = np.unique(ends, return_counts=True)
    if len(seen) == 1:
        seen, counts = seen + np.array([-1.0, 1.0]), np.ones(2, dtype=int)
        ends = seen
    # The knots are mostly quantiles, blended with even spacing so that a sparse tail gets some.
    rank = counts.cumsum() - counts / 2
    position = 3 * (rank - rank[0]) / np.ptp(rank) + (seen - seen[0]) / np.ptp(seen)
    events = y[has_event(y)]
    return CurveAxes(
        knots=np.interp(np.linspace(0, 4, SEGMENTS + 1), position, seen),
        origin=float(np.median(np.log((events["left"] + events["right"]) / 2))),
        log_slope=-float(np.log(ends.std())),
        pivot=float(np.log(-np.log1p(-len(events) / len(y) / 2))),
    )


def cosines(points: int, count: int) -> Floats:
    """A (points, count) cosine basis, with a constant first and then rising frequencies."""
    return np.cos(np.pi * np.outer((np.arange(points) + 0.5) / points, np.arange(count)))


SHAPE_PROFILES = cosines(SEGMENTS, SHAPES)


def clock_slopes(axes: CurveAxes, heads: Heads) -> Floats:
    """The slope of each row's clock on each segment, of shape (rows, SEGMENTS)."""
    tilt = np.column_stack(heads[SHAPE:ROW_HEADS]) @ SHAPE_PROFILES.T
    return np.exp(axes["log_slope"] + np.clip(heads[CLOCK] + tilt, -15, 15))


def spans(axes: CurveAxes, log_times: Floats) -> Floats:
    """The signed length of each segment that lies between the origin and each log time.

    The first and last segments extend to infinity.
    """
    inner = axes["knots"][1:-1]
    low, high = np.append(-np.inf, inner), np.append(inner, np.inf)
    return np.clip(log_times[..., None], low, high) - np.clip(axes["origin"], low, high)


def link_integral(slopes: Floats, z: Floats) -> Floats:
    """The integral from 0 to z of a slope that is linear between knots, and constant outside.

    ``slopes`` has a row for each knot. If it has columns, each gives its own integral.
    """
    inside = np.clip(z, LINK_KNOTS[0], LINK_KNOTS[-1])
    knot = np.minimum(((inside - LINK_KNOTS[0]) / LINK_GAP).astype(int), len(LINK_KNOTS) - 2)
    past, beyond = inside - LINK_KNOTS[knot], z - inside
    if slopes.ndim == 2:
        past, beyond = past[..., None], beyond[..., None]
    at_knots = LINK_GAP * (slopes.cumsum(axis=0) - slopes / 2)
    at_knots -= at_knots[LINK_KNOTS == 0]
    start = slopes[knot]
    rise = np.diff(slopes, axis=0)[knot] * (past / LINK_GAP)
    return at_knots[knot] + past * (start + rise / 2) + beyond * (start + rise)


def link_slopes(heads: Heads) -> Floats:
    """The link's slope at each of `LINK_KNOTS`."""
    return np.exp(np.clip(heads[LINK], -15, 15))


def log_hazard_jacobian(heads: Heads, clock: Floats, reach: Floats, z: Floats) -> Floats:
    """The derivatives of the log hazards by the row heads and the clock's and link's log slopes.

    ``reach`` holds the times' `spans`. ``z`` is the link's argument, of shape (rows, nodes, times).
    """
    link, link_start = link_slopes(heads), ROW_HEADS + SEGMENTS
    of_z = np.ones((*reach.shape[:2], link_start))
    of_z[..., ROW_HEADS:] = reach * clock[:, None, :]
    of_z[..., SHAPE:ROW_HEADS] = of_z[..., ROW_HEADS:] @ SHAPE_PROFILES
    jacobian = np.empty((*z.shape, link_start + len(link)))
    steepness = np.interp(z, LINK_KNOTS, link)[..., None]
    np.multiply(steepness, of_z[:, None], out=jacobian[..., :link_start])
    jacobian[..., CEILING] = 1
    jacobian[..., link_start:] = link_integral(np.diag(link), z)
    return jacobian


def normal_nodes(count: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes, in increasing order, and weights for a mean over a standard normal."""
    nodes, weights = roots_hermitenorm(count)
    return nodes, weights / weights.sum()


def cumulative_hazard(axes: CurveAxes, heads: Heads, spread: Floats, times: Floats) -> Floats:
    """-log of the mean survival, when each row's level is normal with SD ``spread``."""
    log_times = np.log(np.where(times > 0, times, 1.0))
    knots, slopes = axes["knots"], clock_slopes(axes, heads)
    segment = np.searchsorted(knots[1:-1], log_times)
    rows = np.arange(len(slopes))[:, None]
    at_knots = heads[LEVEL][:, None] + slopes @ spans(axes, knots).T
    z = at_knots[rows, segment] + slopes[rows, segment] * (log_times - knots[segment])
    offset, link = axes["pivot"] + heads[CEILING][:, None], link_slopes(heads)

    def hazard_at(node: float) -> Floats:
        log_hazard = offset + link_integral(link, z + node * spread[:, None])
        return np.exp(np.minimum(log_hazard, LARGEST_LOG))

    # Factoring out the smallest hazard keeps the mean survival accurate near both 0 and 1.
    nodes, weights = normal_nodes(9)
    least = hazard_at(nodes[0])
    shortfall = sum(
        weight * np.expm1(least - hazard_at(node))
        for node, weight in zip(nodes[1:], weights[1:], strict=True)
    )
    return np.where(times > 0, least - np.log1p(shortfall), 0.0)
