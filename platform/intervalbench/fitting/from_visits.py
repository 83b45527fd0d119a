"""A landmark model's predictors for new people, from their visits so far."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask
from intervalbench.data.landmarks import (
    LANDMARK,
    LATEST,
    SLOPE,
    is_landmark_table,
    read_record,
    unit_of_time,
)
from intervalbench.data.roles import Roles
from intervalbench.data.tables import Table
from intervalbench.errors import InputError
from intervalbench.fitting.new_rows import (
    about_training,
    new_predictors,
    table_columns,
    training_options,
)

FROM_LATEST_VISIT = "Times count from each person's latest visit, which 'times_count_from' gives."


class PreparedVisits(NamedTuple):
    """A row for each person, at their latest visit."""

    table: Table
    rows: pd.DataFrame
    """The model's predictors."""
    usable: Mask
    labels: pd.DataFrame
    """The ids, the number of visits, and the time of the latest."""
    problems: np.ndarray
    """Why a person can have no prediction, or an empty text."""


def visit_columns(model: Any) -> list[str]:
    """The id and time columns of the visits that the model was prepared from, if it knows them."""
    record = read_record(about_training(model).get("prepared_with"))
    return [*record.id, *record.time]


def holds_visits(model: Any, table: Table) -> bool:
    """Whether the table has visits as they were recorded, which this model must first prepare."""
    if not about_training(model).get("landmarks"):
        return False
    predictors, keys = table_columns(model), visit_columns(model)
    derived = [k for k in predictors if k == LANDMARK or k.endswith((LATEST, SLOPE))]
    if is_landmark_table(table) or any(map(table.find, derived)):
        return False
    if derived and not keys:
        raise InputError(
            "This model's training table didn't say how it was prepared, so the model can't read "
            "visits. Give it rows from `prepare --landmarks`, or fit it to an unedited table."
        )
    return bool(derived) or (bool(keys) and all(map(table.find, keys)))


def time_axis_unit(model: Any, unit: str | None) -> str | None:
    """The unit of time for a figure. A landmark model's also says what times count from."""
    about = about_training(model)
    if not about.get("landmarks"):
        return unit
    unit = unit or unit_of_time(about["prepared_with"])
    return f"{unit or 'time units'} after the visit"


def from_visits(model: Any, visits: Table, options: Mapping[str, Any]) -> PreparedVisits:
    """Prepare the visits as in training, and check them. ``options`` are `new_predictors`'s."""
    # These imports would slow every other prediction.
    from intervalbench.data.visits.new_visits import Predictors, latest_visits
    from intervalbench.data.visits.preparation import read_preparation

    about, roles = about_training(model), Roles(missing=options["missing"], keep=options["keep"])
    latest = latest_visits(
        visits,
        read_preparation(about["prepared_with"]),
        Predictors(table_columns(model), about["levels"], about["limits"]),
        [*training_options(model).get("missing", ()), *roles.missing],
        roles.keep,
    )
    at_risk = latest.problems == ""
    if not at_risk.any():
        raise InputError(f"Nobody in {visits.source} is at risk ({latest.problems[0]}).")
    rows, genotyped = new_predictors(
        model, latest.table.take(at_risk), {**options, "keep": latest.checked}
    )
    usable = at_risk.copy()
    usable[at_risk] = genotyped
    rows = rows.set_axis(np.flatnonzero(at_risk)).reindex(range(len(usable)))
    visits.notes.append(FROM_LATEST_VISIT)
    if blank := (~at_risk).sum():
        visits.notes.append(f"{blank:,} row(s) are blank, and their flag says why.")
    return PreparedVisits(latest.table, rows, usable, latest.about, latest.problems)
