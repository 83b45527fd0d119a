"""Adam, with a clipped gradient and an L1 penalty.

The formulas serve every path. ``xp`` is ``torch``, with a row of each tensor for each network, or
``numpy``, with plain numbers inside the compiled kernel.
"""

import math
from types import ModuleType
from typing import Any

LARGEST_GRADIENT_NORM = 5.0
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8


def adam_rates(
    xp: ModuleType, learning_rate: Any, updates: Any, gradient_norm: Any, moving: Any
) -> tuple[Any, Any, Any, Any, Any]:
    """What `adam_update` needs to know about one network's update.

    ``updates`` counts them, including this one. ``moving`` is 1, or 0 to leave the network and
    its moments as they are.
    """
    excess = gradient_norm / LARGEST_GRADIENT_NORM
    clipping = 1 / (1 + (excess > 1) * (excess - 1))
    # Both moments start at 0, and the bias that this gives them is divided out. A number to
    # the power of a tensor may be copied to the GPU, which a CUDA graph can't do, so logs are used.
    square_bias = xp.sqrt(-xp.expm1(updates * math.log(SQUARE_DECAY)))
    pace = moving * learning_rate * square_bias / -xp.expm1(updates * math.log(MEAN_DECAY))
    mean_rate, square_rate = moving * (1 - MEAN_DECAY), moving * (1 - SQUARE_DECAY)
    return clipping, mean_rate, square_rate, pace, EPSILON * square_bias


def adam_update(
    xp: ModuleType, weight: Any, mean: Any, square: Any, gradient: Any, l1: Any, rates: Any
) -> tuple[Any, Any, Any]:
    """The next weight, and the gradient's next mean and mean square. Tensors change in place."""
    clipping, mean_rate, square_rate, pace, epsilon = rates
    gradient *= clipping
    gradient += l1 * xp.sign(weight)
    mean += mean_rate * (gradient - mean)
    square += square_rate * (gradient * gradient - square)
    weight -= pace * mean / (xp.sqrt(square) + epsilon)
    return weight, mean, square
