"""The options that say which model to use, shared by `fit`, `check` and `subgroups`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from intervalbench.cli.option_groups import OptionGroup, names
from intervalbench.errors import InputError


def _model(text: str, metavar: str, **settings: Any) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Model", **settings)


Model = Annotated[str | None, _model("A model's name, such as cox-i.", "NAME")]
Winner = Annotated[str | None, _model("Instead, the best model in this results store.", "DIR")]
Saved = Annotated[Path | None, _model("Instead, a model from `fit` on other people.", "MODEL")]
DatasetName = Annotated[str | None, _model("The store's data set, if it has several.", "NAME")]
Metric = Annotated[str | None, _model("What the winner is best at. Default: nll.", "NAME")]
Param = Annotated[list[str] | None, _model("Fix a parameter. May be repeated.", "NAME=VALUE")]
Columns = Annotated[str | None, _model("Use only these predictors.", "A,B")]
Trials = Annotated[int | None, _model("Tune with this many trials.", "N", min=0, max=10_000)]
Seed = Annotated[int, _model("Seeds splits, search and fit.", "N", min=0, max=2**32 - 1)]


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """Which model to fit, and how."""

    model: Model = None
    winner: Winner = None
    dataset: DatasetName = None
    metric: Metric = None
    param: Param = None
    columns: Columns = None
    trials: Trials = None
    seed: Seed = 0

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as the keywords that the Python functions take."""
        given = self.given()
        if "param" in given:
            given["params"] = dict(map(_parameter, given.pop("param")))
        return given | {"columns": names(self.columns) or None}


def parse_times(listed: str | None, option: str = "--times") -> list[float]:
    """The numbers in an option such as ``--times 1,2.5,5``."""
    try:
        times = [float(each) for each in names(listed)]
    except ValueError:
        raise InputError(f"{option} takes numbers, such as 1,2.5,5, not '{listed}'.") from None
    if not all(0 <= time < math.inf for time in times):
        raise InputError(f"{option} must be finite and not negative, not '{listed}'.")
    return times


def _parameter(spelt: str) -> tuple[str, Any]:
    from ast import literal_eval

    name, equals, text = (part.strip() for part in spelt.partition("="))
    if not equals:
        raise InputError(f"--param takes NAME=VALUE, such as l2=10, not '{spelt}'.")
    try:
        return name, literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return name, {"true": True, "false": False, "none": None}.get(text.lower(), text)
