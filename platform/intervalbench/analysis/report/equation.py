"""A linear model as an equation and a table of its baseline, from which a reader can predict."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intervalbench.analysis.calibration import round_times
from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.linear import predicting_coefficients, regressions
from intervalbench.analysis.report.parts import Part, TablePart, TextPart
from intervalbench.analysis.report.wording import decimals_for
from intervalbench.arrays import Floats
from intervalbench.data.encoding import encoded_places
from intervalbench.data.small_groups import FEWEST_PEOPLE
from intervalbench.data.splines import spline_columns
from intervalbench.models.weibull import WeibullAFT
from intervalbench.text import one_line

BASELINE_TIMES, STEPS_WITH_DEATH = 20, 50
DIGITS, CUBE_DIGITS = 6, 9
"""A spline's cubes nearly cancel, so their coefficients need more significant digits."""
SUFFIXES = {"onset": "", "death_healthy": "d"}
"""The hazard of death after onset has no bearing on the risk of onset."""

RISK = "risk(t) = 1 - exp(-H(t) * exp(LP))"
RISK_FROM = "risk(s, t) = 1 - exp(-(H(t) - H(s)) * exp(LP))"
RISK_WITH_DEATH = """\
For each step from a time u in the table of baselines to the next, v:
  a = (H(v) - H(u)) * exp(LP)
  d = (Hd(v) - Hd(u)) * exp(LPd)
Start at time s with risk = 0 and healthy = 1. At each step up to time t:
  risk = risk + healthy * (1 - exp(-a - d)) * a / (a + d)
  healthy = healthy * exp(-a - d)"""


class Term(NamedTuple):
    """One line of a linear predictor."""

    coef: float
    text: str
    at_reference: float = 0.0
    """The value of ``text`` for the person whose curve gives the baseline."""


def equation(analysis: Analysis) -> Iterator[Part]:
    """The section with the model's equation. It is empty unless the model is linear."""
    model, fits = analysis.model, regressions(analysis.model)
    if not (fits := {name: fit for name, fit in fits.items() if name in SUFFIXES}):
        return
    reference, strata = _reference_person(analysis), model.encoding_.get("strata")
    terms = {name: list(_terms(analysis, fit, reference)) for name, fit in fits.items()}
    levels = model.encoding_["levels"].get(strata, [None])
    levels = [level for level in levels if level not in analysis.rare_levels.get(strata, ())]
    people = pd.DataFrame([reference | ({strata: level} if strata else {}) for level in levels])

    is_delayed, with_death = bool(analysis.cohort.y["entry"].any()), "death_healthy" in fits
    most = STEPS_WITH_DEATH if with_death else BASELINE_TIMES
    grid = round_times(model.first_entry_, model.horizon_, most)
    # One step more reaches back to before anyone had entered.
    times = np.union1d([max(round(2 * grid[0] - grid[1], 12), 0), *grid], analysis.times)
    baselines = {}
    for name, own in terms.items() if levels else ():
        if analysis.with_death:
            hazards = model.predict_transition_hazards(people, times)[list(SUFFIXES).index(name)]
        else:
            hazards = model.predict_cumulative_hazard(people, times)
        hazards = hazards / np.exp(sum(term.coef * term.at_reference for term in own))
        for level, values in zip(levels, hazards, strict=True):
            baselines[f"H{SUFFIXES[name]}" + f", {strata} = {level}" * bool(strata)] = values

    lines = [_linear_predictor(f"LP{SUFFIXES[name]}", own) for name, own in terms.items()]
    lines.append(RISK_WITH_DEATH if with_death else RISK_FROM if is_delayed else RISK)
    if isinstance(model, WeibullAFT):
        scale = times[-1] / baselines["H"][-1] ** (1 / model.shape_)
        lines[-1] += f"\nH(t) = (t / {scale:.{CUBE_DIGITS}g})^{model.shape_:.{CUBE_DIGITS}g}"
    if fills := list(_fills(analysis)):
        lines.append("\n  ".join(["In place of a missing value:", *fills]))
    yield _introduction(analysis, is_delayed or with_death, "[" in "".join(lines))
    yield TextPart("equation", "\n\n".join(lines), is_formula=True)

    values = pd.DataFrame({"time": times} | baselines)
    shown = values.map(f"{{:.{DIGITS}g}}".format).rename(columns=one_line)
    caption = "The cumulative baseline hazard H, where LP is 0."
    caption += " Hd is that of death without onset, where LPd is 0." * with_death
    caption += " Between two times, interpolate linearly for an approximate value."
    shown = shown.rename(columns={"time": analysis.wording.time_title})
    yield TablePart("baseline", caption, shown, values, labels=0)


