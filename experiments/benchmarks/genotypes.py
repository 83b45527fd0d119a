"""Choosing 1,497 of 500,000 variants for 8,000 people, from a file in each format.

    python experiments/benchmarks/genotypes.py FOLDER [FILE ...]

The synthetic inputs take 15 GB. They are written to FOLDER on the first run, and kept for the next.
Each job is a new process, which reads the table and the summary statistics, matches people and
alleles, reads the variants, computes their risk score and loads one fold. The peer is
genotype_peers.py.
"""

import sys
from pathlib import Path

from genotype_inputs import CHOSEN, FILES, summary_of, write_inputs
from timing import print_table, python_cost

PEER = Path(__file__).with_name("genotype_peers.py").absolute()
JOB = """
import sys
from pathlib import Path
from intervalbench.datasets import DatasetSpec

genotypes = {"file": sys.argv[1], "gwas": sys.argv[2], "threshold": 1e-4}
entry = DatasetSpec(table="people.csv", left="left", right="right", group="id", genotypes=genotypes)
(dataset,) = entry.build(Path(), 0)
train, _ = dataset.load("fold 1")
assert train.X.shape[1] == int(sys.argv[3])
"""


def measured(folder: Path, name: str) -> tuple[object, ...]:
    write_inputs(folder, name)
    # The peer runs twice, so that both sides find the same parts of the file in the disk cache.
    *_, peer = (python_cost(PEER, name, summary_of(name), folder=folder) for _ in range(2))
    ours = python_cost("-c", JOB, name, summary_of(name), CHOSEN, folder=folder)
    return name, (folder / name).stat().st_size / 1e9, *ours, *peer, peer.seconds / ours.seconds


if __name__ == "__main__":
    rows = (measured(Path(sys.argv[1]), name) for name in sys.argv[2:] or FILES)
    header = ["File", "GB", "Seconds", "Peak MB", "Library, seconds", "Library, MB", "Ratio"]
    print_table(header, rows)
