"""`prepare`: gathers the settings, reads the visits, builds the cohort and writes the files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from intervalbench.data.tables import Table, read_table
from intervalbench.data.tables.writing import check_format, write_table
from intervalbench.data.visits.eligibility import build_cohort
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.data.visits.recipe import Recipe, gather_recipe
from intervalbench.errors import InputError
from intervalbench.outputs import refuse_to_overwrite


def prepare(
    visits: pd.DataFrame | str | Path | Table,
    recipe: str | Path | Mapping[str, Any] | Recipe | None = None,
    folder: str | Path | None = None,
    *,
    preset: str | None = None,
    out: str | Path | None = None,
    excluded: str | Path | None = None,
    **settings: Any,
) -> PreparedCohort:
    """Turn one row for each visit into one row for each person, with an interval of onset.

    Onset lies after the last visit without the event, and no later than the first visit with it.
    Covariates are taken from the first visit. Those that give the outcome away are left out.

    Parameters
    ----------
    visits : DataFrame, str or Path
        The table of visits, or a file that holds it.
    recipe : str, Path or dict, default=None
        A YAML file of settings, or its content. It overrides the preset.
    folder : str or Path, default=None
        Where the files that ``join`` and ``recode`` name are. By default this is the recipe
        file's folder, or else the working directory.
    preset : {"nacc", "nacc-death", "adnimerge", "adnimerge-age"}, default=None
        Ready-made settings for one of these cohorts' files.
    out : str or Path, default=None
        A .csv, .tsv or .parquet file to write the cohort to.
    excluded : str or Path, default=None
        A file to write the excluded people to, each with the reason.
    **settings
        Any key of a recipe. These override the recipe and the preset, and None means not given.
        The first four are required, here or there. docs/prepare.md describes every key.

        id : str or list of str
            The column that names the person, or the columns for the person and the eye.
        time : str or list of str
            A column of dates or elapsed times, or three columns: year, month and day.
        status : str
            The column that says what each visit found.
        event : str, number or list
            The statuses that are the event, or a comparison such as ``">=9"``.
        event_free, ignore : list
            The statuses that are free of the event, and those that say nothing about it.
        unit : {"days", "weeks", "months", "years"}
            The unit of elapsed times, which are then turned into years.
        baseline : list or dict
            The statuses that are eligible at the first visit, or conditions on any columns.
        died : str, and end : str or list of str
            To allow for death: the column that says who died, such as ``"dead"`` or ``"state=4"``,
            and the time of death or of the last news. A column of times of death is enough alone.
        landmarks : bool
            Make a row for each event-free visit, with times from that visit and with each measure's
            first value, latest value and slope so far. See docs/landmarks.md.
        age : str, and origin : float
            To use age as the time scale: the column of ages, and the age at which time starts.
        covariates, drop, keep, categorical : list of str
            The only covariates, columns to leave out, columns to take whatever the checks say,
            and columns whose numbers are category codes.
        missing : list or dict
            Codes for a missing value, in every column or by column. They add to the recipe's.

    Returns
    -------
    cohort : PreparedCohort
        Its ``table`` has one row for each person. It also says who was excluded, and why. With
        ``landmarks`` it is a LandmarkCohort, with a row for each event-free visit.

    Examples
    --------
    >>> visits = pd.DataFrame(
    ...     {"id": list("AAABB"), "year": [0, 1, 2.5, 0, 2], "ill": [0, 0, 1, 0, 0]}
    ... )
    >>> prepare(visits, id="id", time="year", status="ill", event=1).table
      id  left  right
    0  A   1.0    2.5
    1  B   2.0    inf
    """
    recipe_file = Path(recipe).expanduser() if isinstance(recipe, str | Path) else None
    rules = gather_recipe(preset, recipe_file or recipe, settings)
    folder = Path(folder or (recipe_file.parent if recipe_file else ""))
    visits_file = Path(visits).expanduser() if isinstance(visits, str | Path) else None
    outputs = [Path(each).expanduser() if each else None for each in (out, excluded)]
    _check_outputs(list(filter(None, outputs)), [visits_file, recipe_file, *rules.files(folder)])

    if not isinstance(visits, Table):
        visits = read_table(visits, [*rules.id, *rules.time, rules.status], rules.sheet)
    cohort = build_cohort(visits, rules, folder)
    for path, frame in zip(outputs, (cohort.table, cohort.excluded), strict=True):
        if path is not None:
            write_table(frame, path)
    return cohort


def _check_outputs(outputs: list[Path], inputs: list[Path | None]) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("`out` (--out) and `excluded` (--excluded) must be different files.")
    for path in outputs:
        check_format(path)
        refuse_to_overwrite(path, *inputs)
