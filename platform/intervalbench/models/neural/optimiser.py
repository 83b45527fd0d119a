"""Adam, with a clipped gradient and an L1 penalty.

The compiled kernel and PyTorch share these formulas. ``xp`` is ``torch``, with one row of each
tensor for each network, or ``numpy``, with plain numbers inside the kernel.
"""

import math
from types import ModuleType
from typing import Any

LARGEST_GRADIENT_NORM = 5.0
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8


def adam_rates(
    xp: ModuleType, learning_rate: Any, updates: Any, gradient_norm: Any, moving: Any
) -> tuple[Any, Any, Any, Any, Any]:
    """The factors that `adam_update` applies to every weight of a network in one update.

    ``updates`` is the number of updates so far, including this one. ``moving`` is 1, or 0 to leave
    the network and its moments unchanged.
    """
    excess = gradient_norm / LARGEST_GRADIENT_NORM
    clipping = 1 / (1 + (excess > 1) * (excess - 1))
    # Both moments start at 0, and the bias that this gives them is divided out. A number to
    # the power of a tensor may be copied to the GPU, which a CUDA graph can't do, so logs are used.
    square_bias = xp.sqrt(-xp.expm1(updates * math.log(SQUARE_DECAY)))
    step_size = moving * learning_rate * square_bias / -xp.expm1(updates * math.log(MEAN_DECAY))
    mean_rate, square_rate = moving * (1 - MEAN_DECAY), moving * (1 - SQUARE_DECAY)
    return clipping, mean_rate, square_rate, step_size, EPSILON * square_bias


def adam_update(
    xp: ModuleType, weight: Any, mean: Any, square: Any, gradient: Any, l1: Any, rates: Any
) -> tuple[Any, Any, Any]:
    """The updated weight and Adam's two updated moments. Tensors are changed in place."""
    clipping, mean_rate, square_rate, step_size, epsilon = rates
    gradient *= clipping
    gradient += l1 * xp.sign(weight)
    mean += mean_rate * (gradient - mean)
    square += square_rate * (gradient * gradient - square)
    weight -= step_size * mean / (xp.sqrt(square) + epsilon)
    return weight, mean, square
