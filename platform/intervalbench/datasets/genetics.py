"""Choosing a cohort's SNPs: by a GWAS threshold, from a file of weights, or by a scan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data import limits
from intervalbench.data.genotypes.aligned import AlignedGenotypes
from intervalbench.data.genotypes.alleles import completed, match_variants
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.data.genotypes.scores import TURNED_ROUND, variant_blocks
from intervalbench.data.genotypes.summaries import SummaryReader, below
from intervalbench.data.genotypes.variants import VARIANT_FIELDS
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.packing import as_dosages, pack
from intervalbench.datasets.risk_score import ReadCounts, RiskScore
from intervalbench.datasets.snps import Counts, Scan, Snps
from intervalbench.errors import InputError

_FEWER = "Choose fewer with `threshold`, or use only the risk score with `snps: false`."
_THINNER = "Thin the SNPs with PLINK first, or choose them from a `gwas` file."


@dataclass(frozen=True, eq=False)
class Genotyped:
    """Where a cohort's rows are in their genotype files.

    Attributes
    ----------
    parts : list of (Genotypes, ndarray)
        For the training cohort and then each external one, its files and each row's position among
        their people. The first part's files define the variants.
    notes : list of str
        Messages for the user, which reading adds to.
    """

    parts: list[tuple[Genotypes, Integers]]
    notes: list[str]

    @property
    def genotypes(self) -> Genotypes:
        """The training cohort's files."""
        return self.parts[0][0]

    def __len__(self) -> int:
        return sum(len(people) for _, people in self.parts)

    def reader(self, variants: pd.DataFrame) -> ReadCounts:
        """A function that reads these variants, with other cohorts' alleles aligned to them."""
        others = dict.fromkeys(files for files, _ in self.parts if files is not self.genotypes)
        aligned = {files: AlignedGenotypes(files, variants, self.notes) for files in others}

        def read(rows: Integers) -> Floats:
            counts = [
                aligned[files].read(people, rows)
                if files in aligned
                else files.read(people, variants.iloc[rows])
                for files, people in self.parts
            ]
            return counts[0] if len(counts) == 1 else np.vstack(counts)

        return read

    def counts(self, variants: pd.DataFrame) -> Counts:
        """Read these variants, to be predictors."""
        limits.require_within(len(variants), limits.COLUMNS, "SNPs", _FEWER)
        limits.require_within(len(variants) * len(self), limits.CELLS, "genotypes", _FEWER)
        if variants.empty:
            return Counts(variants, np.empty((len(self), 0), np.float32))
        return Counts(variants, self.reader(variants)(np.arange(len(variants))))


def snp_sets(spec: GenotypeSpec, rows: Genotyped, find: Callable[[str], Path]) -> Iterator[Snps]:
    """One set of SNPs for each threshold, or a single set if there is no threshold.

    ``find`` turns a name in ``spec`` into a path. What was matched, flipped and dropped is added to
    ``rows.notes``.
    """
    score, thresholds = None, list(dict.fromkeys(spec.threshold))
    if isinstance(spec.grs, str):
        weights = SummaryReader(find(spec.grs), spec.grs_columns, "grs_columns")
        score = _score(_matched(weights, None, rows), rows)
    if spec.gwas is None:
        yield from _without_gwas(spec, thresholds, rows, score)
        return
    summary = SummaryReader(find(spec.gwas), spec.gwas_columns, "gwas_columns", spec.gwas_test)
    own = [spec.grs] if isinstance(spec.grs, float) else []
    # The summary is read once, at the loosest threshold that anything needs.
    loosest = max(thresholds + own) if thresholds or (own and not spec.snps) else None
    hits = _matched(summary, loosest, rows)
    if own:
        score = _score(_passing(hits, own[0], spec.gwas), rows)
    cuts: list[float | None] = [*thresholds] or [None]
    for threshold in cuts:
        chosen = _passing(hits, threshold, spec.gwas)
        counts = rows.counts(chosen if spec.snps else chosen[:0])
        if score is None and (_scorable(chosen).any() or not spec.snps):
            yield Snps(counts, threshold, _score(chosen, rows, counts if spec.snps else None))
        else:
            yield Snps(counts, threshold, score)


