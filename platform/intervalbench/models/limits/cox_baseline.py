"""The uncertainty in Cox-I's baseline, and how the baseline moves with the coefficients.

The step baseline converges too slowly to be normal, so limits always rest on the smooth one. Its
parameters are fitted given the coefficients. Their error is therefore a linear response to the
coefficients' error, plus a residual that is uncorrelated with it.
"""

import warnings
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.encoding import centre_and_scale
from intervalbench.models.limits.sensitivity import (
    Sensitivity,
    proportional_sensitivity,
    row_covariance,
)
from intervalbench.models.sandwich import by_person, needs_sandwich
from intervalbench.models.smooth_baseline import fit_spline


class BaselineErrors(TypedDict):
    """One stratum's smooth baseline with its m parameters' errors. It holds nobody's row."""

    time: Floats
    table: Floats
    """At each time: the cumulative hazard, and then its m derivatives."""
    response: Floats
    """Of shape (m, p): how the parameters move with the coefficients."""
    residual: Floats
    """Of shape (m, m): their covariance, given the coefficients."""
    first_event: float
    late_origin: bool
    """This and ``first_event`` are as in `Sensitivity`."""


def baseline_errors(
    centred: Floats, y: Outcomes, ratio: Floats, groups: NDArray[Any] | None
) -> BaselineErrors:
    """The errors of the baseline of these rows, whose centred predictors give them ``ratio``."""
    # The fit has already given any warning.
    with warnings.catch_warnings(action="ignore"):
        fit = fit_spline(y, ratio)
    likelihood, X = fit.likelihood, centred[fit.rows]
    scores, cross = likelihood.by_row(fit.theta)
    inverse = np.linalg.inv(likelihood.derivatives(fit.theta)[1] + np.diag(fit.precision))
    response, residual = -inverse @ (cross.T @ X), inverse
    groups = None if groups is None else groups[fit.rows]
    if needs_sandwich(y, groups):
        # A person's influence on the baseline is now correlated with that on the coefficients. The
        # spline's first column is 1, so its derivatives are also those in the linear predictor.
        scale = centre_and_scale(X)[1]
        information = (X.T * cross[:, 0] + response.T @ cross.T) @ X
        efficient = by_person(scores[:, :1] * X + scores @ response, groups) / scale
        influence = by_person(scores, groups) @ inverse
        explained = np.linalg.lstsq(efficient, influence, rcond=1e-8)[0]
        influence -= efficient @ explained
        response = response + explained.T / scale @ information
        spread = influence.T @ influence * len(influence) / max(len(influence) - 1, 1)
        residual = spread + inverse * fit.precision @ inverse

    # One more cell, with the last hazard, carries the curve on past the end of follow-up.
    time = np.append(likelihood.edges, 2 * likelihood.edges[-1])
    rates = likelihood.hazards(fit.theta)[:, None] * likelihood.design
    totals = np.cumsum(np.vstack([rates, rates[-1]]) * np.diff(time)[:, None], axis=0)
    table = np.pad(np.hstack([totals[:, :1], totals]), ((1, 0), (0, 0)))
    return BaselineErrors(
        time=time,
        table=table,
        response=response,
        residual=residual,
        first_event=float(likelihood.y["right"].min()),
        late_origin=bool(time[0] > fit.baseline["first_entry"]),
    )


def cox_sensitivity(
    errors: BaselineErrors, centred: Floats, ratio: Floats, covariance: Floats
) -> Sensitivity:
    """The sensitivity of new rows in one stratum, given the coefficients' ``covariance``."""
    cross = errors["response"] @ covariance
    shared = cross @ errors["response"].T + errors["residual"]
    joint = row_covariance(centred, np.block([[covariance, cross.T], [cross, shared]]))
    found = proportional_sensitivity(errors["time"], [errors["table"]], ratio[None], joint)
    return found._replace(first_event=errors["first_event"], late_origin=errors["late_origin"])
