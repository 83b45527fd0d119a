"""A point in the solver's search, and a feasible one to start from."""

from dataclasses import dataclass

import numpy as np

from intervalbench.arrays import Floats, Mask
from intervalbench.models.npmle.support import Support, positions, spanning

STARTING_GRID = 24


@dataclass(frozen=True, eq=False)
class Estimate:
    """The coefficients and the baseline at one iteration, or at the end of a fit."""

    coef: Floats
    steps: Floats
    """How far the log cumulative hazard rises at each jump. The first rises from ``origin``."""
    origin: float
    """The level before any jump. If it is -inf, the first step holds the first jump's level.

    With delayed entry the first jump may be zero, and a rise from -inf could not express that. Only
    differences of cumulative hazard matter in that case, so the origin is finite.
    """
    log_likelihood: float = -np.inf
    converged: bool = False

    @property
    def levels(self) -> Floats:
        """The log cumulative hazard at each position."""
        offset = self.origin if np.isfinite(self.origin) else 0.0
        return np.concatenate([[self.origin], offset + self.steps.cumsum()])

    @property
    def jumps(self) -> Mask:
        """A mask of the jumps at which the cumulative hazard rises."""
        found = self.steps > 0
        found[:1] |= np.isinf(self.origin)
        return found


def first_estimate(support: Support, p: int) -> Estimate:
    """A starting point: the Nelson-Aalen estimate on a few jumps, with events at mid-interval."""
    steps = np.zeros(len(support))
    if not len(support):
        return Estimate(np.zeros(p), steps, -np.inf)
    chosen = _jump_in_every_interval(support)
    chosen[np.linspace(0, len(support) - 1, STARTING_GRID).astype(int)] = True
    position, size = positions(chosen), int(chosen.sum())
    leaves = position[support.left]
    middle = (leaves[support.events] + position[support.right] + 1) // 2
    leaves[support.events] = middle
    enters = np.zeros_like(leaves) if support.entry is None else position[support.entry]
    prior = support.weight.mean() / 10
    events = np.bincount(middle - 1, support.weight[support.events], size) + prior
    hazard = (events / (spanning(enters, leaves, size, support.weight) + prior)).cumsum()
    if support.first_jump_is_needed:
        steps[chosen] = np.diff(np.log(hazard), prepend=0.0)
        return Estimate(np.zeros(p), steps, -np.inf)
    steps[chosen] = np.diff(np.log1p(hazard / hazard[0]), prepend=0.0)
    return Estimate(np.zeros(p), steps, float(np.log(hazard[0])))


def _jump_in_every_interval(support: Support) -> Mask:
    """The fewest jumps that give every event a positive probability."""
    size = len(support)
    soonest = np.full(size + 1, size + 1)
    np.minimum.at(soonest, support.left[support.events], support.right)
    following = np.minimum.accumulate(soonest[::-1])[::-1].tolist()
    chosen, position = np.zeros(size, dtype=bool), following[0]
    while position <= size:
        chosen[position - 1] = True
        position = following[position]
    return chosen