def _introduction(analysis: Analysis, has_start: bool, has_levels: bool) -> str:
    text = f"This gives a person's {analysis.risk} by time t"
    text += ", if they are event-free at time s." if has_start else "."
    text += " The sum over steps is close to the model's own integral." * analysis.with_death
    text += " A condition in square brackets is 1 if it holds, and 0 if not." * has_levels
    if getattr(analysis.model, "pooled_", None):
        text += (
            " The coefficients are those of the fit that predicts, which fills in missing values "
            "singly, so they differ a little from the logs of the pooled hazard ratios."
        )
    if any(analysis.rare_levels.values()):
        text += f" It leaves out the levels that fewer than {FEWEST_PEOPLE} people have."
    return text


def _reference_person(analysis: Analysis) -> dict[str, Any]:
    """Each category's first level, and a round number near each other predictor's median."""
    encoding, person = analysis.model.encoding_, {}
    for name, median in zip(encoding["columns"], encoding["fill"], strict=True):
        if name in encoding["levels"]:
            person[name] = next(iter(encoding["levels"][name]), None)
        else:
            spread = analysis.cohort.X[name].std()
            decimals = -int(np.floor(np.log10(spread))) if spread > 0 else 0
            person[name] = round(float(median), decimals)
    return person


def _terms(analysis: Analysis, fit: Any, reference: dict[str, Any]) -> Iterator[Term]:
    encoding, coef = fit.encoding_, predicting_coefficients(fit)
    for name, place in encoded_places(encoding).items():
        spelt, own = _spelt(name), coef[place]
        if name in encoding["levels"]:
            for level, value in zip(encoding["levels"][name][1:], own, strict=True):
                if value and level not in analysis.rare_levels[name]:
                    yield Term(_rounded(value), f"[{spelt} = {_spelt(level)}]")
            continue
        if own[0]:
            centred = f"({_minus(spelt, reference[name])})" if reference[name] else spelt
            yield Term(_rounded(own[0]), centred)
        if own[1:].any():
            knots = encoding["knots"][name]
            for knot, value in zip(knots, _cube_coefficients(knots, own[1:]), strict=True):
                cube = max(reference[name] - knot, 0) ** 3
                yield Term(_rounded(value, CUBE_DIGITS), f"max({_minus(spelt, knot)}, 0)^3", cube)


def _cube_coefficients(knots: Floats, coef: Floats) -> Floats:
    """The multiples of max(x - knot, 0) cubed that add up to the curved columns times ``coef``."""
    points = np.append(knots[1:], 2 * knots[-1] - knots[0])
    cubes = np.maximum(points[:, None] - knots, 0) ** 3
    return np.asarray(np.linalg.solve(cubes, spline_columns(points, knots)[:, 1:] @ coef))


def _linear_predictor(name: str, terms: list[Term]) -> str:
    lines = [
        f"{'-' if coef < 0 else '+'} {abs(coef):.{CUBE_DIGITS}g} * {t}" for coef, t, _ in terms
    ]
    return f"{name} = " + ("\n" + " " * (len(name) + 1)).join(lines or ["0"]).removeprefix("+ ")


def _fills(analysis: Analysis) -> Iterator[str]:
    """What predictions use for each predictor that had missing values in training."""
    encoding, X = analysis.model.encoding_, analysis.cohort.X
    for name, fill in zip(encoding["columns"], encoding["fill"], strict=True):
        if name not in encoding["imputed"] or analysis.are_few(X[name].notna()):
            continue
        if name not in encoding["levels"]:
            yield f"{_spelt(name)} = {round(fill, decimals_for(X[name].std(), DIGITS)):.15g}"
        elif (level := encoding["levels"][name][int(fill)]) not in analysis.rare_levels[name]:
            yield f"{_spelt(name)} = {_spelt(level)}"


def _spelt(name: str) -> str:
    """The name, in quotes if it could be taken for arithmetic."""
    return name if name.isidentifier() else '"' + one_line(name).replace('"', '""') + '"'


def _minus(name: str, value: float) -> str:
    return f"{name} {'+' if value < 0 else '-'} {abs(value):.15g}"


def _rounded(value: float, digits: int = DIGITS) -> float:
    return float(f"{value:.{digits}g}")
