"""`copy_examples`: the study files that come with the package."""

import os
from importlib.resources import files
from pathlib import Path

from intervalbench.outputs import write_atomically
from intervalbench.terminal import note


def copy_examples(
    folder: str | os.PathLike[str] = "experiments", *, quiet: bool = False
) -> list[Path]:
    """Copy out the example study files, as the ``examples`` command does.

    They are the quick start, and the studies behind the papers' tables and figures.

    Parameters
    ----------
    folder : str or path, default="experiments"
        Where to put them. A file that is already there is left as it is.
    quiet : bool, default=False
        If true, the files that were already there are not named on standard error.

    Returns
    -------
    list of pathlib.Path
        Every example's file, in order of name. Pass one to `run_study`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     "quick-start.yaml" in [file.name for file in copy_examples(folder)]
    True
    """
    packaged = files("intervalbench_examples").iterdir()
    studies = {Path(folder, each.name): each for each in packaged if each.name.endswith(".yaml")}
    for target, study in studies.items():
        if not target.exists():
            write_atomically(target, study.read_bytes())
        elif not quiet:
            note(f"{target} was already there, and is left as it is.")
    return sorted(studies)
