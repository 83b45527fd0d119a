"""Score tests of many columns, one at a time, from a single Cox-I fit."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi2

from intervalbench.arrays import Floats, Outcomes, Predictors
from intervalbench.data.encoding import encode, learn_encoding
from intervalbench.data.outcomes import as_outcomes, has_follow_up, require_events
from intervalbench.errors import InputError
from intervalbench.models.npmle.columns import informative_columns, standardise, take_columns
from intervalbench.models.npmle.information import Profile
from intervalbench.models.npmle.newton import maximise
from intervalbench.models.npmle.support import find_support
from intervalbench.models.sandwich import needs_sandwich

CELLS_AT_A_TIME = 250_000


def score_scan(
    X: Predictors, y: Outcomes, adjust: Predictors | None = None, groups: ArrayLike | None = None
) -> Floats:
    """Test each column of X for entry into a Cox model, with one fit for all of them.

    Each test is the score test for adding that column alone to `IntervalCox` on ``adjust``.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Numbers of any type. They are read a few columns at a time, so a matrix of genotypes is
        never copied whole. NaN counts as the column's mean.
    y : structured array of shape (n_rows,)
        The outcomes, from `intervalbench.intervals`.
    adjust : DataFrame or array-like of shape (n_rows, n_covariates), default=None
        Covariates to adjust for. They are encoded as a model's predictors are.
    groups : array-like of shape (n_rows,), default=None
        Each row's person. Where people have several rows, the variance is cluster-robust.

    Returns
    -------
    ndarray of shape (n_columns,)
        The P values. A column that is constant, or a linear combination of ``adjust``, gets 1.

    Examples
    --------
    >>> import intervalbench as ib
    >>> from intervalbench.models.score_scan import score_scan
    >>> cohort = ib.simulate("s1", n=200, p=20)
    >>> score_scan(cohort.X.iloc[:, 2:], cohort.y, adjust=cohort.X.iloc[:, :2]).shape
    (18,)
    """
    X, y = np.asarray(X), as_outcomes(y, with_weights=True)
    if X.ndim != 2 or any(len(each) != len(y) for each in (X, adjust, groups) if each is not None):  # type: ignore[arg-type]
        raise InputError(f"X, adjust and groups must each have {len(y)} rows, as y has.")
    require_events(y)
    rows = has_follow_up(y)
    people = None if groups is None else np.asarray(groups)[rows]
    is_robust = needs_sandwich(y, people)
    known = np.empty((len(y), 0)) if adjust is None else encode(adjust, learn_encoding(adjust))
    known = standardise(known[rows])[0]
    known = take_columns(known, informative_columns(known))

    support = find_support(y[rows])
    profile = Profile(support, known, maximise(support, known))
    weighed = profile.weigh(known)
    regression = np.linalg.pinv(known.T @ weighed, hermitian=True) @ weighed.T

    def p_values(columns: Floats) -> Floats:
        Z = _centred(columns[rows])
        size = np.einsum("ij,ij->j", Z, Z)
        Z -= known @ (regression @ Z)
        if not is_robust:
            variance = np.einsum("ij,ij->j", Z, profile.weigh(Z))
        else:
            variance = (profile.scores(Z, people) ** 2).sum(axis=0)
        variance[variance <= 1e-10 * size] = np.inf
        return chi2.sf((profile.slope @ Z) ** 2 / variance, df=1)

    width = max(CELLS_AT_A_TIME // len(y), 16)
    return np.concatenate(
        [np.empty(0), *(p_values(X[:, j : j + width]) for j in range(0, X.shape[1], width))]
    )


def _centred(columns: Floats) -> Floats:
    """A float copy with each column's mean subtracted, and 0 for missing values."""
    Z = np.array(columns, dtype=float, order="C")
    missing = np.isnan(Z)
    # Subtracting one of its own values first makes a constant column exactly zero.
    Z -= Z[missing.argmin(axis=0), np.arange(Z.shape[1])]
    Z[missing] = 0
    Z -= Z.sum(axis=0) / np.maximum(len(Z) - missing.sum(axis=0), 1)
    Z[missing] = 0
    return Z
