"""Held-out predictions for every row of a cohort."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.dataset import with_columns
from intervalbench.data.folds import person_folds
from intervalbench.data.settings import validated
from intervalbench.errors import InputError
from intervalbench.fitting.configured import configure
from intervalbench.fitting.procedure import fit_each_split
from intervalbench.fitting.spec import ModelSpec
from intervalbench.metrics.death_scores import allows_for_death, held_out_risk
from intervalbench.terminal import Progress, silent


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """Predicts for each row of one cohort with the model that never saw that row's person.

    Attributes
    ----------
    models : list of estimators
        The fitted model of each fold.
    fold : ndarray of shape (n,)
        Each row's fold, counting from 0.
    """

    models: list[Any]
    fold: Integers

    def predict_survival(self, X: pd.DataFrame, times: ArrayLike) -> Floats:
        """Give each row's held-out chance of being event-free.

        Parameters
        ----------
        X : DataFrame of shape (n, p)
            The cohort's own predictors, with the rows in their original order.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (n, k)
        """
        return self._by_fold(X, times, lambda model, rows, at: model.predict_survival(X[rows], at))

    @property
    def allows_for_death_(self) -> bool:
        """Whether the models were fitted to an outcome that records death."""
        return allows_for_death(self.models[0])

    def predict_risk(self, X: pd.DataFrame, times: ArrayLike, start: ArrayLike = 0) -> Floats:
        """Give each row's held-out chance of an onset by each time.

        Parameters
        ----------
        X : DataFrame of shape (n, p)
            The cohort's own predictors, with the rows in their original order.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.
        start : float or array-like of shape (n,), default=0
            The time at which the person is known to be alive and event-free.

        Returns
        -------
        ndarray of shape (n, k)
        """
        since = np.broadcast_to(np.asarray(start, dtype=float), len(X))
        return self._by_fold(
            X, times, lambda model, rows, at: held_out_risk(model, X[rows], at, since[rows])
        )

    def predict_transition_hazards(self, X: pd.DataFrame, times: ArrayLike) -> Floats:
        """Give each row's three held-out cumulative hazards, if the models allow for death.

        Parameters
        ----------
        X : DataFrame of shape (n, p)
            The cohort's own predictors, with the rows in their original order.
        times : array-like of shape (k,) or (n, k)
            The same times for every row, or each row's own.

        Returns
        -------
        ndarray of shape (3, n, k)
        """
        return self._by_fold(
            X, times, lambda model, rows, at: model.predict_transition_hazards(X[rows], at)
        )

    def _by_fold(
        self, X: pd.DataFrame, times: ArrayLike, ask: Callable[[Any, Mask, Floats], Floats]
    ) -> Floats:
        """Ask each model about its own fold, and put the answers back in the rows' order."""
        if len(X) != len(self.fold):
            raise InputError("A cross-fitted model answers only for the cohort it was made from.")
        grid, answers = np.asarray(times, dtype=float), []
        for k, model in enumerate(self.models):
            rows = self.fold == k
            answers.append(ask(model, rows, grid[rows] if grid.ndim == 2 else grid))
        return np.concatenate(answers, axis=-2)[..., self.fold.argsort(kind="stable").argsort(), :]


def cross_fit(
    model: Any,
    cohort: Cohort,
    folds: int | Integers = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> CrossFitted:
    """Fit a copy of a model for each fold of people, on everyone else.

    Parameters
    ----------
    model : estimator, str or dict
        An estimator, a Pipeline that ends in one, a built-in model's name, or a study's entry.
    cohort : Cohort
        The rows. If it has ``groups``, each person's rows stay in one fold.
    folds : int or ndarray of shape (n,), default=5
        The number of folds, or each row's fold, counting from 0.
    seed : int, default=0
        Seeds the folds, and any model that has no ``random_state`` of its own.
    progress : callable, optional
        Called with the number of steps done, and their total.

    Returns
    -------
    CrossFitted
        Pass it as the model to `evaluate`, `performance` or `calibration`, with the same rows.

    Examples
    --------
    >>> import intervalbench as ib
    >>> cohort = ib.simulate("example", n=100)
    >>> cross_fit("weibull", cohort, folds=2).predict_survival(cohort.X, [1]).shape
    (100, 1)
    """
    if isinstance(folds, np.ndarray):
        fold = folds
    elif folds >= 2:
        fold = person_folds(cohort.y, cohort.groups, folds, seed)
    else:
        raise InputError(f"There must be at least 2 folds, not {folds}.")
    configured = configure(validated(ModelSpec, model, "The model"), math.inf)
    cohort = with_columns(cohort, configured.spec.columns)
    models = fit_each_split(
        configured, lambda k: cohort.take(fold != k), int(fold.max()) + 1, seed, progress
    )
    return CrossFitted(models, fold)