def _without_gwas(
    spec: GenotypeSpec, thresholds: list[float], rows: Genotyped, score: RiskScore | None
) -> Iterator[Snps]:
    if score is not None and not spec.snps:
        yield Snps(rows.counts(score.variants[:0]), None, score)
    elif not thresholds:
        most = min(limits.COLUMNS, limits.CELLS // len(rows))
        variants = rows.genotypes.all_variants(most, f"SNPs for {len(rows):,} people", _FEWER)
        yield Snps(rows.counts(variants), None, score)
    else:
        most = min(limits.VARIANTS, limits.SCANNED_GENOTYPES // len(rows))
        variants = rows.genotypes.all_variants(
            most, f"SNPs to scan for {len(rows):,} people", _THINNER
        )
        packed = _packed(variants, rows)
        yield from (Snps(Scan(variants, packed, each), each, score) for each in thresholds)


def _matched(reader: SummaryReader, threshold: float | None, rows: Genotyped) -> pd.DataFrame:
    """The genotype files' variants that the summary chooses, in the files' order.

    Each has its P value, and its weight and coding for the allele that the files count.
    """
    summary = reader.read(threshold)
    if summary.empty and threshold is not None:
        raise InputError(
            f"No variant in {reader.path.name} has P below {threshold:g}.{reader.unused_rows()} "
            "Raise the `threshold` (--threshold)."
        )
    wanted = summary.drop_duplicates([*VARIANT_FIELDS, "ref"], ignore_index=True)
    variants = rows.genotypes.candidates(wanted)
    matches = match_variants(wanted, variants)
    # The summary has the most significant first, so that is the one kept of any repeats.
    found = matches.found.drop_duplicates("variant")
    matches.dropped["listed twice"] = len(summary) - len(wanted) + len(matches.found) - len(found)
    counts = replace(matches, found=found).counts() + reader.unused_rows()
    if found.empty:
        raise _none_matched(threshold, reader.path.name, counts)
    test = f" (test {reader.test})" if reader.test not in (None, "ADD") else ""
    rows.notes.append(
        f"{len(found):,} of the {len(summary):,} variants{_with_p(threshold)} in "
        f"{reader.path.name}{test} are matched in {rows.genotypes.name}.{counts}"
    )
    effects = wanted[["weight", "coding", "minus_log_p"]].join(found, how="inner")
    # Counting the other allele turns the weight round, and moves every score by one constant.
    effects["weight"] *= np.where(effects["swapped"], -1, 1)
    effects["coding"] = effects["coding"].mask(
        effects["swapped"], effects["coding"].map(TURNED_ROUND)
    )
    effects = effects.set_index("variant")[["weight", "coding", "minus_log_p", "unsure"]]
    return completed(variants, wanted, found).join(effects, how="inner").sort_index()


def _passing(hits: pd.DataFrame, threshold: float | None, source: str) -> pd.DataFrame:
    chosen = hits if threshold is None else hits[below(hits["minus_log_p"].to_numpy(), threshold)]
    if chosen.empty:
        raise _none_matched(threshold, Path(source).name)
    return chosen


def _with_p(threshold: float | None) -> str:
    return "" if threshold is None else f" with P below {threshold:g}"


def _none_matched(threshold: float | None, source: str, counts: str = "") -> InputError:
    return InputError(
        f"No variant{_with_p(threshold)} in {source} is in the genotype file with alleles that "
        f"fit.{counts} {'Raise the threshold, or check' if threshold else 'Check'} that the two "
        "use the same ids or genome build."
    )


def _scorable(hits: pd.DataFrame) -> Mask:
    return (np.isfinite(hits["weight"]) & ~hits["unsure"]).to_numpy(bool)


def _score(hits: pd.DataFrame, rows: Genotyped, counts: Counts | None = None) -> RiskScore:
    """The risk score of these variants. ``counts`` are theirs, if those have been read."""
    usable = _scorable(hits)
    if not usable.any():
        raise InputError("No variant of the risk score has both a weight and a known strand.")
    if left_out := (~usable).sum():
        rows.notes.append(
            f"The risk score omits {left_out:,} SNP(s) of unknown strand or with no weight."
        )
    if counts is None:
        return RiskScore.read(hits[usable], rows.reader(hits[usable]), len(rows))
    columns = np.flatnonzero(usable)
    return RiskScore.read(hits[usable], lambda k: counts.values[:, columns[k]], len(rows))


def _packed(variants: pd.DataFrame, rows: Genotyped) -> Integers:
    read, every_row = rows.reader(variants), np.arange(len(variants))
    packed: Integers = np.zeros((len(rows), len(variants)), np.int8, order="F")
    for block in variant_blocks(len(variants), len(rows)):
        part = pack(read(every_row[block]))
        if part.itemsize > packed.itemsize:
            most = limits.SCANNED_GENOTYPES // 2
            limits.require_within(packed.size, most, "dosages to scan", _THINNER)
            packed = as_dosages(packed)
        packed[:, block] = part if part.dtype == packed.dtype else as_dosages(part)
    return packed
