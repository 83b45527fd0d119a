"""Synthetic SNPs in linkage disequilibrium, and a GWAS of them in other people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from intervalbench.arrays import Floats, Integers

BLOCK = 10
NEIGHBOUR_CORRELATION = 0.9
GWAS_PEOPLE = 6000
MISSING_CALLS = 0.002


@dataclass(frozen=True, eq=False)
class Genome:
    """Synthetic SNPs, in blocks of linkage disequilibrium, with their true effects."""

    variants: pd.DataFrame
    """Columns id, chromosome, position, allele, other and frequency."""
    effects: Floats
    """The log hazard ratio of each copy of ``allele``."""

    def draw(self, people: int, rng: np.random.Generator) -> Integers:
        """Draw allele counts, of shape (people, SNPs).

        A haplotype has the allele where a latent AR(1) series, restarted in each block, is low
        enough.
        """
        cuts = scipy.special.ndtri(self.variants["frequency"].to_numpy()).reshape(-1, BLOCK, 1)
        counts = np.empty((len(cuts), BLOCK, people), np.int8)
        latent = np.zeros((2, len(cuts), people), np.float32)
        for j in range(BLOCK):
            kept = NEIGHBOUR_CORRELATION if j else 0.0
            latent *= kept
            latent += (1 - kept**2) ** 0.5 * rng.standard_normal(latent.shape, np.float32)
            counts[:, j] = (latent < cuts[:, j]).sum(axis=0)
        return counts.reshape(-1, people).T

    def risk(self, counts: Integers) -> Floats:
        """Each person's genetic log hazard ratio, centred on the population's mean."""
        causal = np.flatnonzero(self.effects)
        expected = 2 * self.variants["frequency"].to_numpy()[causal]
        return (counts[:, causal] - expected) @ self.effects[causal]

    def gwas(self, passing: Mapping[float, int], rng: np.random.Generator) -> pd.DataFrame:
        """Each SNP's own regression of log onset time, in an independent draw of people.

        The P values keep that draw's order, and are rescaled so that each threshold in ``passing``
        selects its number of SNPs. About half the rows report the other allele.
        """
        counts = self.draw(GWAS_PEOPLE, rng)
        earliness = self.risk(counts) + rng.gumbel(size=GWAS_PEOPLE)
        centred = counts - counts.mean(axis=0, dtype=np.float32)
        spread = np.einsum("ij,ij->j", centred, centred)
        beta = earliness.astype(np.float32) @ centred / spread
        rank = np.argsort(np.argsort(-np.abs(beta) * np.sqrt(spread), kind="stable")) + 1
        ranks = [1, *(count + 0.5 for count in passing.values()), len(rank)]
        p = 10 ** np.interp(np.log(rank), np.log(ranks), np.log10([1e-40, *passing, 1]))
        swap = rng.random(len(beta)) < 0.5
        return self.variants.assign(
            allele=self.variants["allele"].where(~swap, self.variants["other"]),
            other=self.variants["other"].where(~swap, self.variants["allele"]),
            beta=np.where(swap, -beta, beta).astype(float).round(4),
            p=[f"{each:.4e}" for each in p],
        )

    def write_bed(
        self, path: Path, ids: Sequence[object], counts: Integers, rng: np.random.Generator
    ) -> None:
        """Write PLINK files. As in real ones, a few calls are missing and people are reordered."""
        from bed_reader import to_bed

        order = rng.permutation(len(ids))
        calls = counts[order]
        calls.flat[rng.integers(calls.size, size=round(MISSING_CALLS * calls.size))] = -127
        people = [str(ids[row]) for row in order]
        names = {"sid": "id", "bp_position": "position", "allele_1": "allele", "allele_2": "other"}
        properties = {name: self.variants[column].tolist() for name, column in names.items()}
        properties |= {"chromosome": self.variants["chromosome"].astype(str).tolist()}
        to_bed(path, calls, properties | {"fid": people, "iid": people}, num_threads=1)


def make_genome(snps: int, causal: int, risk_sd: float, rng: np.random.Generator) -> Genome:
    """Draw a genome in which ``causal`` blocks each hold one SNP with an effect.

    A few effects are large and most are small. The genetic log hazard ratio has the SD ``risk_sd``.
    """
    frequency = np.repeat(rng.uniform(0.12, 0.45, snps // BLOCK), BLOCK)
    frequency *= rng.uniform(0.85, 1.1, snps)
    pairs = rng.choice(["AG", "GA", "CT", "TC", "AC", "GT"], snps)
    index = np.arange(snps)
    variants = {
        "id": [f"synthetic{j + 1}" for j in index],
        "chromosome": 1 + index // BLOCK * 22 // (snps // BLOCK),
        "position": 1_000_000 * (1 + index // BLOCK) + 5000 * (index % BLOCK),
        "allele": [pair[0] for pair in pairs],
        "other": [pair[1] for pair in pairs],
        "frequency": frequency,
    }
    effects = np.zeros(snps)
    chosen = rng.choice(snps // BLOCK, causal, replace=False) * BLOCK + BLOCK // 2
    effects[chosen] = rng.choice([-1, 1], causal) / np.sqrt(np.arange(1, causal + 1))
    effects *= risk_sd / np.sqrt(effects**2 @ (2 * frequency * (1 - frequency)))
    return Genome(pd.DataFrame(variants), effects)


def write_ssf(summary: pd.DataFrame, path: Path) -> None:
    """Write summary statistics in the GWAS Catalog's GWAS-SSF format."""
    names = {"chromosome": "chromosome", "position": "base_pair_location"}
    names |= {"allele": "effect_allele", "other": "other_allele", "beta": "beta"}
    names |= {"p": "p_value", "id": "variant_id"}
    compression = {"method": "gzip", "mtime": 0} if path.suffix == ".gz" else None
    table = summary[list(names)].rename(columns=names)
    table.to_csv(path, sep="\t", index=False, compression=compression)


def write_glm(summary: pd.DataFrame, path: Path) -> None:
    """Write summary statistics in the format of PLINK 2's ``--glm``."""
    columns = {
        "#CHROM": summary["chromosome"],
        "POS": summary["position"],
        "ID": summary["id"],
        "REF": summary["other"],
        "ALT": summary["allele"],
        "A1": summary["allele"],
        "TEST": "ADD",
        "OBS_CT": GWAS_PEOPLE,
        "BETA": summary["beta"],
        "P": summary["p"],
    }
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
