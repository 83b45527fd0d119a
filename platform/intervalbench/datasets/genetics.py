"""The ``genotypes:`` key: SNPs chosen by a GWAS threshold, or by a scan inside each fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from intervalbench.arrays import Floats, Integers
from intervalbench.data import limits
from intervalbench.data.genotypes.alleles import match_variants, read_aligned
from intervalbench.data.genotypes.panel import VARIANT_FIELDS
from intervalbench.data.genotypes.plink import GenotypeFile
from intervalbench.data.genotypes.summaries import below, read_summary
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.datasets.snps import SNPS_AT_A_TIME, Counts, Scan, Snps, pack
from intervalbench.errors import InputError

Probability = Annotated[float, Field(gt=0, le=1)]


class GenotypeSpec(Settings):
    file: str
    id: str | None = None
    gwas: str | None = None
    threshold: OneOrMore[Probability] = Field(default=[], max_length=limits.SETTINGS)
    grs: Probability | str | None = Field(default=None, union_mode="left_to_right")
    """The risk score's own threshold, or a file of weights. By default, the data set's SNPs."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.gwas and not self.threshold:
            raise ValueError("`gwas` needs a `threshold`, such as 1e-5")
        if isinstance(self.grs, float) and not self.gwas:
            raise ValueError("a threshold for `grs` needs `gwas`")
        return self


@dataclass(frozen=True, eq=False)
class Genotyped:
    """Where a cohort's rows are in their genotype files. The first file defines the variants."""

    parts: list[tuple[GenotypeFile, Integers]]
    notes: list[str]

    @property
    def file(self) -> GenotypeFile:
        return self.parts[0][0]

    def __len__(self) -> int:
        return sum(len(people) for _, people in self.parts)

    def read(self, positions: Integers) -> Floats:
        variants = self.file.variants.iloc[positions]
        blocks = [
            file.read(people, positions)
            if file is self.file
            else read_aligned(file, people, variants, self.notes)
            for file, people in self.parts
        ]
        return blocks[0] if len(blocks) == 1 else np.vstack(blocks)

    def counts(self, positions: Integers) -> Counts:
        advice = "Choose fewer SNPs with `threshold`."
        limits.require_within(len(positions), limits.COLUMNS, "SNPs", advice)
        limits.require_within(len(positions) * len(self), limits.CELLS, "genotypes", advice)
        return Counts(self.file.variants.iloc[positions][VARIANT_FIELDS], self.read(positions))


def snp_sets(spec: GenotypeSpec, rows: Genotyped, find: Callable[[str], Path]) -> Iterator[Snps]:
    """One set of SNPs for each threshold."""
    thresholds = list(dict.fromkeys(spec.threshold))
    scoring = _matched(find(spec.grs), None, rows) if isinstance(spec.grs, str) else None
    if spec.gwas is None:
        if not thresholds:
            yield _with_score(rows.counts(np.arange(len(rows.file.variants))), None, scoring, rows)
            return
        packed = _packed(rows)
        for threshold in thresholds:
            yield _with_score(Scan(rows.file.variants, packed, threshold), threshold, scoring, rows)
        return
    own_threshold = [spec.grs] if isinstance(spec.grs, float) else []
    hits = _matched(find(spec.gwas), max(thresholds + own_threshold), rows)
    if own_threshold:
        scoring = _passing(hits, own_threshold[0], spec.gwas)
    for threshold in thresholds:
        chosen = _passing(hits, threshold, spec.gwas)
        counts = rows.counts(chosen["position"].to_numpy())
        has_weights = _scorable(chosen).any()
        default = chosen if has_weights else None
        yield _with_score(counts, threshold, default if scoring is None else scoring, rows)


def _matched(path: Path, threshold: float | None, rows: Genotyped) -> pd.DataFrame:
    """The summary's variants that are in the genotype file, in that file's order."""
    summary = read_summary(path, threshold)
    hits = summary.join(match_variants(summary, rows.file.variants), how="inner")
    if lost := len(summary) - len(hits):
        rows.notes.append(
            f"{lost:,} of the {len(summary):,} variants chosen from {path.name} are not in "
            f"{rows.file.path.name}, or have other alleles there."
        )
    return hits.drop_duplicates("position").sort_values("position")


def _passing(hits: pd.DataFrame, threshold: float, gwas: str) -> pd.DataFrame:
    chosen = hits[below(hits["minus_log_p"].to_numpy(), threshold)]
    if chosen.empty:
        raise InputError(
            f"No variant with P below {threshold:g} in {Path(gwas).name} is in the genotype file. "
            "Raise the threshold, or check that the two use the same ids or genome build."
        )
    return chosen


def _scorable(hits: pd.DataFrame) -> pd.Series:
    return np.isfinite(hits["weight"]) & (hits["allele"] != "") & ~hits["unsure"]


def _with_score(
    chosen: Counts | Scan, threshold: float | None, hits: pd.DataFrame | None, rows: Genotyped
) -> Snps:
    if hits is None:
        return Snps(chosen, threshold)
    usable = hits[_scorable(hits)]
    if usable.empty:
        raise InputError("No variant of `grs` has an effect allele, a weight and genotypes.")
    if left_out := len(hits) - len(usable):
        rows.notes.append(
            f"The risk score omits {left_out:,} SNP(s) of unsure strand or no weight."
        )
    positions = usable["position"].to_numpy()
    reusable = isinstance(chosen, Counts) and np.array_equal(chosen.variants.index, positions)
    scored = chosen if reusable and isinstance(chosen, Counts) else rows.counts(positions)
    # Counting the other allele turns the weight round, and moves every score by one constant.
    weights = np.where(usable["swapped"], -1, 1) * usable["weight"].to_numpy()
    return Snps(chosen, threshold, scored, weights)


def _packed(rows: Genotyped) -> Integers:
    total = len(rows.file.variants)
    advice = "Thin the SNPs with PLINK first, or choose them from a `gwas` file."
    limits.require_within(total * len(rows), limits.SCANNED_GENOTYPES, "genotypes to scan", advice)
    packed = np.empty((len(rows), total), np.int8, order="F")
    for start in range(0, total, SNPS_AT_A_TIME):
        positions = np.arange(start, min(start + SNPS_AT_A_TIME, total))
        packed[:, start : start + SNPS_AT_A_TIME] = pack(rows.read(positions))
    return packed
