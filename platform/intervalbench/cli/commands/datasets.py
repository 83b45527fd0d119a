"""``intervalbench datasets``: list the cohorts that are known by name, or write one to files."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from intervalbench.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd


def datasets(
    name: Annotated[
        str | None, Argument(help="The cohort to write. Without it, list them.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A .csv, .tsv or .parquet file; for synthetic-*, a folder.")
    ] = None,
    n: Annotated[int | None, Option(min=1, help="A simulation's rows. Default: 1000.")] = None,
    p: Annotated[int | None, Option(min=1, help="A simulation's predictors. Default: 20.")] = None,
    seed: Annotated[int, Option(min=0, help="Varies a simulated or synthetic draw.")] = 0,
    calibrated: Annotated[bool, Option(help="Keep a simulation informative at large p.")] = False,
) -> None:
    """List the public, synthetic and simulated cohorts, or write one to files."""
    from intervalbench.data import limits
    from intervalbench.data.examples import GBSG2_CREDIT, gbsg2
    from intervalbench.data.public import PUBLIC
    from intervalbench.data.simulations import SCENARIOS, SMALLEST_P, simulate
    from intervalbench.data.synthetic import STAND_INS
    from intervalbench.data.tables.writing import check_format, write_table

    if name is None:
        _list()
        return
    name, stand_ins = name.lower(), [f"synthetic-{each}" for each in STAND_INS]
    if name not in (known := [*PUBLIC, "gbsg2", *stand_ins, *SCENARIOS]):
        raise unknown("data set", name, known)
    if name not in SCENARIOS and (n or p or calibrated):
        raise InputError(f"--n, --p and --calibrated are for simulations, and {name} is not one.")
    if name in stand_ins:
        _write_stand_in(name.removeprefix("synthetic-"), out or Path(), seed)
        return

    out = out or Path(f"{'simulated_' * (name in SCENARIOS)}{name}.csv")
    check_format(out)
    if name in PUBLIC:
        frame, credit = PUBLIC[name].load(), PUBLIC[name].credit
    else:
        n, p = n or 1000, p or SMALLEST_P
        limits.require_within(n, limits.ROWS, "rows")
        limits.require_within(p, limits.COLUMNS, "columns")
        limits.require_within(n * p, limits.CELLS, "cells (n times p)")
        cohort = gbsg2() if name == "gbsg2" else simulate(name, n, p, seed, calibrated)
        frame = _with_outcome(cohort.X, cohort.y["left"], cohort.y["right"])
        credit = GBSG2_CREDIT if name == "gbsg2" else "Synthetic data."
    with TemporaryDirectory() as draft:
        write_table(frame, Path(draft) / out.name)
        _deliver(Path(draft), out.parent)
    roles = {"left": "left", "right": "right", "entry": "entry", "group": "id"}
    options = " ".join(f"--{role} {column}" for role, column in roles.items() if column in frame)
    print(f"{credit}\n{len(frame):,} rows. Use it with: {options}")


def _with_outcome(X: "pd.DataFrame", left: object, right: object) -> "pd.DataFrame":
    return X.copy().assign(left=left, right=right)[["left", "right", *X.columns]]


def _write_stand_in(name: str, folder: Path, seed: int) -> None:
    from intervalbench.data.synthetic import STAND_INS, write_stand_in

    with TemporaryDirectory() as draft:
        write_stand_in(name, Path(draft), seed)
        _deliver(Path(draft), folder)
    print(f"Synthetic data: {STAND_INS[name]}. It says nothing about the real cohort.")


def _deliver(draft: Path, folder: Path) -> None:
    """Copy the draft's files, unless that would replace a different file of the user's."""
    from intervalbench.outputs import write_atomically

    files = {folder / file.name: file.read_bytes() for file in sorted(draft.iterdir())}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path} exists, with other content. Remove it, or change --out.")
    for path, content in files.items():
        write_atomically(path, content)
        print(f"Wrote {path}")


def _list() -> None:
    from textwrap import fill

    from intervalbench.data.examples import GBSG2_CREDIT
    from intervalbench.data.public import PUBLIC
    from intervalbench.data.synthetic import STAND_INS

    sections = {
        "Public, downloaded on first use (`public: NAME` in a study)": {
            name: each.credit + " Cached." * each.is_cached() for name, each in PUBLIC.items()
        },
        "Real, with simulated visits (`example: gbsg2`)": {"gbsg2": GBSG2_CREDIT},
        "Synthetic stand-ins for restricted cohorts (`table: synthetic:adni.csv`)": {
            f"synthetic-{name}": text for name, text in STAND_INS.items()
        },
        "Simulations of the ICODEN paper (`simulate: {scenario: NAME}`)": {
            "example": "One binary predictor, with crossing curves",
            "s1": "Proportional hazards, linear",
            "s2": "Proportional hazards, non-linear",
            "s3": "Non-proportional hazards, linear",
            "s4": "Non-proportional hazards, non-linear",
        },
    }
    width = min(shutil.get_terminal_size().columns, 100)
    for title, entries in sections.items():
        print(title)
        for name, text in entries.items():
            print(fill(text, width, initial_indent=f"  {name:<17}", subsequent_indent=" " * 19))
        print()
    print("Write one to files with: intervalbench datasets NAME --out PATH")
