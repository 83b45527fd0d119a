"""The width benchmark's jobs on the command line. Each part yields names, with their arguments."""

import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from made_up_store import fill
from width_inputs import FILE_ROWS, SHAPES, WIDE, Size, as_table, cohort, write_visits
from width_python import STORES

from intervalbench.models.registry import BUILT_IN

type Commands = Iterator[tuple[str, str, str]]
"""The job, the shape of its input, and what follows ``intervalbench``."""
ROLES = "--left left --right right --entry entry --group id"
STUDY = """
datasets: [{table: cohort.csv, left: left, right: right, entry: entry, group: id}]
models: [turnbull, cox-i, {model: weibull, search: {trials: 4}}]
"""


def model_commands(size: Size, folder: Path) -> Commands:
    """The shapes take turns, as a command adds the same to the cost of any."""
    shapes = cycle(shape for shape in SHAPES if shape != WIDE and not SHAPES[shape].delayed)
    for name, shape in zip(BUILT_IN, shapes, strict=False):
        _write_cohort(folder, shape, size)
        yield f"fit {name}", shape, f"fit cohort.csv {ROLES} --model {name} --out saved.model"
        yield f"predict {name}", shape, "predict saved.model cohort.csv --times 1,2,3"


def commands(size: Size, folder: Path) -> Commands:
    yield "--help", "", "--help"
    yield "examples", "", "examples"
    yield "datasets", "", f"datasets s4 --n {FILE_ROWS[size]}"
    write_visits(folder / "visits.csv", size)
    recipe = "--id id --time date --status status --event Dementia"
    yield "prepare", "", f"prepare visits.csv {recipe} --out prepared.csv"

    _write_cohort(folder, shape := "delayed entry", size)
    yield "check", shape, f"check cohort.csv {ROLES} --model cox-i"
    yield "report", shape, f"report cohort.csv {ROLES} --model cox-i"
    yield "subgroups", shape, f"subgroups cohort.csv {ROLES} --model cox-i --time 4"
    yield "select", shape, f"select cohort.csv {ROLES} --k 5 --splits 4"
    yield "run --dry-run", shape, "run study.yaml --dry-run"
    yield "run", shape, "run study.yaml"
    yield "run, with nothing to do", shape, "run study.yaml"
    yield "scale", shape, "scale study.yaml --workers 2 --replicates 2 --n= --p="

    fill(folder / "store", *STORES[size])
    for command in ("status", "leaderboard"):
        yield command, "", f"{command} store"
    yield "dashboard", "", "dashboard store --out report.html"
    yield "merge", "", "merge results --into store"
    yield "compact", "", "compact store"


def job_commands(size: Size, folder: Path, address: str) -> Commands:
    """These need a job server on this machine. The store is the benchmark's own."""
    # Imported here, so that the other parts are measured in a process without Ray.
    from intervalbench.study.remote import stop_job, submit_study

    _write_cohort(folder, shape := "delayed entry", size)
    yield "submit", shape, f"submit study.yaml --address {address} --store {folder / 'results'}"
    yield "status --address", "", f"status --address {address}"

    job = submit_study(folder / "study.yaml", address, folder / "stopped")
    while job.status() == "pending":
        time.sleep(0.1)
    yield "stop", shape, f"stop {job.id} --address {address}"
    stop_job(job)  # `--only` may have left the command out.


def _write_cohort(folder: Path, shape: str, size: Size) -> None:
    as_table(cohort(shape, size)).to_csv(folder / "cohort.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)
