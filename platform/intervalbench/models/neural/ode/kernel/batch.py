"""A batch's solves and gradient, for a network with two hidden layers."""

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.models.neural import likelihood
from intervalbench.models.neural.ode.kernel.backward import (
    GradientSums,
    add_row,
    close_gradient,
    find_output_slopes,
    open_gradient,
)
from intervalbench.models.neural.ode.kernel.compiling import compiled, inner
from intervalbench.models.neural.ode.kernel.forward import BEFORE, WITHIN, StepLog, solve_group
from intervalbench.models.neural.ode.kernel.solver import GROUP, Network, Workspace, start_group

_nll_slopes = inner(likelihood.nll_slopes)


@compiled
def solve_batch(
    network: Network,
    work: Workspace,
    log: StepLog,
    back: GradientSums,
    drives: Floats,
    outcomes: Floats,
    rows: Integers,
    tolerance: float,
    solved: Floats,
    differentiate: bool,
) -> bool:
    """Solve each of ``rows``, given their ``drives``, and return whether all met the tolerance.

    ``outcomes`` has every row's entry, left, right and `likelihood.event_kinds`. The rows'
    H(left) - H(entry), H(right) - H(left) and last hazards go to ``solved``. If ``differentiate``
    is true, the gradient of their mean loss goes to ``back``.
    """
    accurate = True
    if differentiate:
        open_gradient(back, len(rows))
    for first_row in range(0, len(rows), GROUP):
        count = start_group(network, work, drives, first_row)
        accurate &= solve_group(network, work, log, drives, outcomes, rows, count, tolerance)
        for slot in range(count):
            row, last, nodes = first_row + slot, work.solves[slot].node, work.nodes[slot]
            gains, hazard = log.progress[slot].gains, nodes[last].hazard
            solved[0, row], solved[1, row], solved[2, row] = gains[BEFORE], gains[WITHIN], hazard
            if differentiate:
                bracketed, exact = outcomes[rows[row], 3], outcomes[rows[row], 4]
                by_within, by_hazard = _nll_slopes(np, gains[WITHIN], hazard, bracketed, exact)
                steps = log.steps[slot][: last // 4]
                find_output_slopes(nodes, steps, 1 / len(rows), by_within, by_hazard)
                add_row(network, work, back, drives, slot)
    if differentiate:
        close_gradient(network, back)
    return accurate
