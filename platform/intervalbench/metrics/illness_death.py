"""The illness-death likelihood, which every model that allows for death, and its score, shares.

A row was healthy at entry V and at its last healthy visit L, and died (d = 1) or was last heard of
at T. U is the visit with the diagnosis, or T if there was none. With hazards a, their integrals A,
and S0 = exp(-A01 - A02), the row's likelihood adds up the paths that it may have taken:

    onset at u, from L to U:    S0(u) a01(u) exp(A12(u) - A12(T)) a12(T)^d / S0(V)
    no onset, if undiagnosed:   S0(T) a02(T)^d / S0(V)

Quadrature turns the integral over u into one path for each node. The log of each path is linear in
the log hazards and the cumulative hazards, so the row's derivatives are the paths' shares of it.

``xp`` is ``numpy`` or ``torch``, and the other arguments are that library's arrays. `ill_path` and
`healthy_path` also take plain numbers, so that Numba can compile them into a loop.
"""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.outcomes import has_died, has_event, is_exact, last_news
from intervalbench.metrics.curves import between, quadrature

NODES = 12
FAR_FROM_ZERO = 2.0
"""Times are far from 0 if the earliest is more than this many times their range."""
IMPOSSIBLE = -1e30
"""The log weight of a path that a row can't have taken. It is finite so that gradients are too."""


class Paths(NamedTuple):
    """All that the likelihood needs to know about the outcomes, with K nodes for each row."""

    times: Floats
    """Shape (n, K + 2), in rising order: the entry, the K times of onset, and the end."""
    log_weights: Floats
    """Shape (n, K + 1): the weight of each time of onset, and then of having had no onset."""
    died: Floats
    """Shape (n,), as 0 or 1."""


def row_paths(y: Outcomes, nodes: int = NODES) -> Paths:
    """The paths of each row. An exact onset has all of its nodes at its own time."""
    end, diagnosed, exact = last_news(y), has_event(y), is_exact(y)[:, None]
    first, last = y["left"], np.where(diagnosed, y["right"], end)
    fractions, weights = quadrature(nodes)
    onsets, widths = _spread_nodes(first, last, fractions)
    with np.errstate(divide="ignore"):
        chances = np.column_stack([np.where(exact, 1.0, widths) * weights, ~diagnosed])
        log_weights = np.log(chances).clip(IMPOSSIBLE)
    return Paths(np.column_stack([y["entry"], onsets, end]), log_weights, has_died(y) * 1.0)


def ill_path(
    log_weight: Any, while_healthy: Any, log_onset: Any, while_ill: Any, log_death: Any, died: Any
) -> Any:
    """The log of the path with an onset at u.

    ``while_healthy`` is the rise in A01 + A02 from V to u, and ``log_onset`` is log a01(u).
    ``while_ill`` is the rise in A12 from u to T, and ``log_death`` is log a12(T).
    """
    return log_weight - while_healthy + log_onset - while_ill + died * log_death


def healthy_path(log_weight: Any, while_healthy: Any, log_death: Any, died: Any) -> Any:
    """The log of the path with no onset, from the rise in A01 + A02 up to T, and log a02(T)."""
    return log_weight - while_healthy + died * log_death


def log_likelihoods(
    xp: ModuleType, log_hazards: Any, cumulative: Any, log_weights: Any, died: Any
) -> tuple[Any, Any]:
    """Each row's log-likelihood, of shape (..., n), and its paths' shares, (..., n, K + 1).

    ``log_hazards`` and ``cumulative`` are finite values at `Paths.times`, with the shape
    (3, ..., n, K + 2). The shares add up to 1: they are the chances of each path, given the row.
    """
    nodes, end, died = slice(1, -1), slice(-1, None), died[..., None]
    leaving = cumulative[0] + cumulative[1]
    while_healthy = leaving - leaving[..., :1]
    ill = ill_path(
        log_weights[..., :-1],
        while_healthy[..., nodes],
        log_hazards[0][..., nodes],
        cumulative[2][..., end] - cumulative[2][..., nodes],
        log_hazards[2][..., end],
        died,
    )
    healthy = healthy_path(
        log_weights[..., end], while_healthy[..., end], log_hazards[1][..., end], died
    )
    paths = xp.concatenate([ill, healthy], -1)
    largest = xp.amax(paths, -1)
    chances = xp.exp(paths - largest[..., None])
    total = chances.sum(-1)
    return largest + xp.log(total), chances / total[..., None]


def likelihood_slopes(xp: ModuleType, shares: Any, died: Any) -> tuple[Any, Any]:
    """The derivatives of `log_likelihoods` in ``log_hazards`` and in ``cumulative``."""
    onset, healthy, died = shares[..., :-1], shares[..., -1:], died[..., None]
    ill, zero, zeros = onset.sum(-1)[..., None], xp.zeros_like(healthy), xp.zeros_like(onset)

    def by_time(*transitions: list[Any]) -> Any:
        return xp.stack([xp.concatenate(entry_nodes_end, -1) for entry_nodes_end in transitions])

    leaving = [zero + 1, -onset, -healthy]
    return (
        by_time([zero, onset, zero], [zero, zeros, died * healthy], [zero, zeros, died * ill]),
        by_time(leaving, leaving, [zero, onset, -ill]),
    )


def _spread_nodes(first: Floats, last: Floats, fractions: Floats) -> tuple[Floats, Floats]:
    """Each row's times of onset, and how fast they rise with the quadrature's ``fractions``."""
    # Nodes are spread over the square root of time, because a hazard may be infinite at time 0.
    roots = between(np.sqrt(first), np.sqrt(last), fractions)
    times, paces = roots**2, 2 * roots * (np.sqrt(last) - np.sqrt(first))[:, None]
    # But with calendar years, say, an interval from 0 has all of its chance near its far end.
    seen = np.append(first[first > 0], last[last > 0])
    if len(seen) and 0 < FAR_FROM_ZERO * (span := np.ptp(seen)) < seen.min():
        rate = np.log1p(last[first == 0, None] / span)
        back = span * np.expm1(rate * (1 - fractions))
        times[first == 0], paces[first == 0] = last[first == 0, None] - back, rate * (back + span)
    return times.clip(first[:, None], last[:, None]), paces
