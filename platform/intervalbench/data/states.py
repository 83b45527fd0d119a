"""The chances of being healthy, ill or dead, from an illness-death model's cumulative hazards.

Everywhere in the package, an array of all three transitions has them on its first axis, in the
order of TRANSITIONS.
"""

from typing import NamedTuple

import numpy as np
import scipy

from intervalbench.arrays import Curves, Floats

TRANSITIONS = ("onset", "death_healthy", "death_ill")
"""From healthy to ill, from healthy to dead, and from ill to dead."""
CELLS = 192
LARGEST_HAZARD = 1e300


class States(NamedTuple):
    """What has become of people who were healthy at the start.

    Attributes
    ----------
    healthy, ill, dead : ndarray of shape (n, k)
        The chances of being alive without an onset, alive after one, and dead. They add up to 1.
    risk : ndarray of shape (n, k)
        The absolute risk: the chance of having had an onset, whether or not death followed.
    """

    healthy: Floats
    ill: Floats
    dead: Floats
    risk: Floats


def integration_grid(first: float, last: float) -> Floats:
    """Times that are close together from ``first`` to ``last``, and thin out on both sides."""
    span = last - first if last > first else last
    before = np.append(np.linspace(0, first, 32), first - span * np.geomspace(1 / CELLS, 2, 32))
    within = np.append(np.linspace(first, last, CELLS), np.geomspace(last / 1e4, last, 48))
    after = last + span * np.geomspace(1 / CELLS, 1e6, CELLS)
    return np.unique(np.concatenate([before, within, after]).clip(0))


def state_probabilities(hazards: Curves, times: Floats, start: Floats, grid: Floats) -> States:
    """The states at ``times``, for people who are healthy at ``start``.

    ``times`` has shape (1, k) or (n, k), ``start`` has shape (1,) or (n,), and ``hazards`` gives
    the cumulative hazards with shape (3, n, k). Between two times of the ``grid`` the hazards are
    taken to keep their proportions, and the chances then have a closed form. So they always lie
    in [0, 1], and the risk never falls, however large the hazards are.
    """
    asked = np.maximum(np.where(np.isinf(times), grid[-1], times), start[:, None])
    inner = grid[(grid > start.min()) & (grid < asked.max())]
    steps = np.maximum(np.append(0.0, inner), start[:, None])
    points = np.hstack([np.broadcast_to(steps, (len(asked), steps.shape[1])), asked])
    order = points.argsort(axis=1, kind="stable")
    cumulative = hazards(np.take_along_axis(points, order, axis=1)).clip(max=LARGEST_HAZARD)
    onset, death, death_ill = np.diff(cumulative, prepend=cumulative[..., :1]).clip(0)

    leaving = onset + death
    healthy = np.exp(-leaving.cumsum(axis=1))
    at_risk = onset * np.hstack([np.ones((len(healthy), 1)), healthy[:, :-1]])
    risk = (at_risk * scipy.special.exprel(-leaving)).cumsum(axis=1).clip(max=1)
    ill = at_risk * np.exp(-np.minimum(leaving, death_ill))
    ill *= scipy.special.exprel(-np.abs(leaving - death_ill))
    staying = np.exp(-death_ill)
    for cell in range(1, ill.shape[1]):
        ill[:, cell] += ill[:, cell - 1] * staying[:, cell]

    places = order.argsort(axis=1)[:, steps.shape[1] :]
    healthy, ill, risk = (np.take_along_axis(each, places, axis=1) for each in (healthy, ill, risk))
    return States(healthy, ill, (1 - healthy - ill).clip(0), risk)
