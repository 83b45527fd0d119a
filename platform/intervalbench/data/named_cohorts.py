"""The public, synthetic and simulated cohorts that are known by name, as tables and as files."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from intervalbench.data import limits
from intervalbench.data.cohort import Cohort
from intervalbench.data.death_simulations import DEATH_SCENARIOS
from intervalbench.data.examples import GBSG2_CREDIT, gbsg2
from intervalbench.data.public import PUBLIC
from intervalbench.data.simulations import SCENARIOS, SMALLEST_P, simulate
from intervalbench.data.survset import survset_cohort
from intervalbench.data.synthetic import STAND_INS, write_stand_in
from intervalbench.data.tables.writing import check_format, write_table
from intervalbench.errors import InputError, unknown
from intervalbench.outputs import write_atomically

SIMULATIONS = (*SCENARIOS, *DEATH_SCENARIOS)
SYNTHETIC = {f"synthetic-{name}": name for name in STAND_INS}
SURVSET = "survset-"


def load_dataset(
    name: str,
    *,
    n: int | None = None,
    p: int | None = None,
    seed: int = 0,
    calibrated: bool = False,
    visits: bool = False,
    out: Path | str | None = None,
) -> pd.DataFrame:
    """Return a public, synthetic or simulated cohort as a table, and optionally write it.

    Parameters
    ----------
    name : str
        One of the names that ``intervalbench datasets`` lists: a public cohort such as "paquid",
        which is downloaded on first use; "gbsg2" or one of SurvSet's such as "survset-colon",
        which have simulated visits; a stand-in such as "synthetic-adni"; or a scenario of
        `simulate`.
    n : int, default=None
        A simulation's rows. None means 1,000.
    p : int, default=None
        A simulation's predictors. None means 20.
    seed : int, default=0
        Varies a simulated or synthetic draw, or the visits of a SurvSet cohort.
    calibrated : bool, default=False
        Keeps a simulation informative at large ``p``, as in `simulate`.
    visits : bool, default=False
        Return a row for each visit, as `prepare` takes them. "cav" and "paquid" have these.
    out : str or pathlib.Path, default=None
        A .csv, .tsv or .parquet file to write. For a stand-in it is a folder, which also gets the
        visits, genotypes and other files. A file with other content is never replaced.

    Returns
    -------
    table : pandas.DataFrame
        One row for each person or eye, with ``left``, ``right``, any other columns of the outcome,
        and the predictors. ``table.attrs["credit"]`` says where the data come from, and
        ``table.attrs["files"]`` lists the files that were written.

    Examples
    --------
    >>> table = load_dataset("s1", n=100)
    >>> table.shape, table.columns[:3].tolist()
    ((100, 22), ['left', 'right', 'x1'])
    """
    name, target = name.lower(), None if out is None else Path(out)
    known = [*PUBLIC, "gbsg2", *SYNTHETIC, *SIMULATIONS]
    if name not in known and not name.startswith(SURVSET):
        raise unknown("data set", name, known)
    if name not in SIMULATIONS and (n or p or calibrated):
        raise InputError(f"--n, --p and --calibrated are for simulations, and {name} is not one.")
    if visits and name not in (longitudinal := [k for k, v in PUBLIC.items() if v.has_visits]):
        raise InputError(f"`visits` (--visits) is for {' and '.join(longitudinal)}, not {name}.")
    with TemporaryDirectory() as temporary:
        draft = Path(temporary)
        if stand_in := SYNTHETIC.get(name):
            write_stand_in(stand_in, draft, seed)
            table = pd.read_csv(draft / f"synthetic_{stand_in}.csv")
            credit = (
                f"Synthetic data: {STAND_INS[stand_in]}. It says nothing about the real cohort."
            )
        else:
            if target:
                check_format(target)
            table, credit = _single_table(name, n, p, seed, calibrated, visits)
            if target:
                write_table(table, draft / target.name)
                target = target.parent
        files = _deliver(draft, target) if target else []
    table.attrs = {"credit": credit, "files": [str(file) for file in files]}
    return table


def _single_table(
    name: str, n: int | None, p: int | None, seed: int, calibrated: bool, visits: bool
) -> tuple[pd.DataFrame, str]:
    if name in PUBLIC:
        public = PUBLIC[name]
        return public.visits() if visits else public.load(), public.credit
    if name == "gbsg2":
        return _with_outcome(gbsg2()), GBSG2_CREDIT
    if name.startswith(SURVSET):
        _, cohort, credit = survset_cohort(name.removeprefix(SURVSET), seed)
        table = _with_outcome(cohort)
        if cohort.groups is not None:
            table.insert(0, "id", cohort.groups)
        return table, credit
    n, p = 1000 if n is None else n, SMALLEST_P if p is None else p
    limits.require_table(n, p, "the simulation")
    return _with_outcome(simulate(name, n, p, seed, calibrated)), "Synthetic data."


def _with_outcome(cohort: Cohort) -> pd.DataFrame:
    outcome = pd.DataFrame(cohort.y, cohort.X.index)
    if not outcome["entry"].any():
        del outcome["entry"]
    return pd.concat([outcome, cohort.X], axis=1)


def _deliver(draft: Path, folder: Path) -> list[Path]:
    """Copy the draft's files, unless that would replace a different file of the user's."""
    files = {folder / file.name: file.read_bytes() for file in sorted(draft.iterdir())}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{path} exists, with other content. Remove it, or change --out.")
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)
