"""The report's hazard ratios and tests or, if a model has none, its predictors' importance."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.figures.checks import importance_chart, shortened
from intervalbench.analysis.figures.effects import time_trend_chart
from intervalbench.analysis.figures.report import forest_chart
from intervalbench.analysis.inference import MOST_TESTED_COLUMNS, Inference, inference_for
from intervalbench.analysis.plus_effects import MOST_SHOWN, PlusEffects
from intervalbench.analysis.report.analysis import Analysis
from intervalbench.analysis.report.linear import predicting_coefficients, regressions
from intervalbench.analysis.report.parts import Caution, FigurePart, Part, TablePart
from intervalbench.analysis.report.wording import listed, p_text, ratio_text
from intervalbench.charts import Chart
from intervalbench.data.encoding import encoded_names, encoded_places
from intervalbench.data.small_groups import FEWEST_PEOPLE
from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.text import one_line

MOST_ROWS = 40
"""For each transition, on the page and in the forest plot."""
MOST_PANELS = 6
LEVEL = 0.05
NUMBERS = ["hazard_ratio", "lower", "upper", "p_value"]


def effects(analysis: Analysis) -> Iterator[Part]:
    """The section on what each predictor does."""
    if not (fits := regressions(analysis.model)):
        yield from _without_ratios(analysis)
        return
    ratios = _by_transition({name: _ratios(analysis, fit) for name, fit in fits.items()})
    if ratios.empty:
        yield "The model kept no predictor, so it has no hazard ratios."
        return
    yield from _ratio_parts(analysis, ratios)
    if analysis.has_errors and (idle := list(_idle_predictors(fits["onset"]))):
        names = listed(map(analysis.wording.label, idle))
        yield f"These have no hazard ratio, as they are constant or follow from others: {names}."
    inferences = {name: Inference(fit, None) for name, fit in fits.items()}
    tests = {name: each.tables().get("joint_tests") for name, each in inferences.items()}
    if len(joint := _by_transition(tests).dropna()):
        caption = (
            "Wald tests of each category and spline as a whole (overall), and of each spline "
            "against a straight line (nonlinear)."
        )
        yield _test_table(analysis, "joint_tests", caption, joint)
    yield from _splines(analysis, inferences)
    yield from _proportionality(analysis)


def transition_title(analysis: Analysis, transition: str) -> str:
    """What one of the three hazards is called."""
    outcome = analysis.wording.outcome
    return {
        "onset": outcome[:1].upper() + outcome[1:],
        "death_healthy": f"Death without {outcome}",
        "death_ill": f"Death after {outcome}",
    }[transition]


def _without_ratios(analysis: Analysis) -> Iterator[Part]:
    name, importance = analysis.configured.spec.name, analysis.check.importance
    why = "its log hazard is not linear in the table's columns"
    if not analysis.model.encoding_["columns"]:
        why = "it uses no predictors"
    elif analysis.configured.is_outside:
        why = "it is a Pipeline or the analyst's own model, whose inner form isn't known"
    yield f"This model ({name}) has no hazard ratios and no equation to print, because {why}."
    if isinstance(analysis.model, ICODENPlus):
        yield from _plus_tables(analysis, analysis.model)
    if importance is not None:
        caption = (
            "The rise in the held-out negative log-likelihood (nll) when each predictor is "
            "shuffled, with 95% intervals. Correlated predictors share their importance."
        )
        named = importance.assign(predictor=importance["predictor"].map(analysis.wording.label))
        yield FigurePart("importance", caption, importance_chart(named), importance)


def _plus_tables(analysis: Analysis, model: ICODENPlus) -> Iterator[Part]:
    """icoden-plus's terms and effects, without those that would name a rare level."""
    rare, found = analysis.rare_columns, PlusEffects(model)
    terms = model.summary()
    terms = terms.loc[[not any(name in term for name in rare) for term in terms["term"]]]
    caption = (
        "The terms that the model added to the predictors' linear effects, with the SD of each "
        "one's effect and its approximate probability of having one. The level sets the log "
        "cumulative hazard, a shape changes its slope in time, and the ceiling its plateau."
    )
    if len(terms):
        yield TablePart("terms", caption, _as_text(terms), terms, labels=2)
    for table in found.tables().values():
        if len(table := table[~table["predictor"].isin(rare)]):
            largest = table.head(MOST_SHOWN)
            labels = [_effect_label(analysis, each) for each in largest["predictor"]]
            shown = _as_text(largest).assign(Predictor=labels)
            yield TablePart("effects", found.caption(), shown, table)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.map(lambda cell: one_line(cell) if isinstance(cell, str) else f"{cell:.3g}")
    return cells.rename(
        columns=lambda name: name.replace("_", " ").capitalize().replace("Sd", "SD")
    )


