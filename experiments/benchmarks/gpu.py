"""Check ICODEN on a CUDA card against the CPU, and time it on the searches of the paper's Table 1.

python experiments/benchmarks/gpu.py                   # everything
python experiments/benchmarks/gpu.py check packs       # the parts that need no Ray
python experiments/benchmarks/gpu.py --device cpu ...  # the same tensor code, with no card
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from timing import print_table

import intervalbench as ib
from intervalbench.models import ICODEN
from intervalbench.models.neural.devices import card_bytes, find_device
from intervalbench.models.neural.pack import Member
from intervalbench.study.plan import make_plan
from intervalbench.study.study_file import validate_study

EPOCHS = 4
"""Every trial of a search trains for at least this many."""
CHECKED_TRIALS = 8


def table_1(options: argparse.Namespace, **params: Any) -> dict[str, Any]:
    """One setting of Table 1, with ICODEN alone."""
    simulate = {"scenario": options.scenario, "p": options.p, "n": 1000}
    return {
        "datasets": [{"simulate": simulate, "split": {"replicates": options.replicates}}],
        "models": [{"model": "icoden", "params": params, "search": {"trials": options.trials}}],
    }


def trials(options: argparse.Namespace, count: int, **params: Any) -> list[Member]:
    """The study's first trials, search by search, cut short at `EPOCHS`."""
    plan, members = make_plan(validate_study(table_1(options))), []
    for job in (job for job in plan.jobs if job.configured.spec.search):
        train, _ = plan.datasets[job.dataset].load(job.split, None)
        for settings in job.configured.candidates(job.seed):
            model = ICODEN(random_state=job.seed, **settings | params | {"max_epochs": EPOCHS})
            members.append((model, train.X, train.y, None))
        if len(members) >= count:
            break
    return members[:count]


def train(members: list[Member]) -> np.ndarray:
    """Each member's validation loss after each epoch, as one pack. NaN after a divergence."""
    pack, losses = ICODEN.pack(members), np.full((len(members), EPOCHS), np.nan)
    for epoch in range(EPOCHS):
        for member, result in pack.step().items():
            if isinstance(result, float):
                losses[member, epoch] = result
            elif not isinstance(result, FloatingPointError):
                raise RuntimeError(f"Trial {member} failed.") from result
    return losses


def check(options: argparse.Namespace) -> None:
    """Training magnifies rounding, so every trial is compared early, and the typical one late."""
    stacked = train(trials(options, CHECKED_TRIALS, device=options.device, solver="tensor"))
    rows = []
    for name, solver in (("CPU tensors, each trial alone", "tensor"), ("CPU kernel", "fast")):
        members = trials(options, CHECKED_TRIALS, device="cpu", solver=solver)
        gaps = np.abs(stacked - np.vstack([train([member]) for member in members]))
        first, last = float(gaps[:, 0].max()), float(np.median(gaps[:, -1]))
        rows.append([name, first, last, "yes" if first < 0.05 and last < 0.01 else "NO"])
    gaps = ["Largest gap in loss, epoch 1", f"Median gap, epoch {EPOCHS}"]
    print_table([f"A pack on {options.device}, against", *gaps, "Agrees"], rows)
    if any(row[-1] == "NO" for row in rows):
        sys.exit("The device disagrees with the CPU.")


def packs(options: argparse.Namespace) -> None:
    """Wall time, with setting up. Reading each epoch's losses waits for the card."""

    def rate(count: int, **params: Any) -> float:
        members = trials(options, count, **params)
        start = time.perf_counter()
        epochs = np.isfinite(train(members)).sum()
        return float(epochs / (time.perf_counter() - start))

    def rows() -> Iterator[list[object]]:
        on_card = find_device(options.device).type == "cuda"
        rate(1, device="cpu")
        kernel = rate(options.trials, device="cpu")
        yield ["One core, kernel", options.trials, kernel, 1, "", ""]
        rate(1, device=options.device, solver="tensor")
        everyone = trials(options, options.replicates * options.trials, solver="tensor")
        needed = np.cumsum([model.pack_bytes(*X.shape) for model, X, _, _ in everyone])
        most = int((needed <= card_bytes(1.0)).sum()) if on_card else len(everyone)
        for count in sorted({1, *(max(most // share, 1) for share in (16, 4, 1))}):
            if on_card:
                torch.cuda.reset_peak_memory_stats()
            found = rate(count, device=options.device, solver="tensor")
            used = torch.cuda.max_memory_reserved() / 1e9 if on_card else ""
            yield [options.device, count, found, found / kernel, needed[count - 1] / 1e9, used]

    memory = ["Estimate (GB)", "Reserved (GB)"]
    print_table(["Where", "Trials", "Epochs a second", "Kernel workers' worth", *memory], rows())


def study(options: argparse.Namespace) -> None:
    """Wall time of `run_study`, with Ray's start."""
    runs = {"CPUs only": (0, {})}
    if find_device(options.device).type == "cuda":
        runs |= {"Card only": (1, {}), "The default: both": (None, {})}
    else:
        runs["CPU tensors"] = 0, {"solver": "tensor"}

    def rows() -> Iterator[list[object]]:
        on_cpus = None
        for name, (share, params) in runs.items():
            with tempfile.TemporaryDirectory() as store:
                start = time.perf_counter()
                scores = ib.run_study(
                    table_1(options, **params),
                    store,
                    workers=options.workers,
                    gpus_per_trial=share,
                    quiet=True,
                )
                seconds = time.perf_counter() - start
            on_cpus, scores = on_cpus or seconds, scores[scores["model"] == "icoden"]
            worth, done = options.workers * on_cpus / seconds, scores["nll"].notna().sum()
            yield [name, seconds, worth, f"{done} of {len(scores)}", f"{scores['nll'].mean():.4f}"]

    header = ["Seconds", "Kernel workers' worth", "Searches scored", "Mean held-out nll"]
    print_table([f"With {options.workers} workers", *header], rows())


def main() -> None:
    parts = {part.__name__: part for part in (check, packs, study)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(parts)}. By default, all.")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--scenario", default="s1", choices=["s1", "s2", "s3", "s4"])
    parser.add_argument("--p", type=int, default=20)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--trials", type=int, default=32)
    parser.add_argument("--workers", type=int, default=min(16, os.cpu_count() or 1))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part called {', '.join(sorted(unknown))}.")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no CUDA card. --device cpu runs the same code without one.")
    print(torch.cuda.get_device_name() if options.device == "cuda" else "CPU", torch.__version__)
    for name in options.parts or parts:
        print()
        parts[name](options)


if __name__ == "__main__":
    main()
