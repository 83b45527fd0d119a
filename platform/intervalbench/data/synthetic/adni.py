"""A synthetic ADNI-like cohort, with the margins of the ICODEN paper's Table 2."""

from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data.synthetic import follow_up
from intervalbench.data.synthetic.follow_up import clipped_normal, shuffled_counts
from intervalbench.data.synthetic.genome import make_genome, write_ssf

PHASES = {"ADNI1": 703, "ADNIGO": 114, "ADNI2": 619, "ADNI3": 304}
PHASE_START = {"ADNI1": 2005, "ADNIGO": 2009, "ADNI2": 2011, "ADNI3": 2016}
PREVALENT, INCIDENT = 300, 342
SNPS_PASSING = {1e-5: 71, 1e-4: 371, 2e-4: 623}
ORIGIN = 55


def write(folder: Path, seed: int) -> None:
    """Write the visits, the prepared table, the genotypes and the GWAS summary into a folder."""
    rng = np.random.default_rng([seed, 1])
    people = _people(rng)
    genome = make_genome(2000, 80, 0.9, rng)
    counts = genome.draw(len(people), rng)
    apoe, male = people["APOE4"].to_numpy(), (people["PTGENDER"] == "Male").to_numpy()
    risk = (
        genome.risk(counts) + 0.9 * apoe + 0.1 * male - 0.05 * (people["PTEDUCAT"].to_numpy() - 16)
    )
    # Carriers' hazard rises earlier and less steeply, so the hazards are not proportional.
    shape = np.where(apoe > 0, 2.2, 3.0)
    age = people["AGE"].to_numpy() - ORIGIN
    onset = _onset(risk, shape, age, (people["COLPROT"] == "ADNIGO").to_numpy(), rng) - age

    visits = follow_up.yearly_visits(len(people), rng)
    _, _, attended = follow_up.observe(onset, visits, rng.uniform(0.1, 1, len(people)), INCIDENT)
    start = people["COLPROT"].map(PHASE_START).to_numpy() + rng.uniform(0, 2, len(people))
    table = follow_up.adnimerge(*follow_up.visit_rows(people, visits, attended, onset, start))
    covariates = ["PTGENDER", "PTEDUCAT", "APOE4"]
    follow_up.write_prepared(
        table, folder / "synthetic_adni.csv", "adnimerge-age", covariates=covariates
    )
    genome.write_bed(folder / "synthetic_adni.bed", people["RID"].tolist(), counts, rng)
    write_ssf(genome.gwas(SNPS_PASSING, rng), folder / "synthetic_adni_gwas.tsv.gz")
    baseline = people[["RID", "AGE", *covariates]]
    baseline.to_csv(folder / "synthetic_adni_baseline.csv", index=False)


def _people(rng: np.random.Generator) -> pd.DataFrame:
    n = sum(PHASES.values())
    columns = {
        "RID": np.arange(1, n + 1),
        "COLPROT": shuffled_counts(PHASES, rng),
        "AGE": clipped_normal(73.5, 7.1, 55.1, 91.4, n, rng).round(1),
        "PTGENDER": shuffled_counts({"Female": 780, "Male": 960}, rng),
        "PTEDUCAT": clipped_normal(16.1, 2.8, 4, 20, n, rng).round(),
        "APOE4": shuffled_counts({0: 941, 1: 637, 2: 162}, rng),
        "DX": rng.choice(["CN", "MCI"], n),
    }
    return pd.DataFrame(columns)


def _onset(
    risk: Floats, shape: Floats, age: Floats, truncated: Mask, rng: np.random.Generator
) -> Floats:
    """Each onset, in years since ORIGIN, scaled to give the paper's number of prevalent cases.

    People with delayed entry are never prevalent: their onset is drawn given that it follows entry.
    """
    times = follow_up.onset_times(risk, shape, rng)
    scale = np.sort((age / times)[~truncated])[-PREVALENT - 1 : -PREVALENT + 1].mean()
    # H(T) is exponential, and so memoryless. Adding H(entry) to it conditions on T > entry.
    conditioned = ((age / scale) ** shape + times**shape) ** (1 / shape)
    return scale * np.where(truncated, conditioned, times)
