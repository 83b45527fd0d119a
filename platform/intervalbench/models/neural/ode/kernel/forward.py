"""The forward solve in training. Each row steps from 0 through its entry, left and right."""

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
"""A longer step could miss a bump in the hazard. At large t, the limit is t / 4 instead."""
LEAST_SCALE = 0.03
"""An error in H is measured against H plus this, since it hardly moves S while H is near 0."""
TO_ENTRY, BEFORE, WITHIN = range(3)
"""A row's three spans of time: from 0 to entry, from entry to left, and from left to right."""

PROGRESS = np.dtype(
    [
        ("span", "u8"),
        # This is the increase of H in each span. Summing it directly, instead of subtracting two
        # values of H, keeps a narrow interval's probability accurate.
        ("gains", "f8", 3),
        ("wanted", "f8"),  # The step's length before it was shortened to hit an endpoint.
        ("forced", "u8"),  # Whether the step is so short that it must be accepted.
    ]
)
STEP = np.dtype([("length", "f8"), ("span", "u8")])


class StepLog(NamedTuple):
    """For each slot of a group, its row's progress through its spans, and the steps it took."""

    progress: NDArray[Any]
    steps: NDArray[Any]


def step_log_for(steps: int) -> StepLog:
    """Allocate a log of this many steps for each row of a group."""
    return StepLog(np.zeros(GROUP, PROGRESS), np.zeros((GROUP, steps), STEP))


@inner
def solve_group(
    network: Network,
    work: Workspace,
    log: StepLog,
    drives: Floats,
    outcomes: Floats,
    rows: Integers,
    count: int,
    tolerance: float,
) -> bool:
    """Solve a group to its rows' last endpoints, and return whether all steps met the tolerance.

    A row's ends are the first three columns of ``outcomes``. If it overflows, its gains are NaN.
    """
    accurate, most = True, log.steps.shape[1]
    for slot in range(count):
        solve, progress = work.solves[slot], log.progress[slot]
        progress.span = TO_ENTRY
        progress.gains[TO_ENTRY] = progress.gains[BEFORE] = progress.gains[WITHIN] = 0.0
        _plan(solve, progress, outcomes[rows[solve.row]], LONGEST_STEP / 2, most)
    while count:
        try_steps(network, work, drives, count)
        tried, count = count, 0
        for index in range(tried):
            slot = work.live[index]
            solve, progress = work.solves[slot], log.progress[slot]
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
                step = log.steps[slot, solve.node // 4]
                step.length, step.span = solve.h, span
                gains[span] += gain
                solve.H += gain
                solve.node += 4
                if solve.h < ends[span] - solve.t:
                    solve.t += solve.h
                else:
                    # A step that was shortened to hit an endpoint shouldn't shorten the next.
                    solve.t, proposed = ends[span], max(proposed, progress.wanted)
            work.live[count] = slot
            count += _plan(solve, progress, ends, proposed, most)
    return accurate


@inner
def _plan(solve: Any, progress: Any, ends: Floats, proposed: float, most: int) -> bool:
    """Choose the length of the row's next step, or return False if it is at its last endpoint."""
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
