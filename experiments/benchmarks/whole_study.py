"""Whole commands, from start to leaderboard, in this checkout and in another. About 5 minutes.

python experiments/benchmarks/whole_study.py OTHER_CHECKOUT AREDS_CSV

Both checkouts run with this Python and its libraries. AREDS_CSV is the public AREDS extract, with
the columns id, left and right.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml
from engine import SEARCHES, TRIALS_A_SEARCH, rate
from timing import print_table

HERE = Path(__file__).resolve().parents[2]
MODELS = ["icoden", "cox-i", "alasso", "rf-r"]
WARM_UP = f"""
import intervalbench as ib
from intervalbench.models.registry import make_model

cohort = ib.simulate("example", n=100)
for name in {MODELS}:
    ib.evaluate(make_model(name).fit(cohort.X, cohort.y), cohort.X, cohort.y)
"""
"""Numba compiles once for an installation, and that is no part of a command's time."""


def python(checkout: Path, *arguments: object) -> float:
    """The wall time of Python with these arguments and that checkout's code."""
    path = os.pathsep.join(str(checkout / folder) for folder in ("platform", "dashboards"))
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"The run in {checkout} failed:\n{done.stderr}")
    return time.perf_counter() - start


def run(checkout: Path, *arguments: object) -> tuple[float, pd.Series]:
    """The seconds that `intervalbench run` takes on two workers, and each model's mean nll."""
    with tempfile.TemporaryDirectory() as store:
        options = ("--store", store, "--workers", 2, "--gpus-per-trial", 0)
        seconds = python(checkout, "-m", "intervalbench", "run", *arguments, *options)
        scores = pd.read_parquet(Path(store, "scores"), columns=["model", "nll"])
    return seconds, scores.groupby("model")["nll"].mean()


def compare(name: str, other: Path, *arguments: object) -> list[object]:
    (before, old_nll), (after, new_nll) = run(other, *arguments), run(HERE, *arguments)
    shared = [model for model in MODELS if model in old_nll]
    nll = ", ".join(f"{model} {old_nll[model]:.3f} to {new_nll[model]:.3f}" for model in shared)
    return [name, before, after, after / before, nll]


def main(other: Path, areds: Path) -> None:
    for checkout in (other, HERE):
        python(checkout, "-c", WARM_UP)
    table = [areds, "--left", "left", "--right", "right", "--group", "id"]
    table += ["--models", ",".join(MODELS), "--folds", 5, "--trials", 8]
    dataset = {"simulate": {"scenario": "s2", "p": 20}, "split": {"replicates": SEARCHES}}
    model = {"model": "icoden", "search": {"trials": TRIALS_A_SEARCH}}
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "searches.yaml")
        study.write_text(yaml.safe_dump({"datasets": [dataset], "models": [model]}))
        jobs = {
            "The README's command on AREDS": table,
            f"{SEARCHES} ICODEN searches of {TRIALS_A_SEARCH} trials": [study],
        }
        print_table(
            ["Job", "The other (s)", "This one (s)", "Share of the time", "Held-out `nll`"],
            (compare(name, other, *arguments) for name, arguments in jobs.items()),
        )
    print()
    rate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other_checkout", type=Path)
    parser.add_argument("areds_csv", type=Path)
    given = parser.parse_args()
    if not (given.other_checkout / "platform/intervalbench").is_dir():
        parser.error(f"{given.other_checkout} isn't a checkout of intervalbench.")
    if not given.areds_csv.is_file():
        parser.error(f"There is no file {given.areds_csv}.")
    main(given.other_checkout.resolve(), given.areds_csv.resolve())
