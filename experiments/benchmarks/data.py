"""Reading tables, preparing visits and choosing SNPs, beside the scripts that they replace.

Each peer is the plain pandas or bed-reader script for the job, and checks nothing. The inputs
are synthetic, and take 1.2 GB in the temporary folder.
"""

import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from bed_reader import open_bed
from pyarrow import csv
from timing import cpu_seconds, print_table

from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.data.visits import Recipe, prepare
from intervalbench.datasets import DatasetSpec

PEOPLE, SNPS, CHOSEN, SCANNED = 8000, 500_000, 1497, 20_000
RNG = np.random.default_rng(0)
Row = tuple[str, float, float, float]


def write(frame: pd.DataFrame, path: Path, separator: str = ",", header: bool = True) -> Path:
    options = csv.WriteOptions(include_header=header, delimiter=separator, quoting_style="none")
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, options)
    return path


def outcomes(n: int) -> pd.DataFrame:
    left = RNG.exponential(size=n).round(3) + 0.01
    right = np.where(RNG.random(n) < 0.5, left + 1, np.inf)
    return pd.DataFrame({"id": np.arange(n), "left": left, "right": right})


def compared(job: str, ours: Callable[[], object], peer: Callable[[], object]) -> Row:
    our_time, peer_time = cpu_seconds(ours, 2), cpu_seconds(peer, 2)
    return job, our_time, peer_time, peer_time / our_time


def tables(folder: Path) -> Iterator[Row]:
    for n, p in [(1000, 20), (30_000, 30), (300_000, 30), (PEOPLE, 1500), (300, 15_000)]:
        values = RNG.integers(3, size=(n, p)) if p > 100 else RNG.normal(size=(n, p)).round(4)
        path = write(outcomes(n).join(pd.DataFrame(values).add_prefix("x")), folder / "table.csv")
        roles = Roles(left="left", right="right")
        ours = partial(lambda path, roles: to_cohort(read_table(path), roles), path, roles)
        yield compared(f"CSV to cohort, {n:,} x {p:,}", ours, partial(pd.read_csv, path))


def intervals_by_hand(path: Path) -> pd.DataFrame:
    visits = pd.read_csv(path).sort_values("years")
    onset = visits["years"].where(visits["ill"] == 1).groupby(visits["id"]).transform("min")
    free = visits["years"].where(~(visits["years"] >= onset))
    ends = pd.DataFrame({"left": free, "right": onset}).groupby(visits["id"]).max()
    return visits.drop_duplicates("id").join(ends, on="id")


def visits(folder: Path) -> Iterator[Row]:
    recipe = Recipe(id=["id"], time=["years"], status="ill", event=["1"])
    for people in (2000, 20_000):
        years = np.tile(np.arange(5), people)
        ill = years > np.repeat(RNG.exponential(5, people), 5)
        keys = {"id": np.repeat(np.arange(people), 5), "years": years, "ill": ill.astype(int)}
        measures = pd.DataFrame(RNG.integers(30, size=(len(years), 100))).add_prefix("x")
        path = write(pd.DataFrame(keys).join(measures).sample(frac=1), folder / "visits.csv")
        ours = partial(lambda path: prepare(read_table(path), recipe), path)
        job = f"prepare, {len(years):,} visits x 100"
        yield compared(job, ours, partial(intervals_by_hand, path))


def write_genotypes(folder: Path, name: str, snps: int) -> pd.DataFrame:
    with (folder / f"{name}.bed").open("wb") as file:
        file.write(bytes([0x6C, 0x1B, 1]))
        calls = RNG.choice(np.array([0, 2, 3], np.uint8), (1000, PEOPLE // 4, 4))
        block = (calls << np.arange(0, 8, 2, dtype=np.uint8)).sum(axis=2, dtype=np.uint8).tobytes()
        for _ in range(snps // 1000):
            file.write(block)
    ids = np.char.add("rs", np.arange(snps).astype(str))
    bim = {"chromosome": 1, "rsid": ids, "cm": 0, "base_pair_location": np.arange(snps) + 1}
    variants = pd.DataFrame(bim | {"effect_allele": "A", "other_allele": "G"})
    write(variants, folder / f"{name}.bim", "\t", header=False)
    people = RNG.permutation(PEOPLE)
    fam = pd.DataFrame({"f": people, "i": people, "pat": 0, "mat": 0, "sex": 0, "y": -9})
    write(fam, folder / f"{name}.fam", " ", header=False)
    return variants


def entry(**genotypes: object) -> DatasetSpec:
    keys = {"table": "people.csv", "left": "left", "right": "right", "group": "id"}
    return DatasetSpec.model_validate({**keys, "genotypes": genotypes})


def choose(folder: Path) -> None:
    (dataset,) = entry(file="g.bed", gwas="gwas.tsv", threshold=1e-4).build(folder, 0)
    assert dataset.p == CHOSEN


def choose_by_hand(folder: Path) -> None:
    summary, bed = pd.read_csv(folder / "gwas.tsv", sep="\t"), open_bed(folder / "g.bed")
    wanted = pd.Index(bed.sid).isin(summary["rsid"][summary["p_value"] < 1e-4])
    counts = pd.DataFrame(bed.read(np.s_[:, wanted], num_threads=1), bed.iid.astype(int))
    pd.read_csv(folder / "people.csv").join(counts, on="id")


def scan(folder: Path) -> None:
    entry(file="scan.bed", threshold=1e-3).build(folder, 0)[0].load("fold 1")


def measured(job: Callable[[Path], None], folder: Path) -> tuple[float, float]:
    start = time.process_time()
    job(folder)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def write_genetic_inputs(folder: Path) -> None:
    write(outcomes(PEOPLE), folder / "people.csv")
    p = RNG.uniform(1e-3, 1, SNPS)
    p[RNG.choice(SNPS, CHOSEN, replace=False)] = 1e-6
    summary = write_genotypes(folder, "g", SNPS).assign(beta=RNG.normal(size=SNPS), p_value=p)
    write(summary, folder / "gwas.tsv", "\t")
    write_genotypes(folder, "scan", SCANNED)


def genotypes(folder: Path) -> Iterator[tuple[str, float, float]]:
    jobs = {
        f"{CHOSEN:,} of {SNPS:,} SNPs for {PEOPLE:,} people, from a summary": choose,
        "The same with pandas and bed-reader, with no allele checks": choose_by_hand,
        f"Reading {SCANNED:,} SNPs for {PEOPLE:,} people, and one fold's scan": scan,
    }
    # A fresh process for each job gives each its own peak memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        pool.submit(write_genetic_inputs, folder).result()
        for name, job in jobs.items():
            yield name, *pool.submit(measured, job, folder).result()


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        print_table(["Job", "CPU seconds", "Peak MB"], genotypes(Path(name)))
        print()
        rows = (row for part in (tables, visits) for row in part(Path(name)))
        print_table(["Job", "Ours, CPU seconds", "pandas", "Ratio"], rows)
