"""The options that say which model to use, shared by `fit`, `check` and `subgroups`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from intervalbench.cli.option_groups import OptionGroup, names
from intervalbench.errors import InputError

if TYPE_CHECKING:
    from intervalbench.fitting.configured import ConfiguredModel


def _model(text: str, metavar: str, **settings: Any) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Model", **settings)


Model = Annotated[str | None, _model("A model's name, such as cox-i.", "NAME")]
Winner = Annotated[str | None, _model("Instead, the best model in this results store.", "DIR")]
Saved = Annotated[Path | None, _model("Instead, a model from `fit` on other people.", "MODEL")]
DatasetName = Annotated[str | None, _model("The store's data set, if it has several.", "NAME")]
Metric = Annotated[str, _model("What the winner is best at.", "NAME")]
Param = Annotated[list[str] | None, _model("Fix a parameter. May be repeated.", "NAME=VALUE")]
Columns = Annotated[str | None, _model("Use only these predictors.", "A,B")]
Trials = Annotated[int | None, _model("Tune with this many trials.", "N", min=0, max=10_000)]
Seed = Annotated[int, _model("Seeds splits, search and fit.", "N", min=0, max=2**32 - 1)]


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    model: Model = None
    winner: Winner = None
    dataset: DatasetName = None
    metric: Metric = "nll"
    param: Param = None
    columns: Columns = None
    trials: Trials = None
    seed: Seed = 0


def chosen_model(given: ModelOptions) -> "ConfiguredModel":
    """The model that a command's arguments spell out, checked."""
    from intervalbench.analysis.leaderboard.winner import leader
    from intervalbench.data.settings import validated
    from intervalbench.fitting.configured import configure
    from intervalbench.fitting.spec import ModelSpec
    from intervalbench.terminal import note

    if (given.model is None) == (given.winner is None):
        raise InputError("Choose the model with either --model NAME or --winner STORE.")
    entry: dict[str, Any] = {"model": given.model}
    if given.winner is not None:
        entry, verdict = leader(given.winner, given.dataset, given.metric)
        if ":" in entry["model"]:
            raise InputError(
                f"The winner is the outside model {entry['model']}, which `fit` can't save. "
                "`check` and `subgroups` run its code if you name it, with --model."
            )
        note(verdict)
    entry["params"] = entry.get("params", {}) | dict(map(_parameter, given.param or ()))
    entry["columns"] = names(given.columns) or entry.get("columns")
    return configure(validated(ModelSpec, entry, "The options"), math.inf, trials=given.trials)


def parse_times(listed: str | None) -> list[float]:
    try:
        times = [float(each) for each in names(listed)]
    except ValueError:
        raise InputError(f"--times takes numbers, such as 1,2.5,5, not '{listed}'.") from None
    if not all(0 <= time < math.inf for time in times):
        raise InputError(f"--times must be finite and not negative, not '{listed}'.")
    return times


def _parameter(spelt: str) -> tuple[str, Any]:
    from ast import literal_eval

    name, equals, text = (part.strip() for part in spelt.partition("="))
    if not equals:
        raise InputError(f"--param takes NAME=VALUE, such as l2=10, not '{spelt}'.")
    try:
        return name, literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return name, {"true": True, "false": False, "none": None}.get(text.lower(), text)