def _by_transition(tables: dict[str, Any]) -> pd.DataFrame:
    found = [each.assign(transition=name) for name, each in tables.items() if each is not None]
    joined = pd.concat(found, ignore_index=True) if found else pd.DataFrame(columns=["transition"])
    return joined[["transition", *joined.columns.drop("transition")]]


def _idle_predictors(fit: Any) -> Iterator[str]:
    for name, place in encoded_places(fit.encoding_).items():
        if name != fit.encoding_.get("strata") and not fit.coef_[place].any():
            yield name


def _ratios(analysis: Analysis, fit: Any) -> pd.DataFrame:
    """A row for each unit, level or knot. A predictor whose coefficients are all 0 has none."""
    encoding, rows = fit.encoding_, []
    names, coef = encoded_names(encoding), predicting_coefficients(fit)
    summary = fit.summary()[NUMBERS]
    numbers = dict(zip(summary.index, summary.to_numpy(), strict=True))
    for name, place in encoded_places(encoding).items():
        if not coef[place].any():
            continue
        if name in encoding.get("knots", {}):
            for value, reference, *ratio in fit.spline_ratios(name).itertuples():
                if not np.isclose(value, reference):
                    rows.append((name, f"{value:g} vs {reference:.4g}", *ratio, np.nan))
        elif name in encoding["levels"]:
            (first, *others), rare = encoding["levels"][name], analysis.rare_levels[name]
            against = "a rare level" if first in rare else first
            for level, column, own in zip(others, names[place], coef[place], strict=True):
                if own and level not in rare:
                    rows.append((name, one_line(f"{level} vs {against}"), *numbers[column]))
        else:
            is_binary = analysis.cohort.X[name].dropna().isin([0, 1]).all()
            rows.append((name, "1 vs 0" if is_binary else "per unit", *numbers[name]))
    return pd.DataFrame(rows, columns=["predictor", "comparison", *NUMBERS])


def _ratio_parts(analysis: Analysis, ratios: pd.DataFrame) -> Iterator[Part]:
    has_limits = ratios["lower"].notna().any()
    strength = -ratios["p_value"].fillna(0) if has_limits else np.log(ratios["hazard_ratio"]).abs()
    rank = strength.groupby(ratios["transition"]).rank(method="first", ascending=False)
    blocks, is_single = [], not analysis.with_death
    for transition, rows in ratios[rank <= MOST_ROWS].groupby("transition", sort=False):
        heading = pd.DataFrame({"predictor": [transition_title(analysis, transition)]})
        labels = rows["predictor"].map(analysis.wording.label)
        blocks += [rows.assign(predictor=labels)] if is_single else [heading]
        blocks += [] if is_single else [rows.assign(predictor="  " + labels)]
    rows = pd.concat(blocks, ignore_index=True).fillna({"comparison": ""})
    cells = [ratio_text(*each) if each[0] >= 0 else "" for each in rows[NUMBERS[:3]].to_numpy()]
    title = "Hazard ratio" + " (95% CI)" * bool(has_limits)
    shown = pd.DataFrame({"Predictor": rows["predictor"], "Comparison": rows["comparison"]})
    shown[title] = cells

    caption = "Hazard ratios, each adjusted for the other predictors."
    if has_limits:
        shown["P"] = rows["p_value"].map(p_text)
    else:
        caption += " The fit is penalised, so they are shrunk towards 1 and have no intervals."
    if getattr(analysis.model, "pooled_", None):
        caption += f" They pool {analysis.model.pooled_['imputations']} imputations."
    if (rank > MOST_ROWS).any():
        which = "with the lowest P values" if has_limits else "that are furthest from 1"
        caption += f" These are the {MOST_ROWS} {which}; the table's CSV file has them all."
    if any(analysis.rare_levels.values()):
        caption += f" Levels that fewer than {FEWEST_PEOPLE} people have are not shown."
    values = ratios.drop(columns="transition") if is_single else ratios
    yield TablePart("hazard_ratios", caption, shown, values, labels=2)
    pairs = zip(rows["predictor"].str.strip(), rows["comparison"], strict=True)
    names = [", ".join(filter(None, pair)) for pair in pairs]
    chart = forest_chart(rows, names, cells, f"{title}, on a log scale")
    yield FigurePart("forest", caption, chart)


