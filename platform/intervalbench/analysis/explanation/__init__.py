"""`explain`: why a person has their risk, and how risk changes with each predictor."""

import os
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intervalbench.analysis.explanation.result import TABLES, Explanation
from intervalbench.analysis.explanation.shares import predictor_shares
from intervalbench.analysis.new_people import NewPeople, nobody, read_new_people
from intervalbench.analysis.row_flags import limit_notes, time_flags
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError
from intervalbench.results import Notes, refuse_to_replace, table_files
from intervalbench.store.saved_model import fitted_estimator


def explain(
    model: Any,
    X: Any = None,
    time: float | None = None,
    event_free_at: ArrayLike | str = 0.0,
    *,
    predictors: Sequence[str] | None = None,
    time_unit: str | None = None,
    out: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Explanation:
    """Share out each person's log hazard among the predictors, and give effect curves.

    Both compare with a typical person, who has the training medians and commonest categories. The
    shares are exact for linear models, in which a category or a spline is one share. For other
    models they are Shapley values, which need the ``explain`` extra. If the model allows for death,
    shares are of the hazard of onset, and risks are absolute risks.

    Parameters
    ----------
    model : FittedModel, estimator, str or path
        As in `predict`.
    X : DataFrame, dict, Series, array of shape (n, p), str or path, default=None
        The people to explain, as in `predict`. Without them there are only the effect curves.
    time : float, default=None
        The time by which to count risk, and to accumulate a hazard that isn't proportional. By
        default it is about halfway through the training follow-up that is left.
    event_free_at : float, array-like of shape (n,) or str, default=0.0
        The time to count from, as in `predict`. The effect curves count from its median.
    predictors : list of str, default=None
        Whose effect curves to give. By default they are the 30 that change the hazard most.
    time_unit : str, default=None
        The unit of the training times, such as ``"years"``, to show in the figures.
    out : str or path, default=None
        A folder to write the tables and figures to.
    quiet : bool, default=False
        If true, notes and progress are not printed to standard error.
    **options
        How to read the people: ``ids``, ``missing``, ``keep``, ``sheet``, ``genotypes`` and
        ``genotype_id``, as in `predict`.

    Returns
    -------
    Explanation
        With the tables ``shares``, ``people`` and ``effects``.

    References
    ----------
    Lundberg, S. M. and Lee, S.-I. (2017). A unified approach to interpreting model predictions.
    *Advances in Neural Information Processing Systems*, 30.

    Examples
    --------
    >>> import intervalbench as ib
    >>> fitted = ib.fit(ib.simulate("s1", n=200), "cox-i", columns=["x1", "x2"], quiet=True)
    >>> why = ib.explain(fitted, {"x1": 2.0, "x2": None}, time=1, quiet=True)
    >>> (why.shares > 0).to_numpy().tolist()
    [[True, False]]
    >>> list(why.effects)
    ['predictor', 'value', 'hazard_ratio', 'risk', 'lower', 'upper']
    """
    protect_inputs(out, model, X)
    model, notes = fitted_estimator(model), Notes(quiet)
    if X is None:
        new = nobody(model, event_free_at)
    else:
        new = read_new_people(model, X, event_free_at, **options)
    notes.add(*new.notes, *limit_notes(new.model, model))
    result = explanation_of(new, time, notes, predictors, time_unit)
    notes.add(*(f"The {flag}." for flag in time_flags(new.model, np.array([result.time]))))
    notes.write(result, out)
    return result


def protect_inputs(folder: str | os.PathLike[str] | None, *inputs: Any) -> None:
    """Refuse a folder in which an explanation's tables would replace one of the inputs."""
    files = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    refuse_to_replace(table_files(folder, TABLES), files)


def explanation_of(
    new: NewPeople,
    time: float | None,
    notes: Notes,
    predictors: Sequence[str] | None = None,
    time_unit: str | None = None,
) -> Explanation:
    """`explain`, for people who have been read."""
    model, start = new.model, new.usual_start
    if not (columns := model.encoding_["columns"]):
        raise InputError("This model has no predictors, so there is nothing to explain.")
    time = _halfway(model, start) if time is None else time
    if not (isinstance(time, Real) and 0 < time < np.inf):
        raise InputError(f"The time to explain must be a positive number, not {time!r}.")
    if time <= start:
        earlier = new.start[new.start < time]
        if not len(earlier):
            raise InputError(f"The time to explain, {time:g}, must be later than `event_free_at`.")
        start = float(np.median(earlier))
    if predictors is not None:
        asked = [predictors] if isinstance(predictors, str) else predictors
        predictors = [match_name(name, columns, "predictor") for name in asked]
    shares = np.empty((0, len(columns)))
    if len(new.rows):
        with notes.progress("Explaining") as progress:
            shares = predictor_shares(model, new.rows, new.start, time, progress)
    if blank := np.isnan(shares).any(axis=1).sum():
        notes.add(f"{blank:,} row(s) have blank shares, because they are event-free at {time:g}.")
    if "ranges" not in model.encoding_:
        notes.add("This model holds no training ranges, so only categories have effect curves.")
    return Explanation(new, shares, float(time), start, predictors, time_unit)


def _halfway(model: Any, start: float) -> float:
    """A round time near the middle of what is left of the follow-up."""
    start = max(start, getattr(model, "first_endpoint_", 0.0))
    half = (model.horizon_ - start if start < model.horizon_ else model.horizon_) / 2
    return round(start + half, 1 - int(np.floor(np.log10(4 * half))))
