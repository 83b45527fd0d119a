from pathlib import Path
from typing import Annotated

import typer

import intervalbench as ib


def examples(
    folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path("experiments"),
) -> None:
    """Copy out the example study files: the quick start, and the papers' tables and figures."""
    print(*ib.copy_examples(folder), sep="\n")
