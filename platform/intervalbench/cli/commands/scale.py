from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intervalbench.cli import study_options as study
from intervalbench.cli.option_groups import names
from intervalbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TITLES = {
    ("strong", False): "Strong scaling: the same study on more workers (measured)",
    ("weak", False): "Weak scaling: more of the study on more workers (measured)",
    ("strong", True): "The study, PROJECTED from its smallest run",
    ("store", True): "Everything in the store, PROJECTED from its recorded times",
    ("cost", False): "Seconds for one fit of each model, against n and p (measured)",
}


def scale(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="The study to time. Default: a few ICODEN searches.", metavar="[STUDY]"
        ),
    ] = None,
    store: study.StoreOption = "results",
    workers: Annotated[
        str | None,
        typer.Option(
            help="Numbers of workers to time. Default: all CPUs, halved up to 3 times.",
            metavar="1,2,4",
        ),
    ] = None,
    n: Annotated[
        str, typer.Option(help="Time one fit at these numbers of rows.")
    ] = "1000,4000,8000",
    p: Annotated[
        str, typer.Option(help="Time one fit at these numbers of predictors.")
    ] = "20,300,1497",
    replicates: study.Replicates = None,
    address: study.ClusterAddress = None,
) -> None:
    """Measure scaling over workers, n and p, and project it onto 8 to 1,024 workers."""
    from intervalbench.study.scaling import measure_scaling

    table = measure_scaling(
        file,
        store,
        workers=_counts("workers", workers or ""),
        n=_counts("n", n),
        p=_counts("p", p),
        replicates=replicates,
        address=address,
    )
    _show(table)


def _counts(option: str, listed: str) -> list[int]:
    if not all(each.isdecimal() and int(each) for each in names(listed)):
        raise InputError(f"--{option} must list whole numbers above 0, not '{listed}'.")
    return list(map(int, names(listed)))


def _show(table: pd.DataFrame) -> None:
    measured = table[(table["kind"] == "strong") & ~table["projected"]].set_index("workers")
    usual = ["workers", "seconds", "speed_up", "efficiency", "trials_per_second"]
    typer.echo(table["cluster"].iloc[0])
    for (kind, projected), rows in table.groupby(["kind", "projected"], sort=False):
        shown = rows[["n", "p", "seconds"] if kind == "cost" else [*usual, "scheduling_seconds"]]
        if kind == "strong" and projected:
            shown = shown.assign(measured_seconds=rows["workers"].map(measured["seconds"]))
        shown = shown.astype({name: int for name in ("n", "p") if name in shown})
        text = shown.to_string(index=False, na_rep="-", float_format="{:.2f}".format)
        typer.echo(f"\n{TITLES[kind, projected]}\n{text}")
