"""Which transitions the data can estimate, where a fit starts, and the fit with no predictors."""

import warnings
from collections.abc import Callable
from typing import TypedDict

import numpy as np

from intervalbench.arrays import Curves, Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import has_died, has_event, last_news, last_visit
from intervalbench.data.weights import people_in_rows, row_weights
from intervalbench.errors import NotIdentifiedWarning
from intervalbench.metrics.illness_death import log_likelihoods, row_paths
from intervalbench.models.illness_death.baseline import (
    SplineScale,
    TransitionBaselines,
    spline_scale,
)
from intervalbench.models.illness_death.likelihood import (
    LARGEST_EFFECT,
    NO_HAZARD,
    TransitionLikelihood,
)
from intervalbench.models.illness_death.newton import (
    TransitionFit,
    TransitionProblem,
    maximise_transitions,
)
from intervalbench.models.smooth_baseline import BEND_SDS, LEVEL_SD, SLOPE_SD

TELLING_ABSENCE = 3.0
"""If this many deaths after a diagnosis were to be expected, then seeing none is evidence."""


class FittedBaselines(TypedDict):
    """The three baseline hazards, as plain data that a saved model can hold."""

    scale: SplineScale
    theta: Floats
    happens: Mask
    """False for a transition whose hazard is 0."""


def seen_transitions(y: Outcomes) -> Mask:
    """Which rows have a diagnosis, a death without one, and a death after one: shape (3, n)."""
    onset, died = has_event(y), has_died(y)
    return np.array([onset, died & ~onset, died & onset])


def seen_events(y: Outcomes) -> Floats:
    """How many people were seen to make each transition."""
    return seen_transitions(y) @ people_in_rows(y)


def find_links(y: Outcomes) -> Floats:
    """A matrix of shape (3, sets), with a 1 where a transition uses a set of parameters.

    A transition that nobody was seen to make has none, and its hazard is 0. But if people were
    hardly followed after their diagnosis, that would make the ill immortal on no evidence. They
    then share the healthy people's hazard of death.
    """
    events = seen_events(y)
    links = np.eye(3)[:, events > 0]
    if events[1] and not events[2]:
        end, people = last_news(y), people_in_rows(y)
        after_diagnosis = (people * (end - last_visit(y)))[has_event(y)].sum()
        if after_diagnosis * events[1] / (people @ (end - y["entry"])) < TELLING_ABSENCE:
            links[2, 1] = 1
            warnings.warn(
                "Nobody is known to have died after a diagnosis, so the ill are taken to die at "
                "the same rate as the healthy. If they die sooner, the risk of onset is too low.",
                NotIdentifiedWarning,
                stacklevel=2,
            )
    return links


def new_problem(y: Outcomes, columns: Floats, weibull: bool) -> TransitionProblem:
    """The problem of fitting these outcomes with standardised ``columns``, of shape (p, n)."""
    scale, links = spline_scale(y, weibull), find_links(y)
    baselines, weights = TransitionBaselines(scale), row_weights(y)
    onset = np.where(has_event(y), (y["left"] + last_visit(y)) / 2, last_news(y))
    healthy, ill = weights @ (onset - y["entry"]), weights @ (last_news(y) - onset)
    rates = seen_transitions(y) @ weights / [healthy, healthy, max(ill, healthy / 1000)]
    constant = np.zeros((links.shape[1], baselines.size))
    constant[:, 0] = np.log(rates[links.argmax(axis=0)] * scale["spread"]) + scale["centre"]
    constant[:, 1] = scale["spread"]
    return TransitionProblem(TransitionLikelihood(y, baselines, links), columns, weights, constant)


def starting_fit(problem: TransitionProblem) -> TransitionFit:
    """Constant hazards and no effects, with vague priors and the smoothest splines."""
    precision = np.full(problem.prior_mean.shape, BEND_SDS[0] ** -2)
    precision[:, :2] = LEVEL_SD**-2, SLOPE_SD**-2
    sets = len(precision)
    coef = np.zeros((sets, len(problem.columns)))
    return TransitionFit(problem.prior_mean, coef, precision, np.zeros(sets), np.zeros(sets))


def fit_without_predictors(y: Outcomes) -> FittedBaselines:
    """Three penalised-spline hazards that are the same for everybody."""
    problem = new_problem(y, np.empty((0, len(y))), weibull=False)
    fit = maximise_transitions(problem, starting_fit(problem), learn=True)
    links, scale = problem.likelihood.links, problem.likelihood.baselines.scale
    return FittedBaselines(scale=scale, theta=links @ fit.theta, happens=links.sum(axis=1) > 0)


def shifted_likelihood(
    fitted: FittedBaselines, eta: Floats, y: Outcomes
) -> Callable[[Integers, Floats], Floats]:
    """The log-likelihoods of some rows, if their linear predictors ``eta`` (3, n) were shifted.

    The shifts have shape (transitions that happen, rows, k), and the result (rows, k).
    """
    baselines, happens = TransitionBaselines(fitted["scale"]), fitted["happens"]
    times, log_weights, died = row_paths(y)

    def likelihood(rows: Integers, shifts: Floats) -> Floats:
        log_hazards, cumulative, _ = baselines.hazards(
            fitted["theta"], baselines.place(times[rows])
        )
        effects = np.full((3, *shifts.shape[1:], 1), NO_HAZARD)
        effects[happens, ..., 0] = (eta[happens][:, rows, None] + shifts).clip(max=LARGEST_EFFECT)
        hazards = log_hazards[:, :, None] + effects, cumulative[:, :, None] * np.exp(effects)
        return log_likelihoods(np, *hazards, log_weights[rows, None], died[rows, None])[0]

    return likelihood


def proportional_hazards(fitted: FittedBaselines, eta: Floats) -> Curves:
    """The three cumulative hazards of rows whose linear predictors are ``eta``, of shape (3, n)."""
    baselines = TransitionBaselines(fitted["scale"])
    ratios = (np.exp(np.minimum(eta, LARGEST_EFFECT)) * fitted["happens"][:, None])[..., None]
    return lambda times: baselines.cumulative_hazards(fitted["theta"], times) * ratios
