"""The papers' figures. A store keeps no weights, so ICODEN is refitted with its search's choice."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from paper_tables import SIZE_METRICS, by_size

from intervalbench.analysis.figures.selection import size_chart
from intervalbench.analysis.figures.subgroups import subgroups_chart
from intervalbench.analysis.subgroups import find_subgroups
from intervalbench.charts import Chart, Line, Panel
from intervalbench.data.cohort import Cohort
from intervalbench.models.training import fit_to
from intervalbench.study.plan import make_plan
from intervalbench.study.scoring import prepared_split
from intervalbench.study.study_file import read_study

STUDIES = Path(__file__).parents[1]
# Age 80 is 25 years from the origin. The paper has two groups in ADNI, and three in AREDS.
SUBGROUPS = {"icoden-figure3": (25.0, 2), "icoden-figure4": (10.0, 3)}


def tuned_icodens(study: str, scores: pd.DataFrame) -> Iterator[tuple[Any, Cohort]]:
    """For each split of the study, the fitted model and the rows that it hasn't seen."""
    plan = make_plan(read_study(STUDIES / f"{study}.yaml"))
    chosen = scores.set_index(["dataset", "model", "split"])["chosen"]
    for job in (job for job in plan.jobs if job.configured.spec.name == "icoden"):
        train, test = prepared_split(job, plan.datasets[job.dataset])
        params = json.loads(chosen[job.dataset, "icoden", job.split])
        yield fit_to(job.configured.make(job.seed, "cpu", params), train), test


def figure_2(scores: pd.DataFrame) -> dict[str, Chart]:
    ((model, test),) = tuned_icodens("icoden-figure2", scores)
    pair, times = test.take(np.unique(test.X["x1"], return_index=True)[1]), np.linspace(0, 1.6, 81)
    curves = {"solid": model.predict_survival(pair.X, times), "dashed": pair.true_survival(times)}

    def panel(title: str, scale: Callable[[Any], Any]) -> Panel:
        lines = [
            Line(times, scale(survival[x]), dash, name=f"x = {x}")
            for dash, survival in curves.items()
            for x in (0, 1)
        ]
        return Panel(lines, "Time", title, "ICODEN (solid) and the truth (dashed)")

    panels = [panel("Cumulative hazard", lambda S: -np.log(S)), panel("Survival", lambda S: S)]
    return {"icoden-figure2": Chart(panels)}


def figures_3_and_4(scores: pd.DataFrame) -> dict[str, Chart]:
    fitted = zip(SUBGROUPS.items(), tuned_icodens("icoden-figures3-4", scores), strict=True)
    return {name: subgroups_chart(find_subgroups(*fit, *how)) for (name, how), fit in fitted}


def mci_figures(scores: pd.DataFrame) -> dict[str, Chart]:
    means = by_size(scores)
    return {"mci-figures1-3": size_chart(means, means["ibs"]["cox-i"].idxmin(), SIZE_METRICS)}


FIGURES = {
    "icoden-figure2": figure_2,
    "icoden-figures3-4": figures_3_and_4,
    "mci-figures1-3": mci_figures,
}
