"""A smooth baseline hazard, fitted by penalised likelihood with each row's hazard ratio held fixed.

The log hazard is a linear spline in log time. Its changes of slope have a normal prior whose SD is
learnt from the data, so a small cohort gets nearly a Weibull curve and a large one its own shape.
"""

import warnings
from typing import Literal, NamedTuple, TypedDict, get_args

import numpy as np
from scipy.sparse import csr_array

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import has_event, horizon, is_exact
from intervalbench.data.weights import people_in_rows, row_weights
from intervalbench.errors import NotIdentifiedWarning, unknown

type BaselineKind = Literal["smooth", "step"]

# These are the prior SDs of the log hazard's level, and of its slope per SD of log time.
LEVEL_SD = 10.0
SLOPE_SD = 5.0
BEND_SDS = np.geomspace(0.03, 30, 16)
"""The candidates for the prior SD of a change of slope. All are equally likely a priori."""
LATER_ORIGIN_COST = 3.0
"""How much a later origin must raise the log marginal likelihood before it is preferred to 0.

That origin is estimated from the same rows, which gives it an unfair advantage.
"""
FEW_ENTRANTS = 10
NOTABLE_HAZARD = 0.1
NEARLY_EXACT = 1e-3
"""An interval counts as exact if its width is under this share of the time from the first right end
to the end of follow-up."""
CELLS = 40
MOST_STEPS = 60
NEGLIGIBLE_GAIN = 1e-4
LARGEST_LOG = 200.0


class SmoothBaseline(TypedDict):
    """The cumulative hazard on a fine grid of times. It is 0 up to the first of them."""

    time: Floats
    cumulative_hazard: Floats
    final_hazard: float
    """The hazard at the end of follow-up, which also applies to all later times."""
    first_entry: float
    """Curves are for people who are event-free at this time."""


class SplineFit(NamedTuple):
    """A fitted baseline, with what its standard errors are made from."""

    baseline: SmoothBaseline
    likelihood: _SplineLikelihood
    theta: Floats
    precision: Floats
    """The diagonal of the prior's precision matrix."""
    rows: Mask | slice = slice(None)
    """The rows that the likelihood has."""


def is_smooth(baseline: object) -> bool:
    """Check a model's ``baseline`` parameter, and say whether it asks for a smooth one."""
    if baseline not in get_args(BaselineKind.__value__):
        raise unknown("baseline", baseline, get_args(BaselineKind.__value__))
    return baseline == "smooth"


def smooth_hazard_at(baseline: SmoothBaseline, times: Floats) -> Floats:
    """The cumulative hazard at finite ``times`` of any shape."""
    beyond = np.maximum(times - baseline["time"][-1], 0) * baseline["final_hazard"]
    return np.interp(times, baseline["time"], baseline["cumulative_hazard"]) + beyond


def fit_smooth_baseline(y: Outcomes, ratio: Floats | None = None) -> SmoothBaseline:
    """Fit the baseline, given that each row's hazard is ``ratio`` times the baseline hazard.

    The curve starts at the earliest entry. If events among a few early entrants would then lower
    the whole curve, it starts when the other rows begin to enter, with a warning.
    """
    return fit_spline(y, np.ones(len(y)) if ratio is None else ratio).baseline


def fit_spline(y: Outcomes, ratio: Floats) -> SplineFit:
    """`fit_smooth_baseline`, with the spline behind it."""
    y = spread_ties(y)
    fit, (start, few) = _fit(y, ratio), end_of_thin_start(y)
    kept, early_hazard = y["left"] >= start, smooth_hazard_at(fit.baseline, np.array(start))
    if early_hazard < NOTABLE_HAZARD or not has_event(y[kept]).any():
        return fit
    warnings.warn(
        f"Only {few} row(s) enter before time {start:.6g}, too few to tell the risk until then. "
        "Predictions are for people who are event-free at that time.",
        NotIdentifiedWarning,
        stacklevel=2,
    )
    later = y[kept]
    later["entry"] = np.maximum(later["entry"], start)
    return _fit(later, ratio[kept])._replace(rows=kept)


