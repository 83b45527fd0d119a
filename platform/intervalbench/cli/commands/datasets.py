"""``intervalbench datasets``: list the cohorts that are known by name, or write one to files."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def datasets(
    name: Annotated[
        str | None, Argument(help="The cohort to write. Without it, list them.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A .csv, .tsv or .parquet file; for synthetic-*, a folder.")
    ] = None,
    n: Annotated[int | None, Option(min=1, help="A simulation's rows. Default: 1000.")] = None,
    p: Annotated[int | None, Option(min=1, help="A simulation's predictors. Default: 20.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds a simulated or synthetic cohort.")] = 0,
    calibrated: Annotated[bool, Option(help="Keep a simulation informative at large p.")] = False,
    visits: Annotated[bool, Option(help="Write a row for each visit: cav, paquid.")] = False,
) -> None:
    """List the public, synthetic and simulated cohorts, or write one to files."""
    if name is None:
        _list()
        return
    from intervalbench.data.named_cohorts import SIMULATIONS, SURVSET, SYNTHETIC, load_dataset

    name = name.lower()
    # A study names a table after its file, so the file's name says what is simulated.
    stem = "simulated_" * (name in SIMULATIONS) + name
    stem += "_simulated_visits" * name.startswith(SURVSET)
    usual = "." if name in SYNTHETIC else f"{stem}.csv"
    table = load_dataset(
        name, n=n, p=p, seed=seed, calibrated=calibrated, visits=visits, out=out or usual
    )
    print(*(f"Wrote {file}" for file in table.attrs["files"]), table.attrs["credit"], sep="\n")
    if name not in SYNTHETIC and not visits:
        roles = {role: role for role in ("left", "right", "entry", "end", "died")} | {"group": "id"}
        options = " ".join(f"--{role} {each}" for role, each in roles.items() if each in table)
        print(f"{len(table):,} rows. Use it with: {options}")


def _survset_names() -> str:
    from intervalbench.data.survset import survset_names
    from intervalbench.errors import InputError

    try:
        return ", ".join(survset_names())
    except InputError as missing:
        return str(missing)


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
        "Real, from the SurvSet package, with simulated visits (`survset: NAME`)": {
            "survset-NAME": _survset_names()
        },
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
        "Simulations of an ageing cohort, with entry ages and deaths": {
            "death-linear": "Linear effects",
            "death-nonlinear": "Non-linear effects",
        },
    }
    width = min(shutil.get_terminal_size().columns, 100)
    for title, entries in sections.items():
        print(title)
        for name, text in entries.items():
            print(fill(text, width, initial_indent=f"  {name:<17}", subsequent_indent=" " * 19))
        print()
    print("Write one to files with: intervalbench datasets NAME --out PATH")
