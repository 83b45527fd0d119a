"""A cohort: predictors and outcomes, with the truth behind them where it is known."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import endpoints, horizon
from intervalbench.data.states import integration_grid, state_probabilities
from intervalbench.data.weights import row_of_each_person, weight_kind, without_weights
from intervalbench.errors import InputError


class Truth(Protocol):
    """The curves that a simulation drew its event times from, one for each row."""

    def survival(self, times: Floats) -> Floats:
        """The chance of being alive and event-free, at times of shape (1, k) or (n, k)."""

    def transition_hazards(self, times: Floats) -> Floats:
        """The cumulative hazards of onset, of death while healthy and of death while ill."""

    def take(self, rows: Integers | Mask) -> Self:
        """The truth for some of the rows."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Predictors and outcomes, with the true curves if they come from a simulation.

    Attributes
    ----------
    X : DataFrame of shape (n, p)
        The predictors.
    y : structured array of shape (n,)
        The outcomes, from `intervalbench.intervals`.
    groups : ndarray of shape (n,) or None
        Which person each row belongs to. None if every row is a different person.
    event_time : ndarray of shape (n,) or None
        In a simulation, the true time of onset. It is inf for someone who died without one.
    truth : object or None
        In a simulation, the curves behind `true_survival` and `true_risk`.
    splines : tuple of str or None
        The predictors to which linear models give a restricted cubic spline.
    strata : str or None
        The predictor for whose levels Cox-I fits separate baselines.
    landmarks : ndarray of shape (n,) or None
        If the rows are visits, the time from each person's first visit to the row's own.
    prepared_with : str or None
        If the rows are visits, the record of how `prepare` read them.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("death-linear", n=50)
    >>> cohort.take([0, 1]).true_risk([80, 85, 90], start=70).shape
    (2, 3)
    """

    X: pd.DataFrame
    y: Outcomes
    groups: NDArray[Any] | None = None
    event_time: Floats | None = None
    truth: Truth | None = None
    splines: tuple[str, ...] | None = None
    strata: str | None = None
    landmarks: Floats | None = None
    prepared_with: str | None = None

    def __len__(self) -> int:
        return len(self.y)

    def true_survival(self, times: ArrayLike) -> Floats:
        """Each row's true chance of being alive and event-free.

        Parameters
        ----------
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._known_truth().survival(np.atleast_2d(np.asarray(times, dtype=float)))

    def true_risk(self, times: ArrayLike, start: ArrayLike = 0) -> Floats:
        """Each row's true chance of an onset by each time, allowing for any deaths.

        Parameters
        ----------
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.
        start : float or array-like of shape (n,), default=0
            The time at which the person is known to be alive and event-free.

        Returns
        -------
        ndarray of shape (n, k)
        """
        last = horizon(self.y)
        grid = integration_grid(float(endpoints(self.y).min(initial=last)), last)
        at, since = np.atleast_2d(np.asarray(times, float)), np.atleast_1d(np.asarray(start, float))
        return state_probabilities(self._known_truth().transition_hazards, at, since, grid).risk

    def take(self, rows: Integers | Mask) -> Cohort:
        """Select some of the rows.

        Parameters
        ----------
        rows : array-like of int or bool
            Their positions, or a mask.

        Returns
        -------
        Cohort
        """
        return Cohort(
            self.X.iloc[rows].reset_index(drop=True),
            self.y[rows],
            None if self.groups is None else self.groups[rows],
            None if self.event_time is None else self.event_time[rows],
            None if self.truth is None else self.truth.take(rows),
            self.splines,
            self.strata,
            None if self.landmarks is None else self.landmarks[rows],
            self.prepared_with,
        )

    def by_person(self) -> Cohort:
        """Repeat each row as often as its count, so that its people can be split among folds.

        Returns
        -------
        Cohort
            It has no counts. A cohort that had none is returned as it is.
        """
        if weight_kind(self.y) != "counts":
            return self
        people = self.take(row_of_each_person(self.y, self.X.shape[1]))
        return replace(people, y=without_weights(people.y))

    def _known_truth(self) -> Truth:
        if self.truth is None:
            raise InputError("The true curves are known only for simulated cohorts.")
        return self.truth