def _test_table(analysis: Analysis, name: str, caption: str, tests: pd.DataFrame) -> TablePart:
    if not analysis.with_death:
        tests = tests.drop(columns="transition", errors="ignore")
    formats: dict[str, tuple[str, Any]] = {
        "transition": ("Hazard", lambda each: transition_title(analysis, each)),
        "predictor": ("Predictor", analysis.wording.label),
        "test": ("Test", str),
        "chi2": ("Chi-squared", "{:.1f}".format),
        "df": ("df", "{:.0f}".format),
        "p_value": ("P", p_text),
    }
    shown = pd.DataFrame({formats[k][0]: tests[k].map(formats[k][1]) for k in tests})
    return TablePart(name, caption, shown, tests, labels=shown.shape[1] - 3)


def _splines(analysis: Analysis, inferences: dict[str, Inference]) -> Iterator[Part]:
    panels = [
        replace(
            panel,
            x_title=shortened(analysis.wording.label(panel.x_title)),
            title=transition_title(analysis, transition) * analysis.with_death,
        )
        for transition, each in inferences.items()
        for chart in each.charts().values()
        for panel in chart.panels
    ]
    if panels:
        bands = ", with pointwise 95% bands" * (analysis.has_errors)
        caption = f"Hazard ratios along each spline, between its outer knots{bands}."
        yield FigurePart("splines", caption, Chart(panels))


def _proportionality(analysis: Analysis) -> Iterator[Part]:
    if not (found := inference_for(analysis.model, analysis.training).proportionality):
        yield (
            "The model assumes proportional hazards, which was not tested. The test is made for "
            f"an unpenalised Cox-I with up to {MOST_TESTED_COLUMNS} coefficients."
        )
        return
    caption = (
        "Score tests of proportional hazards. A small P value means a ratio changes with time."
    )
    yield _test_table(analysis, "proportional_hazards", caption, found.tests)
    if found.tests["p_value"].iloc[-1] < LEVEL:
        yield Caution(
            "The overall test rejects proportional hazards. Read a ratio that changes as an "
            "average over follow-up, and look at calibration at each time."
        )
    curves = found.curves.dropna()
    curves = curves[~curves["effect"].isin(analysis.rare_columns)]
    lowest = curves.sort_values("p_value", kind="stable")["effect"].unique()[:MOST_PANELS]
    if len(curves := curves[curves["effect"].isin(lowest)]):
        names = curves["effect"].map(lambda name: _effect_label(analysis, name))
        chart = time_trend_chart(
            curves.assign(effect=names), found.at_risk, analysis.wording.time_title
        )
        caption = "Hazard ratios over the middle 90% of the events, if they are allowed to change."
        caption += " Numbers at risk are of rows." * analysis.is_clustered
        if found.curves["effect"].nunique() > MOST_PANELS:
            caption += " These are the effects with the lowest P values."
        yield FigurePart("hazard_ratios_over_time", caption, chart)


def _effect_label(analysis: Analysis, effect: str) -> str:
    """The effect's name, which starts with its predictor's, in the user's words."""
    own = max((k for k in analysis.model.encoding_["columns"] if effect.startswith(k)), key=len)
    return analysis.wording.label(own) + one_line(effect.removeprefix(own))
