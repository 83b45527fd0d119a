"""stack: several models, weighted by how well their mixture predicts people it hasn't seen."""

import inspect
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from intervalbench.arrays import Curves, Floats, Integers, Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import model_columns
from intervalbench.data.folds import number_people, person_folds
from intervalbench.data.outcomes import has_event
from intervalbench.data.tables.spelling import match_name
from intervalbench.data.weights import row_weights, weight_kind
from intervalbench.errors import InputError, UnsupportedDataError
from intervalbench.metrics.held_out import last_estimator
from intervalbench.metrics.likelihood import common_knots
from intervalbench.models.adapter import Wrapper, adapted
from intervalbench.models.base import IntervalModel
from intervalbench.models.parameters import require_count, run_parameters, unset_parameters
from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.models.registry import make_model, with_params
from intervalbench.models.stacking.members import Member, read_members
from intervalbench.models.stacking.mixture import mixed_hazard, row_chances, stacking_weights
from intervalbench.models.training import fit_to


class Stack(Wrapper):
    """A weighted mean of several models' survival curves.

    Each member predicts every person from a fit to the other folds. The weights are those under
    which the mixture of these predictions gives the observed intervals the highest likelihood,
    drawn towards equality as far as the evidence for them is weak. The members that predict are
    fitted to all the rows.

    A member that fails, or declines the data, is left out with a warning. The stack takes entry
    times, exact times and counts. It takes sampling weights if every member does, and no deaths.

    Parameters
    ----------
    members : list, str or None, default=None
        Each is a built-in name, ``"module:Class"``, an estimator or Pipeline, or a dict with
        ``model`` and any of ``params``, ``label`` and ``columns``. One text may list names, with
        commas. None means icoden-plus, icoden, rf-i and cox-ridge.
    n_folds : int, default=3
        The number of folds of people. There are fewer if fewer people have an event.
    splines : list of str or None, default=None
        The predictors that get a spline in the linear members that name none of their own.
    strata : str or None, default=None
        Likewise, the predictor for whose levels the Cox members fit separate baselines.
    device : str, default="auto"
        Where neural members train, unless they name a device.
    random_state : int or None, default=0
        Seeds the folds, and each member that has no seed of its own.

    Attributes
    ----------
    weights_ : ndarray of shape (n_members,)
        The members' weights, which add up to 1. It is 0 only for one that was left out.
    members_ : list
        The fitted members, with None for one that was left out.
    labels_ : list of str
        What each member is called.
    held_out_nll_ : ndarray of shape (n_members,)
        Each member's own ``nll`` over the folds, or NaN if it was left out.
    notes_ : dict
        By label, why a member was left out, or that it did not converge.
    converged_ : bool
        Whether members that converged hold more than half of the weight.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models import Stack
    >>> cohort = ib.simulate("s1", n=200)
    >>> model = Stack(["weibull", "no-predictors"]).fit(cohort.X, cohort.y)
    >>> model.summary()["weight"].idxmax()
    'weibull'
    """

    _copies_apart: Integers | None = None
    """In a bootstrap sample, the groups for icoden-plus, in which copies of a person differ."""

    def __init__(
        self,
        members: str | Sequence[Any] | None = None,
        n_folds: int = 3,
        splines: Sequence[str] | None = None,
        strata: str | None = None,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.members = members
        self.n_folds = n_folds
        self.splines = splines
        self.strata = strata
        self.device = device
        self.random_state = random_state

    def summary(self) -> pd.DataFrame:
        """Tabulate the members, in the order in which they were given.

        Returns
        -------
        DataFrame of shape (n_members, 2)
            Indexed by label. It has each ``weight``, and each member's own ``held_out_nll``.
        """
        check_is_fitted(self)
        columns = {"weight": self.weights_, "held_out_nll": self.held_out_nll_}
        return pd.DataFrame(columns, pd.Index(self.labels_, name="member"))

    def _fit(self, X: Any, y: Outcomes, groups: NDArray[Any] | None) -> None:
        require_count("n_folds", self.n_folds, least=2)
        members = read_members(self.members)
        unfitted = {member.label: self._unfitted(member) for member in members}
        if weight_kind(y):
            _require_weighing(unfitted)
        splines = (self.splines,) if isinstance(self.splines, str) else tuple(self.splines or ())
        cohort = Cohort(X, y, groups, splines=splines, strata=self.strata)
        person = number_people(groups, len(y))
        fold = self._folds(y, person)
        fitted: dict[str, IntervalModel] = {}
        held_out: dict[str, Floats] = {}
        errors: dict[str, Exception] = {}
        for member in members:
            label, rows, model = member.label, _own_columns(member, cohort), None
            if self._copies_apart is not None and isinstance(unfitted[label], ICODENPlus):
                rows = replace(rows, groups=self._copies_apart)
            try:
                model = _fitted(unfitted[label], rows)
                held_out[label] = self._out_of_fold(unfitted[label], rows, fold)
                fitted[label] = model
            except MemoryError:
                raise  # The model must not depend on how much memory the machine has.
            except Exception as error:
                # A mistake in the settings that the user gave is theirs to mend.
                if type(error) is InputError and model is None and self.members is not None:
                    raise InputError(f"The stack's member '{label}': {error}") from None
                errors[label] = error
        if not fitted:
            raise _no_member_left(errors)
        self.labels_ = list(unfitted)
        self.members_ = [fitted.get(label) for label in self.labels_]
        self._weigh(held_out, y, person)
        self._take_note(fitted, errors)

    def _unfitted(self, member: Member) -> Any:
        if isinstance(member.model, str):
            model = make_model(member.model, **member.params)
            supplied = run_parameters(model, self.random_state, self.device)
            return model.set_params(**supplied | member.params)
        if not hasattr(last_estimator(member.model), "predict_survival"):
            raise InputError(f"The stack's member '{member.label}' has no predict_survival method.")
        model = clone(member.model)
        model.set_params(**unset_parameters(model, self.random_state, self.device))
        return with_params(model, member.label, member.params)

    def _folds(self, y: Outcomes, person: Integers) -> Integers:
        if (with_event := len(np.unique(person[has_event(y)]))) < 2:
            raise UnsupportedDataError("Stack needs events in at least two people, for its folds.")
        return person_folds(y, person, min(self.n_folds, with_event), self.random_state)

    def _out_of_fold(self, unfitted: Any, cohort: Cohort, fold: Integers) -> Floats:
        """`row_chances`, of shape (2, rows), from fits that saw nothing of each row's person."""
        found, knots = np.empty((2, len(cohort))), common_knots(cohort.y)
        # The fit to all the rows has already given any warning that concerns the user.
        with warnings.catch_warnings(action="ignore"):
            for rows in (fold == k for k in np.unique(fold)):
                model, test = _fitted(unfitted, cohort.take(~rows)), cohort.take(rows)
                found[:, rows] = row_chances(model, test.X, test.y, knots, self.first_entry_)
        return found

    def _weigh(self, held_out: dict[str, Floats], y: Outcomes, person: Integers) -> None:
        chances, entered = np.stack(list(held_out.values()), axis=1)
        # A person's rows are far from independent, so together they count as about one.
        people = row_weights(y) * (person.max() + 1) / len(y)
        kept = np.isin(self.labels_, list(held_out))
        self.weights_, self.held_out_nll_ = np.zeros(len(kept)), np.full(len(kept), np.nan)
        self.weights_[kept] = stacking_weights(chances, entered, people)
        self.held_out_nll_[kept] = np.average(-np.log(chances), axis=1, weights=people)

    def _take_note(self, fitted: dict[str, IntervalModel], errors: dict[str, Exception]) -> None:
        doubtful = [name for name, each in fitted.items() if not getattr(each, "converged_", True)]
        self.converged_ = bool(self.weights_[np.isin(self.labels_, doubtful)].sum() < 0.5)
        self.notes_ = {
            label: f"The stack left out '{label}'. {_reason(error)}"
            for label, error in errors.items()
        } | {label: f"The stack's member '{label}' did not converge." for label in doubtful}
        for note in self.notes_.values():
            warnings.warn(note, stacklevel=4)

    def _matrix(self, X: Predictors) -> Any:
        """The columns as they are, so that each member imputes and codes from its own rows."""
        check_is_fitted(self)
        return model_columns(X, self.encoding_)

    def _cumulative_hazard(self, X: Any) -> Curves:
        kept = [each for each in self.members_ if each is not None]
        hazards: list[Curves] = [each.hazard_curves(X) for each in kept]
        return mixed_hazard(hazards, self.weights_[self.weights_ > 0], self.first_entry_)


def _fitted(unfitted: Any, cohort: Cohort) -> IntervalModel:
    return fit_to(adapted(clone(unfitted)), cohort)


def _own_columns(member: Member, cohort: Cohort) -> Cohort:
    if member.columns is None:
        return cohort
    names = [match_name(name, cohort.X.columns, "predictor") for name in member.columns]
    strata = cohort.strata if cohort.strata in names else None
    return replace(cohort, X=cohort.X[list(dict.fromkeys(names))], strata=strata)


def _require_weighing(unfitted: dict[str, Any]) -> None:
    def can_weigh(model: Any) -> bool:
        if isinstance(model, IntervalModel):
            return model.takes_weights or isinstance(model, Wrapper)
        return "sample_weight" in inspect.signature(model.fit).parameters

    if unable := [name for name, each in unfitted.items() if not can_weigh(last_estimator(each))]:
        raise UnsupportedDataError(
            f"Stack can't take sampling weights, because these members can't: {', '.join(unable)}. "
            "Give it `members` that can, such as icoden-plus and cox-ridge."
        )


def _reason(error: Exception) -> str:
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{kind}{error}".rstrip(".") + "."


def _no_member_left(errors: dict[str, Exception]) -> InputError:
    declined = all(isinstance(error, UnsupportedDataError) for error in errors.values())
    reasons = " ".join(f"{label}: {_reason(error)}" for label, error in errors.items())
    return (UnsupportedDataError if declined else InputError)(
        f"No member of the stack can be fitted. {reasons}"
    )
