"""The risk of a typical person as one predictor at a time runs over its training range."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intervalbench.analysis.explanation.shares import as_people, log_hazard
from intervalbench.arrays import Floats
from intervalbench.models.base import IntervalModel
from intervalbench.models.limits.forecasts import forecast, forecast_limits, why_no_limits

POINTS, SCREENING_POINTS = 41, 5
MOST_CURVES = 30
PREDICTORS_A_BLOCK = 200
COLUMNS = ["predictor", "value", "hazard_ratio", "risk", "lower", "upper"]


def risks(model: IntervalModel, X: pd.DataFrame, start: Floats, time: float) -> pd.DataFrame:
    """The rows' ``risk`` by this time, with its limits ``lower`` and ``upper``, or NaN."""
    times = np.array([time])
    estimate = forecast(model, X, times, start, median=False)
    limits = np.full((2, len(X)), np.nan)
    if not why_no_limits(model):
        limits = forecast_limits(model, X, times, start, estimate).risk[..., 0]
    return pd.DataFrame({"risk": estimate.risk[:, 0], "lower": limits[0], "upper": limits[1]})


def effect_curves(
    model: IntervalModel, names: Sequence[str] | None, start: float, time: float
) -> pd.DataFrame:
    """The curves of the named predictors or else of the strongest, from the strongest down."""
    encoding, columns = model.encoding_, model.encoding_["columns"]
    if names is None:
        chosen = _by_strength(model, start, time)[:MOST_CURVES]
    else:
        chosen = [columns.index(name) for name in names]
    grids = {j: grid for j in chosen if len(grid := _values_of(model, j, POINTS))}
    if not grids:
        return pd.DataFrame(columns=COLUMNS)
    values = _varied(encoding["fill"], grids)
    logs = log_hazard(model, np.vstack([encoding["fill"], values]), start, time)
    shown = [encoding["levels"].get(columns[j], grid.tolist()) for j, grid in grids.items()]
    table = {
        "predictor": [columns[j] for j, grid in grids.items() for _ in grid],
        "value": [value for each in shown for value in each],
        "hazard_ratio": np.exp(logs[1:] - logs[0]),
    }
    people = as_people(values, encoding)
    return pd.DataFrame(table).join(risks(model, people, np.full(len(people), start), time))


def _by_strength(model: IntervalModel, start: float, time: float) -> list[int]:
    """The predictors' places, by how far the log hazard moves over the range of each."""
    typical, spread = model.encoding_["fill"], dict[int, float]()
    grids = [(j, _values_of(model, j, SCREENING_POINTS)) for j in range(len(typical))]
    grids = [(j, grid) for j, grid in grids if len(grid)]
    for first in range(0, len(grids), PREDICTORS_A_BLOCK):
        block = dict(grids[first : first + PREDICTORS_A_BLOCK])
        logs = log_hazard(model, _varied(typical, block), start, time)
        ends = np.cumsum([len(grid) for grid in block.values()])
        spread |= dict(zip(block, map(np.ptp, np.split(logs, ends[:-1])), strict=True))
    return sorted(spread, key=lambda j: -spread[j])


def _values_of(model: IntervalModel, j: int, points: int) -> Floats:
    """The values that a predictor's curve has. There are none if it can't vary."""
    encoding = model.encoding_
    if (levels := encoding["levels"].get(encoding["columns"][j])) is not None:
        return np.arange(float(len(levels) if len(levels) > 1 else 0))
    if encoding["columns"][j] in encoding.get("indicators", ()):
        return np.arange(2.0)
    low, high = encoding["ranges"][:, j] if "ranges" in encoding else (0, 0)
    return np.linspace(low, high, points if low < high else 0)


def _varied(typical: Floats, grids: dict[int, Floats]) -> Floats:
    """A row for each value of each grid, which is typical in all else."""
    columns = np.repeat(list(grids), [len(grid) for grid in grids.values()])
    values = np.tile(typical, (len(columns), 1))
    values[np.arange(len(columns)), columns] = np.concatenate(list(grids.values()))
    return values