def spread_ties(y: Outcomes) -> Outcomes:
    """Turn each tied exact time into an interval that starts at the previous exact time.

    Tied times have been rounded, for example to whole years or to a visit. Taken literally, each
    would reward a spike in the hazard. As intervals, they make the smooth curve agree with the
    Kaplan-Meier curve at those times.
    """
    # People also write an exact time as an interval of a day or so.
    exact = np.flatnonzero(y["right"] - y["left"] <= NEARLY_EXACT * (horizon(y) - y["right"].min()))
    times, place = np.unique(y["right"][exact], return_inverse=True)
    counts = np.bincount(place, people_in_rows(y)[exact])
    if not (tied := counts[place] > 1).any():
        return y
    before = np.append(2 * times[0] - times[1] if len(times) > 1 else 0.0, times)[place[tied]]
    spread = y.copy()
    spread["left"][exact[tied]] = before.clip(y["entry"][exact[tied]], y["left"][exact[tied]])
    return spread


def end_of_thin_start(y: Outcomes) -> tuple[float, int]:
    """The time before which only a few rows have entered, and the number of those rows."""
    few = min(FEW_ENTRANTS, len(y) // 25)
    time = np.partition(y["entry"], few)[few]
    return float(time), int((y["entry"] < time).sum())


def _fit(y: Outcomes, ratio: Floats) -> SplineFit:
    """Fit with log time counted from 0 or, if that fits clearly better, from the first events.

    The later origin wins when times are ages or calendar years.
    """
    fit, evidence = _fit_from(0.0, y, ratio)
    if (origin := _start_of_events(y)) > 0:
        later, later_evidence = _fit_from(origin, y, ratio)
        if later_evidence > evidence + LATER_ORIGIN_COST:
            return later
    return fit


def _start_of_events(y: Outcomes) -> float:
    """A time shortly before the first event, by about the spacing of the first three events."""
    events = y[has_event(y)]
    earliest = np.sort(events["left"])[:3]
    origin = max(2 * earliest[0] - earliest[-1], y["entry"].min())
    # If the first events are tied exact times, there is no gap to go back by.
    return float(origin) if origin < events["right"].min() else 0.0


def _fit_from(origin: float, y: Outcomes, ratio: Floats) -> tuple[SplineFit, float]:
    """The fit whose log time counts from ``origin``, and the log of its marginal likelihood."""
    events = y[has_event(y)]
    ends = np.concatenate([events["left"], events["right"]])
    ends = np.sort(ends[ends > origin])
    edges = _cell_edges(origin, ends, max(y["entry"].min(), origin), horizon(y))
    middles = edges[:-1] - origin + np.diff(edges) / 2
    design = _spline(np.log(middles), np.log(ends - origin), float(people_in_rows(events).sum()))
    likelihood = _SplineLikelihood(y, ratio, edges, design)
    theta, precision, evidence = _posterior_mode(likelihood)
    hazard = likelihood.hazards(theta)
    total = np.append(0.0, np.cumsum(hazard * np.diff(edges)))
    last, entry = float(hazard[-1]), float(y["entry"].min())
    fitted = SmoothBaseline(
        time=edges, cumulative_hazard=total, final_hazard=last, first_entry=entry
    )
    return SplineFit(fitted, likelihood, theta, precision), evidence


def _cell_edges(origin: float, ends: Floats, start: float, end: float) -> Floats:
    """The edges of the cells on which the hazard is taken to be constant.

    They combine even spacing in time, in log time and in events, so each cell is narrow in all.
    """
    # An irrational offset keeps edges off round times, where rounding would choose the cell.
    steps = (np.arange(CELLS) + 0.5**0.5) / CELLS
    least = max(start - origin, (ends[0] - origin) / 64)
    even, geometric = start + (end - start) * steps, least * ((end - origin) / least) ** steps
    by_events = ends[(steps * len(ends)).astype(int)]
    edges = np.concatenate([[start, end], even, origin + geometric, by_events])
    return np.unique(edges.clip(start, end))


def _spline(log_times: Floats, log_ends: Floats, events: float) -> Floats:
    """The linear spline's basis: a constant, log time, and a hinge at each knot."""
    spread = log_ends.std() if log_ends[-1] - log_ends[0] > 1e-9 else 1.0
    count = int(np.clip(2 * np.cbrt(events), 6, 24))
    knots = np.quantile(log_ends, (np.arange(count) + 0.5) / count)
    bends = np.maximum(log_times[:, None] - knots, 0) / spread
    return np.column_stack([np.ones(len(log_times)), (log_times - log_ends.mean()) / spread, bends])


class _SplineLikelihood:
    """The log-likelihood of ``theta``, where the cells' hazards are rate * exp(design theta)."""

    def __init__(self, y: Outcomes, ratio: Floats, edges: Floats, design: Floats) -> None:
        self.edges, self.widths, self.design = edges, np.diff(edges), design
        exact, cells = is_exact(y), len(self.widths)
        bracketed, weight = has_event(y) & ~exact, row_weights(y)
        self.weight = weight[bracketed]
        survived = self._spans(y["entry"], y["left"], ratio)
        self.y, self.survived = y, survived
        self.exposure = self._by_cell(survived.T @ weight)
        self.exact = np.bincount(self._cell(y["left"][exact]), weight[exact], cells)
        self.intervals = self._spans(y["left"][bracketed], y["right"][bracketed], ratio[bracketed])
        self.transposed = self.intervals.T
        # The constant hazard that puts each event in the middle of its interval is theta = 0.
        within = self._by_cell(self.transposed @ self.weight).sum()
        self.rate = weight @ has_event(y) / (self.exposure.sum() + within / 2)

    def hazards(self, theta: Floats) -> Floats:
        return self.rate * np.exp((self.design @ theta).clip(-LARGEST_LOG, LARGEST_LOG))

    def value(self, theta: Floats) -> float:
        hazard = self.hazards(theta)
        inside = self._integrals(hazard[:, None]).clip(1e-150)
        events = self.weight @ np.log(-np.expm1(-inside[:, 0])) + self.exact @ np.log(hazard)
        return float(events - self.exposure @ hazard)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The gradient, and minus the Hessian with any negative curvature removed."""
        hazard = self.hazards(theta)
        slopes = self._integrals(hazard[:, None] * self.design)
        # The design's first column is 1, so the first slope is the integral itself.
        odds = 1 / np.expm1(slopes[:, 0].clip(1e-150, 700))
        pull = hazard * (self._by_cell(self.transposed @ (self.weight * odds)) - self.exposure)
        slopes *= np.sqrt(self.weight * odds * (1 + odds))[:, None]
        values, vectors = np.linalg.eigh(slopes.T @ slopes - self.design.T * pull @ self.design)
        return (pull + self.exact) @ self.design, vectors * values.clip(0) @ vectors.T

    def by_row(self, theta: Floats) -> tuple[Floats, Floats]:
        """Each row's part of the gradient, and how that falls as its log hazard ratio rises."""
        y, rates = self.y, self.hazards(theta)[:, None] * self.design
        exact, slopes = is_exact(y), self._integrals(rates)
        bracketed, inside = has_event(y) & ~exact, slopes[:, :1].clip(1e-150, 700)
        odds, cross = 1 / np.expm1(inside), self._integrals(rates, self.survived)
        scores = -cross
        scores[exact] += self.design[self._cell(y["left"][exact])]
        scores[bracketed] += odds * slopes
        cross[bracketed] += odds * ((1 + odds) * inside - 1) * slopes
        return row_weights(y)[:, None] * scores, row_weights(y)[:, None] * cross

    def _cell(self, times: Floats) -> Integers:
        return (np.searchsorted(self.edges, times) - 1).clip(0, len(self.widths) - 1)

    def _spans(self, start: Floats, end: Floats, ratio: Floats) -> csr_array:
        """A sparse matrix that integrates a piecewise-constant function from each start to its end.

        It multiplies the cells' values followed by their running integrals. Four entries in a row
        cover the partial cells at both ends and all the whole cells between, so the cost does not
        depend on how many cells a span crosses.
        """
        start, end = np.maximum(start, self.edges[0]), np.maximum(end, self.edges[0])
        first, last, cells = self._cell(start), self._cell(end), len(self.widths)
        apart, whole = last > first, 1.0 * (last > first + 1)
        opening = np.minimum(self.edges[first + 1], end) - start
        weights = np.column_stack([opening, (end - self.edges[last]) * apart, whole, -whole])
        places = np.column_stack([first, last, cells + last - apart, cells + first])
        rows = np.arange(0, weights.size + 1, 4)
        weights *= ratio[:, None]
        return csr_array((weights.ravel(), places.ravel(), rows), (len(start), 2 * cells))

    def _integrals(self, values: Floats, spans: csr_array | None = None) -> Floats:
        running = np.cumsum(values * self.widths[:, None], axis=0)
        return (self.intervals if spans is None else spans) @ np.vstack([values, running])

    def _by_cell(self, totals: Floats) -> Floats:
        """Turn sums of `_spans` into the weighted time that the spans spend in each cell."""
        parts, running = totals.reshape(2, -1)
        return (parts + self.widths * np.cumsum(running[::-1])[::-1]).clip(0)


def _posterior_mode(likelihood: _SplineLikelihood) -> tuple[Floats, Floats, float]:
    """The mode by Newton's method, the prior's precision, and the log marginal likelihood.

    The prior SD of the changes of slope is re-estimated at each step near the mode.
    """
    theta = np.zeros(likelihood.design.shape[1])
    precisions = np.repeat(BEND_SDS[:, None] ** -2, len(theta), axis=1)
    precisions[:, :2] = LEVEL_SD**-2, SLOPE_SD**-2
    precision, value, gain = precisions[0], likelihood.value(theta), np.inf
    for count in range(MOST_STEPS):
        gradient, information = likelihood.derivatives(theta)
        # Far from the mode, the normal approximation gives a poor estimate of the SD. In the second
        # half of the steps the SD is held fixed, so that the iteration converges.
        if learning := gain < 10 and count < MOST_STEPS // 2:
            precision = likely_precision(precisions, information, information @ theta + gradient)
        gradient -= precision * theta
        step = np.linalg.solve(information + np.diag(precision), gradient)
        gain, objective = float(gradient @ step) / 2, value - precision @ theta**2 / 2
        for length in 0.5 ** np.arange(40):
            moved = theta + length * step
            if (reached := likelihood.value(moved)) - precision @ moved**2 / 2 >= objective:
                theta, value = moved, reached
                break
        if gain < NEGLIGIBLE_GAIN and (learning or count >= MOST_STEPS // 2):
            break
    spread = np.log(precision).sum() - np.linalg.slogdet(information + np.diag(precision))[1]
    return theta, precision, float(value - precision @ theta**2 / 2 + spread / 2)


def likely_precision(precisions: Floats, information: Floats, pull: Floats) -> Floats:
    """The geometric mean of ``precisions``, weighted by Laplace's marginal likelihood of each."""
    curvatures = information + precisions[:, None] * np.eye(len(pull))
    logs = np.log(precisions)
    fit = np.linalg.solve(curvatures, pull) @ pull
    evidence = (fit + logs.sum(axis=1) - np.linalg.slogdet(curvatures)[1]) / 2
    weights = np.exp(evidence - evidence.max())
    return np.exp(weights @ logs / weights.sum())
