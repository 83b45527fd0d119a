"""Training's solve: each row takes its own steps from time 0 through its entry, left and right."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural.ode.kernel.compiling import inner
from intervalbench.models.neural.ode.kernel.solver import (
    GROUP,
    SHORTEST_STEP,
    Network,
    Workspace,
    error_scale,
    next_length,
    step_result,
    try_steps,
)

LONGEST_STEP = 2.0
"""A longer step could pass over a bump in the hazard. Far from 0, it is a quarter of the time."""
LEAST_SCALE = 0.03
"""An error in H is measured against H plus this, since it hardly moves S while H is near 0."""
TO_ENTRY, BEFORE, WITHIN = range(3)
"""A row's spans, which end at its entry, left and right."""

PROGRESS = np.dtype(
    [
        ("span", "u8"),
        # Summing each span's own steps keeps a narrow interval's probability free of cancellation.
        ("gains", "f8", 3),
        ("wanted", "f8"),  # The step's length, had it not been cut short to land on an end.
        ("forced", "u8"),  # Whether the step is too short to refuse.
    ]
)
STEP = np.dtype([("length", "f8"), ("span", "u8")])


class Route(NamedTuple):
    """For each slot of a group, its row's progress through its spans, and the steps it took."""

    progress: NDArray[Any]
    steps: NDArray[Any]


def route_for(steps: int) -> Route:
    """Room for this many steps of each row."""
    return Route(np.zeros(GROUP, PROGRESS), np.zeros((GROUP, steps), STEP))


@inner
def solve_group(
    network: Network,
    work: Workspace,
    route: Route,
    drives: Floats,
    outcomes: Floats,
    rows: Integers,
    count: int,
    tolerance: float,
) -> bool:
    """Take a started group to its last ends, and return whether every step met the tolerance.

    A row's ends are the first three columns of ``outcomes``. If it overflows, its gains are NaN.
    """
    accurate, most = True, route.steps.shape[1]
    for slot in range(count):
        solve, progress = work.solves[slot], route.progress[slot]
        progress.span = TO_ENTRY
        progress.gains[TO_ENTRY] = progress.gains[BEFORE] = progress.gains[WITHIN] = 0.0
        _plan(solve, progress, outcomes[rows[solve.row]], LONGEST_STEP / 2, most)
    while count:
        try_steps(network, work, drives, count)
        tried, count = count, 0
        for index in range(tried):
            slot = work.live[index]
            solve, progress = work.solves[slot], route.progress[slot]
            ends, gains, span = outcomes[rows[solve.row]], progress.gains, progress.span
            gain, error = step_result(solve, work.nodes[slot])
            gained = gains[TO_ENTRY] if span == TO_ENTRY else gains[BEFORE] + gains[WITHIN]
            excess = error / (tolerance * (LEAST_SCALE + error_scale(gained, gain)))
            if math.isnan(excess):
                gains[BEFORE] = gains[WITHIN] = math.nan
                continue
            proposed = next_length(solve.h, excess)
            if excess <= 1 or progress.forced:
                accurate &= excess <= 1
                step = route.steps[slot, solve.node // 4]
                step.length, step.span = solve.h, span
                gains[span] += gain
                solve.H += gain
                solve.node += 4
                if solve.h < ends[span] - solve.t:
                    solve.t += solve.h
                else:
                    # A step that was cut short to land on an end says little about the next.
                    solve.t, proposed = ends[span], max(proposed, progress.wanted)
            work.live[count] = slot
            count += _plan(solve, progress, ends, proposed, most)
    return accurate


@inner
def _plan(solve: Any, progress: Any, ends: Floats, proposed: float, most: int) -> bool:
    """Choose the row's next step, or return False if it has arrived."""
    t, taken = solve.t, solve.node // 4
    while progress.span < WITHIN and t >= ends[progress.span]:
        progress.span += 1
    # A row that has used half of its steps spreads the rest over the time that is left. The last
    # few are kept for landing on its ends.
    spare = most - 4 - taken
    shortest = SHORTEST_STEP * t if spare > taken else (ends[WITHIN] - t) / max(spare, 1)
    progress.wanted = max(min(proposed, max(LONGEST_STEP, t / 4)), shortest)
    solve.h = min(progress.wanted, ends[progress.span] - t)
    progress.forced = solve.h <= shortest
    return t < ends[WITHIN]
