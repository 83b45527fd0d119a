"""The options that say what a table's columns are for, shared by every command that reads one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from intervalbench.cli.option_groups import OptionGroup, names
from intervalbench.errors import InputError


def _column(text: str, metavar: str = "COLUMN") -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Table")


def _genetic(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Genotypes")


Left = Annotated[str | None, _column("Last time seen without the event; blank or 0 if never.")]
Right = Annotated[str | None, _column("First time seen with the event; blank, NA or Inf if never.")]
Event = Annotated[
    str | None,
    _column("A status column, with the event's values unless they are obvious.", "COLUMN[=A,B]"),
]
CurrentStatus = Annotated[
    bool | None,
    Option(
        "--current-status",
        help="With --left and --event: the time is of one examination, and any event came earlier.",
        rich_help_panel="Table",
    ),
]
Surv = Annotated[
    str | None, _column("The R Surv column that is the outcome, if there are several.")
]
Origin = Annotated[str | None, _column("The dates, or times, that the outcome is counted from.")]
DateOrder = Annotated[str | None, _column("How to read dates such as 03/04/2010.", "dmy|mdy")]
Entry = Annotated[str | None, _column("Delayed-entry time.")]
End = Annotated[str | None, _column("Time of death or of the last news, to allow for death.")]
Died = Annotated[
    str | None, _column("Who died at --end, or else each death's time.", "COLUMN[=A,B]")
]
Group = Annotated[str | None, _column("The person, whose rows stay on one side of every split.")]
Weights = Annotated[str | None, _column("Each row's count of people, or its sampling weight.")]
WeightsAre = Annotated[str | None, _column("What whole-number weights are.", "counts|sampling")]
Splines = Annotated[
    str | None, _column("Predictors that get a spline in the linear models.", "A,B")
]
Strata = Annotated[str | None, _column("Cox-I fits a baseline for each level of this column.")]
Drop = Annotated[str | None, _column("Columns that are not predictors.", "A,B")]
Keep = Annotated[
    str | None, _column("Keep these although they look like an id or an outcome.", "A,B")
]
Categorical = Annotated[str | None, _column("Columns whose numbers are category codes.", "A,B")]
Missing = Annotated[
    str | None, _column("Codes for a missing predictor, such as -9 or smoke=8,9.", "A,B")
]
NoEvent = Annotated[str | None, _column("What --right holds for no event, such as 9999.", "CODE")]
Sheet = Annotated[str | None, _column("The Excel sheet or R object, if there are several.", "NAME")]

Where = Annotated[list[str] | None, _column("Use only these rows. May be repeated.", "COLUMN=A,B")]
Genotypes = Annotated[
    Path | None, _genetic("PLINK, VCF or BGEN files: one, A,B or a pattern in quotes.", "FILE")
]
GenotypeId = Annotated[
    str | None, _genetic("The column with the genotype files' ids. Default: --group.", "COLUMN")
]
Gwas = Annotated[Path | None, _genetic("Summary statistics, or a score's weights.", "FILE")]
GwasColumns = Annotated[
    str | None, _genetic("The columns of --gwas, if they aren't recognised.", "ROLE=COLUMN")
]
GwasTest = Annotated[str | None, _genetic("Which TEST in --gwas to use. Default: ADD.", "NAME")]
Grs = Annotated[str | None, _genetic("The risk score's weights, or its threshold.", "FILE|P")]
GrsColumns = Annotated[
    str | None, _genetic("The columns of --grs, if they aren't recognised.", "ROLE=COLUMN")
]
Snps = Annotated[
    bool | None, _genetic("With --no-snps, the risk score is the only genetic predictor.", "")
]
Threshold = Annotated[str | None, _genetic("Use the SNPs with a P value below this.", "1e-5")]

_LISTS = ("splines", "drop", "keep", "categorical", "no_event", "threshold")


@dataclass(frozen=True)
class TableOptions(OptionGroup):
    """Each field is an option, and is named after the study-file key that it sets."""

    left: Left = None
    right: Right = None
    event: Event = None
    current_status: CurrentStatus = None
    surv: Surv = None
    entry: Entry = None
    end: End = None
    died: Died = None
    origin: Origin = None
    date_order: DateOrder = None
    group: Group = None
    weights: Weights = None
    weights_are: WeightsAre = None
    splines: Splines = None
    strata: Strata = None
    drop: Drop = None
    keep: Keep = None
    categorical: Categorical = None
    missing: Missing = None
    no_event: NoEvent = None
    sheet: Sheet = None
    where: Where = None
    genotypes: Genotypes = None
    genotype_id: GenotypeId = None
    gwas: Gwas = None
    threshold: Threshold = None
    gwas_columns: GwasColumns = None
    gwas_test: GwasTest = None
    grs: Grs = None
    grs_columns: GrsColumns = None
    snps: Snps = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as the keywords that the Python functions take."""
        return {name: _value(name, value) for name, value in self.given().items()}


def condition(text: str) -> tuple[str, list[str]]:
    """The column and its values, from ``site=north,south`` or ``age>=65``."""
    from intervalbench.data.event_status import split_condition

    column, values = split_condition(text)
    if not values:
        raise InputError(f"Write a condition as COLUMN=A,B or as 'COLUMN>=65', not '{text}'.")
    return column, values


def missing_codes(text: str | None) -> list[str]:
    """The entries of ``--missing``, in which the codes after ``COLUMN=`` are that column's."""
    from intervalbench.data.tables.missing_codes import entries_from_options

    return entries_from_options(names(text))


def _value(name: str, value: object) -> object:
    if name == "where" and isinstance(value, list):
        return dict(map(condition, value))
    if name == "missing" and isinstance(value, str):
        return missing_codes(value)
    if name in _LISTS and isinstance(value, str):
        return names(value)
    return value
