"""How networks, data and scratch space are laid out on the GPU."""

from typing import Any, NamedTuple

import numpy as np

from intervalbench.models.neural.ode.gpu.warp import LANES, MOST_PARTS, on_gpu
from intervalbench.models.neural.ode.kernel.forward import MOST_STEPS
from intervalbench.models.neural.weights import WeightLayout

MOST_NODES = 4 * MOST_STEPS + 1
MASKS = 2 * MOST_PARTS
"""The number of bit masks that are kept for each node."""

JOB = np.dtype(
    [
        # These five say where the network's own values start in the arrays that all share.
        ("weights", "i8"),
        ("X", "i8"),
        ("outcomes", "i8"),
        ("held_out", "i8"),
        ("order", "i8"),
        ("n_weights", "i4"),
        ("width", "i4"),  # Both hidden layers are padded to this multiple of 32.
        ("columns", "i4"),  # The predictors, and a column of ones for the bias.
        ("n_held_out", "i4"),
        ("batches", "i4"),
        ("batch_size", "i4"),
        ("updates", "i4"),  # How many the network has had in earlier epochs.
        ("is_best", "i4"),  # Whether its weights are the best so far, and so must be kept.
        ("learning_rate", "f8"),
        ("l1", "f8"),
        ("origin", "f8"),
    ],
)
"""One network's epoch."""


class Rows(NamedTuple):
    """The data of every network, end to end."""

    X: Any
    outcomes: Any
    """Each row's entry, left and right, and its `likelihood.event_kinds`."""
    held_out: Any
    order: Any = None
    """The training rows of this epoch, batch after batch."""


class State(NamedTuple):
    """The weights of every network, end to end, and what training keeps beside each weight."""

    weights: Any
    gradient: Any
    mean: Any
    square: Any
    best: Any


class Scratch(NamedTuple):
    """Working memory. The first two arrays have a row for each block.

    The others are flat, with room for `MOST_NODES` nodes or `MOST_STEPS` steps for each warp.
    """

    drives: Any
    by_drive: Any
    nodes: Any
    active: Any
    """For each node, a bit mask for each part of the first layer, and then of the second."""
    steps: Any


# The compiler can't make a named tuple on the GPU, so these two are plain ones.
type Network = tuple[Any, Any, Any, Any, int]
"""Flat views of one network's weights, or of their gradient, and then its width.

They are the first layer's weights for H and for t (a and c), its weights for the predictors, the
second layer's weights, and the output's. Each of the last three ends with its bias.
"""
type Trace = tuple[Any, Any, Any]
"""One warp's own ``nodes``, ``active`` and ``steps`` in `Scratch`."""


def padded_width(hidden: Any) -> int:
    """The width, in whole parts, to which both hidden layers are padded."""
    return -(-int(max(hidden)) // LANES) * LANES


def layout_for(predictors: int, width: int) -> WeightLayout:
    """Where a network's named arrays lie, in the order that `network_in` expects."""
    return WeightLayout(
        {"weight0": (2 + predictors, width), "bias0": (1, width)}
        | {"weight1": (width, width), "bias1": (1, width)}
        | {"weight2": (width, 1), "bias2": (1, 1)}
    )


@on_gpu
def trace_in(scratch: Scratch, warp: int) -> Trace:
    """The part of the scratch space that belongs to a warp, by its number among all blocks'."""
    node, step = warp * MOST_NODES, warp * MOST_STEPS
    return (
        scratch.nodes[node:],
        scratch.active[node * MASKS :],
        scratch.steps[step : step + MOST_STEPS],
    )


@on_gpu
def network_in(buffer: Any, job: Any) -> Network:
    """The job's own part of one of the arrays of `State`."""
    width = int(job.width)
    predictors = job.weights + 2 * width
    second = predictors + job.columns * width
    last = second + (width + 1) * width
    return (
        buffer[job.weights : predictors],
        buffer[predictors:second],
        buffer[second:last],
        buffer[last : last + width + 1],
        width,
    )
