from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib


def examples(
    folder: Annotated[Path, typer.Argument(help="The folder to copy them into.")] = Path(
        "experiments"
    ),
) -> None:
    """Copy out the example study files: the quick start, and the papers' tables and figures."""
    print(*ib.copy_examples(folder), sep="\n")
