"""The step after each epoch that drops the predictors which have moved no further than noise would.

Adam divides each gradient by its own noise. In an epoch of k steps, a weight therefore moves by
about ``learning_rate * sqrt(k)`` times the z-score of its gradient over all the training rows. A
threshold in that unit is a threshold on evidence, whatever the cohort's size or the loss's scale.

Every trainer shares this formula. It takes NumPy's arrays, PyTorch's tensors or plain numbers.
"""

import math
from typing import Any, NamedTuple, Self

THRESHOLD_AT_100 = 1.7
"""The z-score that a predictor needs to enter a network that has 100 of them."""
GROWTH = 0.7
"""The threshold grows as this power of log(p), since the largest of more noise is larger."""
MOST_SHARE = 0.65
"""The threshold is at most this share of the furthest that Adam can move a weight in an epoch.
Otherwise no predictor could enter where p is large and the epochs are short."""
REACH = 5.0
"""A predictor whose weights have this length, in the same unit, is shrunk by half as much."""
_TINY = 1e-30


class Sparsity(NamedTuple):
    """A proximal step on the length of each predictor's weights in the first layer.

    It shortens a length r by ``threshold * reach / (reach + r)``. That is the group lasso's step
    for a weak predictor, and fades for a strong one, whose effect is then hardly biased.
    """

    threshold: float
    reach: float

    @classmethod
    def of(cls, strength: float, p: int, width: int, learning_rate: float, steps: int) -> Self:
        """The step for p predictors that each feed ``width`` units, in epochs of ``steps``."""
        unit = learning_rate * math.sqrt(steps * width)
        z = min(THRESHOLD_AT_100 * math.log(p + 1, 100) ** GROWTH, MOST_SHARE * math.sqrt(steps))
        return cls(strength * z * unit, REACH * unit)


def kept_share(length: Any, threshold: Any, reach: Any) -> Any:
    """The factor, from 0 to 1, by which weights of this length are multiplied."""
    share = 1 - threshold * reach / (reach + length) / (length + _TINY)
    return share * (share > 0)


def shrink_predictors(weights: Any, threshold: Any, reach: Any) -> None:
    """Take the step in place, on weights of shape (networks, predictors, units)."""
    weights *= kept_share((weights * weights).sum(-1)[..., None] ** 0.5, threshold, reach)
