"""Drawing people and visits so that a stand-in's margins match a published table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from intervalbench.arrays import Floats
from intervalbench.data.outcomes import bracket
from intervalbench.data.tables import read_table
from intervalbench.data.tables.writing import write_table
from intervalbench.data.visits import Recipe, prepare
from intervalbench.data.visits.recipe import parse_recipe, preset_text

MOST_VISITS = 25


def shuffled_counts(counts: Mapping[Any, int], rng: np.random.Generator) -> NDArray[Any]:
    """An array that holds each key of ``counts`` that many times, in random order."""
    return rng.permutation(np.repeat(list(counts), list(counts.values())))


def clipped_normal(
    mean: float, sd: float, low: float, high: float, n: int, rng: np.random.Generator
) -> Floats:
    """Normal draws within [low, high], rescaled until the clipped values have this mean and SD."""
    values = rng.standard_normal(n)
    for _ in range(20):
        values = (mean + sd * (values - values.mean()) / values.std()).clip(low, high)
    return values


def onset_times(risk: Floats, shape: Floats | float, rng: np.random.Generator) -> Floats:
    """Weibull times with this log hazard ratio, on a scale for the caller to set."""
    return (rng.exponential(size=len(risk)) * np.exp(-risk)) ** (1 / shape)


def yearly_visits(people: int, rng: np.random.Generator) -> Floats:
    """Visits about a year apart, as years since the first one, rounded to whole days."""
    gaps = rng.uniform(0.8, 1.3, (people, MOST_VISITS)) * (np.arange(MOST_VISITS) > 0)
    return np.round(gaps.cumsum(axis=1) * 365.25) / 365.25


def observe(
    onset: Floats, visits: Floats, stay: Floats, events: int
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each person's left and right ends, and a mask of the visits that they attend.

    Everyone attends two visits, and then stays for a time in proportion to ``stay``. The factor is
    chosen so that exactly ``events`` onsets after time 0 are seen.
    """
    _, found = bracket(onset, visits)
    needed = np.where(found <= visits[:, 1], 0, found / stay)
    scale = np.sort(needed[onset > 0])[events - 1 : events + 1].mean()
    attended = visits <= np.maximum(scale * stay, visits[:, 1])[:, None]
    return *bracket(onset, visits, attended), attended


def visit_rows(
    people: pd.DataFrame, visits: Floats, attended: NDArray[np.bool_], onset: Floats, start: Floats
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables with a row for each visit: the person's values, and the visit's own facts.

    ``start`` is the first visit's date, as a year with a fraction.
    """
    person, number = np.nonzero(attended)
    days = np.round(visits[attended] * 365.25).astype(int)
    date = pd.to_datetime(np.round((start[person] - 1970) * 365.25) + days, unit="D")
    facts = {"number": number, "days": days, "date": date, "ill": visits[attended] >= onset[person]}
    return people.iloc[person].reset_index(drop=True), pd.DataFrame(facts)


def adnimerge(rows: pd.DataFrame, facts: pd.DataFrame) -> pd.DataFrame:
    """The visits with ADNIMERGE's columns. DX in ``rows`` is the diagnosis before any dementia."""
    return rows.assign(
        VISCODE=[f"m{12 * number}" if number else "bl" for number in facts["number"]],
        EXAMDATE=facts["date"].dt.strftime("%Y-%m-%d"),
        Years_bl=(facts["days"] / 365.25).round(4),
        DX=rows["DX"].where(~facts["ill"], "Dementia"),
    )


def write_prepared(visits: pd.DataFrame, path: Path, preset: str, **keys: object) -> None:
    """Write the visits, and the table that ``prepare`` makes of that file."""
    source = path.with_stem(f"{path.stem}_visits")
    write_table(visits, source)
    recipe = Recipe.model_validate(parse_recipe(preset_text(preset), preset) | keys)
    write_table(prepare(read_table(source), recipe, path.parent).table, path)
