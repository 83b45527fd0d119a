"""``intervalbench prepare``: a table of visits in, a table of intervals out."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from intervalbench.cli.option_groups import names
from intervalbench.cli.table_options import Categorical, Drop, Sheet, condition, missing_codes
from intervalbench.errors import InputError


def _option(text: str, metavar: str, panel: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel=panel)


def _visits(text: str, metavar: str) -> Any:
    return _option(text, metavar, "Visits")


def _age(text: str, metavar: str) -> Any:
    return _option(text, metavar, "Age as the time scale")


def _death(text: str, metavar: str) -> Any:
    return _option(text, metavar, "Death")


Text = str | None


def prepare(
    visits: Annotated[Path | None, Argument(help="A table with one row a visit.")] = None,
    out: Annotated[Path | None, Option(help="The .csv, .tsv or .parquet file to write.")] = None,
    excluded: Annotated[Path | None, Option(help="Also write who was excluded, and why.")] = None,
    recipe: Annotated[Path | None, Option(help="A YAML file of settings. Options win.")] = None,
    preset: Annotated[
        Text, Option(help="nacc, nacc-death, adnimerge or adnimerge-age. Alone, prints it.")
    ] = None,
    landmarks: Annotated[
        bool, Option("--landmarks", help="A row for each event-free visit, with its history.")
    ] = False,
    id: Annotated[Text, _visits("The person, or person,eye.", "COLUMNS")] = None,
    time: Annotated[Text, _visits("A date, an elapsed time, or year,month,day.", "COLUMN")] = None,
    unit: Annotated[Text, _visits("Of elapsed times, to turn them into years.", "days")] = None,
    date_order: Annotated[Text, _visits("For dates such as 03/04/2010.", "dmy|mdy")] = None,
    real_times: Annotated[Text, _visits("Times that only look like placeholders.", "A,B")] = None,
    status: Annotated[Text, _visits("What each visit found.", "COLUMN")] = None,
    event: Annotated[Text, _visits("Statuses that are the event, or such as '>=9'.", "A,B")] = None,
    event_free: Annotated[Text, _visits("Statuses that are free of the event.", "A,B")] = None,
    ignore: Annotated[Text, _visits("Statuses that say nothing, such as death.", "A,B")] = None,
    baseline: Annotated[Text, _visits("Statuses eligible at the first visit.", "A,B")] = None,
    reversions: Annotated[Text, _visits("Default: first-onset.", "first-onset|exclude")] = None,
    died: Annotated[Text, _death("Who died, or each death's time.", "COLUMN[=A,B]")] = None,
    end: Annotated[Text, _death("Time of death or last news, or year,month.", "COLUMN")] = None,
    deaths_known_for: Annotated[
        Text, _death("How long after a last visit any death is reported.", "YEARS")
    ] = None,
    age: Annotated[Text, _age("Age in years at the first visit.", "COLUMN")] = None,
    origin: Annotated[Text, _age("The age at which time starts.", "55")] = None,
    prevalent: Annotated[Text, _age("Default: exclude.", "exclude|left-censor")] = None,
    truncated: Annotated[
        Text, _age("If only some had to be event-free to enrol.", "COLUMN=A,B")
    ] = None,
    covariates: Annotated[Text, _option("Default: all other columns.", "A,B", "Table")] = None,
    drop: Drop = None,
    keep: Annotated[Text, _option("Columns to keep whatever the filters.", "A,B", "Table")] = None,
    categorical: Categorical = None,
    missing: Annotated[Text, _option("Codes for a missing value.", "A,B", "Table")] = None,
    sheet: Sheet = None,
) -> None:
    """Turn one row a visit into one row a person, with an interval and baseline covariates."""
    from intervalbench.data.visits import prepare
    from intervalbench.data.visits.recipe import preset_text

    if visits is None and preset is not None:
        print(preset_text(preset), end="")
        return
    if visits is None or out is None:
        raise InputError("Give a table of visits, and --out for the file to write.")

    keys: dict[str, Any] = {"unit": unit, "date_order": date_order, "status": status}
    keys |= {"reversions": reversions, "prevalent": prevalent, "age": age, "origin": origin}
    keys |= {"sheet": sheet, "truncated": dict([condition(truncated)]) if truncated else None}
    keys |= {"died": died, "deaths_known_for": deaths_known_for, "landmarks": landmarks or None}
    lists = {"id": id, "time": time, "event": event, "event_free": event_free, "ignore": ignore}
    lists |= {"covariates": covariates, "drop": drop, "keep": keep, "categorical": categorical}
    lists |= {"real_times": real_times, "baseline": baseline, "end": end}
    keys |= {key: names(value) for key, value in lists.items() if value is not None}
    keys["missing"] = missing_codes(missing) or None
    cohort = prepare(visits, recipe, preset=preset, out=out, excluded=excluded, **keys)
    roles = (f"--{k} {v if isinstance(v, str) else ','.join(v)}" for k, v in cohort.roles.items())
    print(f"{cohort}\n\nWrote {out}. Use it with: {' '.join(roles)}")
