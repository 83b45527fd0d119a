from pathlib import Path
from typing import Annotated

import typer


def examples(
    folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path("experiments"),
) -> None:
    """Copy out the example study files: the quick start, and the papers' tables and figures."""
    from importlib.resources import files

    from intervalbench.outputs import write_atomically

    for study in sorted(files("intervalbench_examples").iterdir(), key=lambda each: each.name):
        if study.name.endswith(".yaml"):
            target = folder / study.name
            if target.exists():
                typer.echo(f"{target} (already there, and left as it is)")
            else:
                write_atomically(target, study.read_bytes())
                typer.echo(target)
