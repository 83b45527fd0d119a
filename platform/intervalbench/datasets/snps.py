"""A cohort's genetic predictors. Whatever depends on the data is learnt from training rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.genotypes.alleles import column_names
from intervalbench.data.genotypes.panel import (
    GRS,
    VARIANT_FIELDS,
    SnpPanel,
    mean_counts,
    risk_score,
)
from intervalbench.datasets.fingerprints import fingerprint

SNPS_AT_A_TIME = 4096
STEPS_PER_ALLELE = 50
"""A scan holds each count in one byte, which keeps an imputed dosage to the nearest 0.02."""


def pack(counts: Floats) -> Integers:
    return np.where(np.isnan(counts), -1, np.rint(counts * STEPS_PER_ALLELE)).astype(np.int8)


def unpack(packed: Integers) -> Floats:
    return np.where(packed < 0, np.float32("nan"), packed / np.float32(STEPS_PER_ALLELE))


@dataclass(frozen=True, eq=False)
class Counts:
    variants: pd.DataFrame
    values: Floats

    @property
    def names(self) -> list[str]:
        return column_names(self.variants)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=self.names, copy=False)

    def content(self) -> str:
        return fingerprint(self.names, np.nan_to_num(self.values, nan=-1))


@dataclass(frozen=True, eq=False)
class Scan:
    """Every SNP, of which a split uses those that pass a score test on its training rows."""

    variants: pd.DataFrame
    packed: Integers
    threshold: float
    _chosen: dict[str, Integers] = field(default_factory=dict)

    def choose(self, cohort: Cohort, train: Mask) -> Counts:
        key = fingerprint(train)
        if key not in self._chosen:
            self._chosen[key] = np.flatnonzero(self._p_values(cohort, train) < self.threshold)
        chosen = self._chosen[key]
        return Counts(self.variants.iloc[chosen], unpack(self.packed[:, chosen]))

    def content(self) -> str:
        return fingerprint(column_names(self.variants), self.packed.T, self.threshold)

    def _p_values(self, cohort: Cohort, train: Mask) -> Floats:
        from intervalbench.models.score_scan import score_scan

        rows = cohort.take(train)
        adjust = rows.X if rows.X.shape[1] else None
        blocks = (
            unpack(self.packed[:, start : start + SNPS_AT_A_TIME][train])
            for start in range(0, self.packed.shape[1], SNPS_AT_A_TIME)
        )
        return np.concatenate([score_scan(X, rows.y, adjust, rows.groups) for X in blocks])


@dataclass(frozen=True, eq=False)
class Snps:
    chosen: Counts | Scan
    threshold: float | None
    scored: Counts | None = None
    weights: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def names(self) -> list[str]:
        """The columns that a model may name. A scan's SNPs differ from split to split."""
        snps = self.chosen.names if isinstance(self.chosen, Counts) else []
        return snps if self.scored is None else [*snps, GRS]

    @property
    def expected(self) -> int:
        """How many SNPs a model gets: for a scan, how many would pass by chance."""
        share = self.chosen.threshold if isinstance(self.chosen, Scan) else 1
        return round(share * len(self.chosen.variants))

    def content(self) -> str:
        score = self.scored and self.scored.content()
        return fingerprint(self.chosen.content(), score, self.weights.astype(np.float32))

    def frame(self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None) -> pd.DataFrame:
        """For all the cohort's rows: the SNPs, and the risk score if ``columns`` names it."""
        counts = self._counts(cohort, train, columns)
        frame = cohort.X[[]] if counts is None else counts.frame()
        if self.scored is None or GRS not in (columns or ()):
            return frame
        means = mean_counts(self.scored.values[train])
        return frame.assign(**{GRS: risk_score(self.scored.values, self.weights, means)})

    def panel(self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None) -> SnpPanel:
        """What it takes to compute ``frame`` for new people."""
        panel = SnpPanel(variants={}, weights={}, means={})
        if counts := self._counts(cohort, train, columns):
            panel["variants"] = {
                k: v for k, v in _fields(counts).items() if not columns or k in columns
            }
        if self.scored is not None and GRS in (columns or ()):
            names, means = self.scored.names, mean_counts(self.scored.values[train])
            panel["variants"] |= _fields(self.scored)
            panel["weights"] = dict(zip(names, self.weights.tolist(), strict=True))
            panel["means"] = dict(zip(names, means.tolist(), strict=True))
        return panel

    def _counts(
        self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None
    ) -> Counts | None:
        if isinstance(self.chosen, Counts):
            return self.chosen
        return self.chosen.choose(cohort, train) if columns is None else None


def _fields(counts: Counts) -> dict[str, list[str]]:
    return dict(zip(counts.names, counts.variants[VARIANT_FIELDS].to_numpy().tolist(), strict=True))
