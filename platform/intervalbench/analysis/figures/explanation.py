"""Plots of why a person has their risk, and of how risk changes with each predictor."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from intervalbench.charts import GREY, PALETTE, AnyMark, Band, Bars, Chart, Line, Panel

MOST_PEOPLE = 4
MOST_CURVES = 6
RISK, LIMITS, TYPICAL = "Risk", "95% limits", "The typical person"


def shares_chart(people: pd.DataFrame, largest: Iterable[pd.Series], period: str) -> Chart:
    """A panel for each of the first people, with bars for their ``largest`` shares, by label."""
    shown = list(zip(people.head(MOST_PEOPLE).itertuples(), largest, strict=False))
    reach = 1.08 * max(np.abs(shares.fillna(0)).max() for _, shares in shown) or 1.0
    panels = []
    for person, shares in shown:
        labels = list(shares.index)
        marks = [
            Bars(labels, shares.clip(lower=0).to_numpy(), colour=PALETTE[1]),
            Bars(labels, shares.clip(upper=0).to_numpy(), colour=PALETTE[0]),
        ]
        limits = f" ({_percent(person.lower)} to {_percent(person.upper)})"
        risk = _percent(person.risk) + limits * bool(np.isfinite(person.lower))
        typical = _percent(person.typical_risk)
        title = f"{person.person}\nRisk {period}:\n{risk}\nTypical person: {typical}"
        panels.append(Panel(marks, "Share of the log hazard ratio", "", title, (-reach, reach)))
    return Chart(panels, main=0)


def effects_chart(
    effects: pd.DataFrame, categories: Collection[str], typical_risk: float, period: str
) -> Chart:
    """A panel for each of the first predictors, all on one scale of risk."""
    shown = effects[effects["predictor"].isin(effects["predictor"].unique()[:MOST_CURVES])]
    top = min(100.0, 105 * shown[["risk", "upper"]].max(axis=None)) or 100.0
    panels, title = [], f"Risk {period} (%)"
    for name, rows in shown.groupby("predictor", sort=False):
        risk, low, high = 100 * rows[["risk", "lower", "upper"]].to_numpy().T
        if name in categories:
            labels = [each if isinstance(each, str) else f"{each:g}" for each in rows["value"]]
            bars = Bars(labels, risk, low, high, colour=PALETTE[5])
            panels.append(Panel([bars], title, name, x_range=(0, top)))
            continue
        x = rows["value"].to_numpy(dtype=float)
        marks: list[AnyMark] = [Line(x, risk, name=RISK)]
        if np.isfinite(low).any():
            marks.append(Band(x, low, high, name=LIMITS))
        marks.append(Line(x[[0, -1]], [100 * typical_risk] * 2, "dotted", name=TYPICAL))
        panels.append(Panel(marks, name, title, y_range=(0, top)))
    return Chart(panels, {RISK: PALETTE[0], LIMITS: PALETTE[0], TYPICAL: GREY}, main=0)


def _percent(chance: float) -> str:
    if not np.isfinite(chance):
        return "unknown"
    return f"{chance:.0%}" if 0.095 <= chance < 0.995 else f"{chance:.1%}"
