"""Squared distance from the predicted curve to the observed status, or to the true curve."""

import numpy as np

from intervalbench.arrays import Curves, Floats, Outcomes
from intervalbench.data.outcomes import has_event
from intervalbench.metrics.curves import between, quadrature

NODES = 48


def at_interval_ends(survival: Curves, y: Outcomes) -> tuple[Floats, Floats]:
    """S(left) and S(right), taking S(entry) = 1 and S(inf) = 0."""
    event = has_event(y)
    at_left, at_right = survival(np.column_stack([y["left"], np.where(event, y["right"], 0)])).T
    return np.where(y["left"] > y["entry"], at_left, 1.0), np.where(event, at_right, 0.0)


def expected_status(
    y: Outcomes, ends: tuple[Floats, Floats], times: Floats, predicted: Floats
) -> Floats:
    """P(T > t) given each row's interval: equation 5 of the ICODEN paper.

    Where the curve is flat across the interval, the status falls linearly; for a right-censored
    row that is a fall of nothing.
    """
    left, right = y["left"][:, None], y["right"][:, None]
    at_left, at_right = ends[0][:, None], ends[1][:, None]
    flat = at_left <= at_right
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = (predicted - at_right) / (at_left - at_right)
        if flat.any():
            inside = np.where(flat, 1 - (times - left) / (right - left), inside)
    return np.where(times <= left, 1.0, np.where(times > right, 0.0, inside.clip(0, 1)))


def row_brier(survival: Curves, y: Outcomes, ends: tuple[Floats, Floats], horizon: float) -> Floats:
    """Each row's mean over [entry, horizon], integrated before, inside and after each interval."""
    last = np.full(len(y), horizon)
    edges = np.column_stack([y["entry"], y["left"], np.minimum(y["right"], last), last])
    fractions, weights = quadrature(NODES)
    times = np.hstack([between(edges[:, j], edges[:, j + 1], fractions) for j in range(3)])
    predicted = survival(times)
    squared = (expected_status(y, ends, times, predicted) - predicted) ** 2
    integral = (squared.reshape(len(y), 3, NODES) @ weights * np.diff(edges)).sum(axis=1)
    return integral / (last - y["entry"])


def row_squared_error(survival: Curves, truth: Curves, entry: Floats, event_time: Floats) -> Floats:
    """Each row's mean squared distance to the true curve on [entry, T]."""
    fractions, weights = quadrature(2 * NODES)
    times = between(entry, event_time, fractions)
    return (survival(times) - truth(times)) ** 2 @ weights
