"""The memory that training with deaths takes, in units of 4 bytes."""

from intervalbench.metrics.illness_death import NODES
from intervalbench.models.neural.death.clocks import KNOTS

HAZARD_NUMBERS = 2 * 3 * (NODES + 2)
"""One value of the three hazards at all the times of a row's paths, in double precision."""
PATH_NUMBERS = 5 * HAZARD_NUMBERS
"""What `path_arrays` holds for a row."""


def loss_numbers(batch: int, held_out: int, widths: list[int]) -> int:
    """What one fold's loss stores on PyTorch, which is more than it does on NumPy."""
    each_row = 2 * KNOTS * sum(widths) + 16 * HAZARD_NUMBERS
    return (batch + held_out) * each_row
