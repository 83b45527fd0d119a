"""The tables and figures with which a reviewer would judge a fitted regression model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from intervalbench.analysis.figures.effects import spline_chart
from intervalbench.analysis.proportional_hazards import (
    ProportionalHazardsCheck,
    check_proportional_hazards,
)
from intervalbench.charts import Chart
from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.models.cox import IntervalCox
from intervalbench.models.regression import Regression
from intervalbench.results import Result

MOST_TESTED_COLUMNS = 50
"""A wider model is tested for proportional hazards only on request."""
CURVE_POINTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Inference(Result):
    """What follows a model's summary. It is empty for a model that has no standard errors."""

    model: Regression | None
    proportionality: ProportionalHazardsCheck | None

    def tables(self) -> dict[str, pd.DataFrame]:
        return self._own_tables() | (self.proportionality.tables() if self.proportionality else {})

    def charts(self) -> dict[str, Chart]:
        ratios = {}
        for name, table in self._spline_ratios(CURVE_POINTS).items():
            if "transition" in table.index.names:
                for transition in table.index.unique("transition"):
                    ratios[f"{name} ({transition})"] = table.loc[transition]
            else:
                ratios[name] = table
        charts = {"splines": spline_chart(ratios)} if ratios else {}
        return charts | (self.proportionality.charts() if self.proportionality else {})

    def sections(self) -> Iterator[str | pd.DataFrame]:
        if self.model and (pooled := self.model.pooled_estimates()) and pooled["imputations"]:
            yield f"Estimates and tests pool {pooled['imputations']} imputations, by Rubin's rules."
        titles = {
            "joint_tests": "Wald tests of the predictors that have several columns:",
            "splines": "A spline's columns have no meaning apart. Its hazard ratios at the knots:",
        }
        for name, table in self._own_tables().items():
            yield from (titles[name], table)
        yield from self.proportionality.sections() if self.proportionality else ()

    def _own_tables(self) -> dict[str, pd.DataFrame]:
        if self.model is None:
            return {}
        tests = self.model.joint_tests()
        joint = tests[tests["df"].groupby("predictor").transform("max") > 1].reset_index()
        tables = {"joint_tests": joint} if len(joint) else {}
        if ratios := self._spline_ratios():
            tables["splines"] = pd.concat(ratios, names=["predictor"]).reset_index()
        return tables

    def _spline_ratios(self, points: int | None = None) -> dict[str, pd.DataFrame]:
        """At the knots, or at this many points between the outer ones."""
        if self.model is None:
            return {}
        return {
            name: self.model.spline_ratios(
                name, np.linspace(knots[0], knots[-1], points) if points else None
            )
            for name, knots in self.model.encoding_.get("knots", {}).items()
        }


def inference_for(model: Any, cohort: Cohort, time_unit: str | None = None) -> Inference:
    """The tests that apply to a model that was fitted to this cohort."""
    if not isinstance(model, Regression) or getattr(model, "covariance_", None) is None:
        return Inference(None, None)
    if isinstance(model, IntervalCox) and len(model.summary()) <= MOST_TESTED_COLUMNS:
        with suppress(InputError):
            checked = check_proportional_hazards(
                model, cohort.X, cohort.y, cohort.groups, time_unit=time_unit
            )
            return Inference(model, checked)
    return Inference(model, None)
