"""How long `intervalbench predict` takes from start to exit, with a saved Cox-I model."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import print_table

from intervalbench import simulate
from intervalbench.models import IntervalCox
from intervalbench.store.saved_model import save_model

SIZES = [(10, 20), (1000, 20), (1000, 162), (100_000, 20)]


def seconds(command: list[str]) -> tuple[float, float]:
    """The command's CPU time and wall time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - start


def rows(folder: Path) -> Iterator[list[object]]:
    model, table = folder / "cox.model", folder / "new.csv"
    command = [sys.executable, "-m", "intervalbench", "predict", str(model), str(table)]
    for n, p in SIZES:
        train = simulate("s1", 2000, p, calibrated=True)
        save_model(IntervalCox().fit(train.X, train.y), model)
        simulate("s1", max(n, 100), p, seed=1, calibrated=True).X[:n].to_csv(table, index=False)
        yield [n, p, *min(seconds([*command, "--times", "0.5,1,1.5"]) for _ in range(3))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Rows", "Predictors", "CPU (s)", "Wall (s)"], rows(Path(scratch)))
