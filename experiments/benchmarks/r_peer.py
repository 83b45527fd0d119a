"""Time an R package on the same rows as ours, through the ``Rscript`` on PATH."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import records_death

SCRIPT = """
suppressMessages({{ {libraries} }})
{tables}
best <- Inf
for (attempt in seq_len({repeats})) {{
  used <- system.time(result <- {{ {job} }})
  best <- min(best, used[["user.self"]] + used[["sys.self"]])
}}
writeLines(format(c(best, as.numeric({{ {value} }})), digits = 15), "answer.txt")
"""
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RF_CORES", "MC_CORES"], "1")


class Timed(NamedTuple):
    seconds: float
    """The least CPU time of the job. If it didn't finish, the time that it was allowed."""
    values: list[float]
    finished: bool


def require_r(*packages: str) -> None:
    """Stop with a plain message unless R and these packages are installed."""
    loads = "; ".join(f"library({name})" for name in packages)
    if not shutil.which("Rscript") or _run(["Rscript", "-e", loads]).returncode:
        raise SystemExit(f"This benchmark needs Rscript on PATH, with {', '.join(packages)}.")


def time_r(
    packages: list[str],
    job: str,
    value: str = "NULL",
    repeats: int = 1,
    limit: int | None = None,
    **cohorts: Cohort,
) -> Timed:
    """Time the R code ``job`` on one thread, for at most ``limit`` CPU seconds.

    Each cohort becomes a data frame of its keyword's name, with the columns left, right and the
    predictors, and also entry, end and died if it records death. ``value`` is R code, untimed,
    that reads numbers from the job's ``result``.
    """
    script = SCRIPT.format(
        libraries="; ".join(f"library({name})" for name in packages),
        tables="\n".join(f'{name} <- read.csv("{name}.csv")' for name in cohorts),
        repeats=repeats,
        job=job,
        value=value,
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, cohort in cohorts.items():
            ends = pd.DataFrame(
                cohort.y if records_death(cohort.y) else cohort.y[["left", "right"]]
            )
            ends = ends.astype(float)
            ends.join(cohort.X.reset_index(drop=True)).to_csv(f"{folder}/{name}.csv", index=False)
        Path(folder, "job.R").write_text(script)
        # R starts in under two seconds, which don't count against the job.
        allowed = "unlimited" if limit is None else limit + 2
        done = _run(["sh", "-c", f"ulimit -t {allowed}; exec Rscript job.R"], folder)
        if limit is not None and -done.returncode in (signal.SIGKILL, signal.SIGXCPU):
            return Timed(float(limit), [], finished=False)
        if done.returncode:
            raise RuntimeError(f"R failed:\n{done.stderr}")
        seconds, *values = map(float, Path(folder, "answer.txt").read_text().split())
    return Timed(seconds, values, finished=True)


def _run(command: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    environment = os.environ | ONE_THREAD
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
