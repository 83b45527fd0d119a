"""A cohort's genetic predictors. Whatever depends on the data is learnt from training rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.cohort import Cohort
from intervalbench.data.genotypes.panel import GRS, SnpPanel
from intervalbench.data.genotypes.variants import VARIANT_FIELDS, column_names, is_indel
from intervalbench.data.outcomes import without_death
from intervalbench.datasets.fingerprints import counts_fingerprint, fingerprint
from intervalbench.datasets.packing import unpack
from intervalbench.datasets.risk_score import RiskScore

SNPS_AT_A_TIME = 4096


@dataclass(frozen=True, eq=False)
class Counts:
    """Some variants, and each row's count or dosage of their alleles."""

    variants: pd.DataFrame
    values: Floats

    @property
    def names(self) -> list[str]:
        """The name of each variant's column."""
        return column_names(self.variants)

    def frame(self) -> pd.DataFrame:
        """The counts as predictors."""
        return pd.DataFrame(self.values, columns=self.names, copy=False)

    def content(self) -> str:
        """A hash of the names and counts."""
        return counts_fingerprint(self.names, self.values)


@dataclass(frozen=True, eq=False)
class Scan:
    """Every SNP, of which a split uses those that pass a score test on its training rows."""

    variants: pd.DataFrame
    packed: Integers
    threshold: float
    _chosen: dict[str, Integers] = field(default_factory=dict)

    def choose(self, cohort: Cohort, train: Mask) -> Counts:
        """For all the cohort's rows, the SNPs that pass on the training rows."""
        key = fingerprint(train)
        if key not in self._chosen:
            self._chosen[key] = np.flatnonzero(self._p_values(cohort, train) < self.threshold)
        chosen = self._chosen[key]
        return Counts(self.variants.iloc[chosen], unpack(self.packed[:, chosen]))

    def content(self) -> str:
        """A hash of the genotypes and the threshold."""
        return fingerprint(column_names(self.variants), self.packed.T, self.threshold)

    def _p_values(self, cohort: Cohort, train: Mask) -> Floats:
        from intervalbench.models.score_scan import score_scan

        rows = cohort.take(train)
        adjust = rows.X if rows.X.shape[1] else None
        blocks = (
            unpack(self.packed[:, start : start + SNPS_AT_A_TIME][train])
            for start in range(0, self.packed.shape[1], SNPS_AT_A_TIME)
        )
        y = without_death(rows.y)
        return np.concatenate([score_scan(X, y, adjust, rows.groups) for X in blocks])


@dataclass(frozen=True, eq=False)
class Snps:
    """The genetic part of one data set: its SNPs, and its risk score if it has one."""

    chosen: Counts | Scan
    threshold: float | None
    score: RiskScore | None = None

    @property
    def names(self) -> list[str]:
        """The columns that a model may name. A scan's SNPs differ from split to split."""
        snps = self.chosen.names if isinstance(self.chosen, Counts) else []
        return snps if self.score is None else [*snps, GRS]

    @property
    def expected(self) -> int:
        """How many genetic predictors a model gets: for a scan, how many would pass by chance."""
        share = self.chosen.threshold if isinstance(self.chosen, Scan) else 1
        return round(share * len(self.chosen.variants)) + (self._score_for(None) is not None)

    def content(self) -> str:
        """A hash of everything that the predictors are made from."""
        weights = np.array([] if self.score is None else self.score.variants["weight"], np.float32)
        return fingerprint(self.chosen.content(), self.score and self.score.content, weights)

    def frame(self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None) -> pd.DataFrame:
        """For all the cohort's rows: the SNPs, and the risk score if a model gets it."""
        counts, score = self._counts(cohort, train, columns), self._score_for(columns)
        frame = cohort.X[[]] if counts is None else counts.frame()
        return frame if score is None else frame.assign(**{GRS: score.values(train)})

    def panel(self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None) -> SnpPanel:
        """What it takes to compute ``frame`` for new people."""
        counts, score = self._counts(cohort, train, columns), self._score_for(columns)
        chosen = self.chosen.variants[:0] if counts is None else counts.variants
        # The two sets are named together, so that one name never means two variants.
        listed = pd.concat([chosen, chosen[:0] if score is None else score.variants])
        number = listed.groupby(["file", "place", "record", "alt"], sort=False).ngroup().to_numpy()
        distinct = listed[~pd.Index(number).duplicated()]
        names = np.array(column_names(distinct), object)
        scored = names[number[len(chosen) :]].tolist()
        used = pd.Index(names).isin([*(columns or names), *scored])
        variants = distinct.set_axis(names)[used]
        fields = variants[VARIANT_FIELDS].to_numpy().tolist()
        panel = SnpPanel(
            variants=dict(zip(variants.index, fields, strict=True)), weights={}, means={}
        )
        stated = is_indel(variants["allele"], variants["other"]) & (variants["ref"] != "")
        if stated.any():
            panel["references"] = variants["ref"][stated].to_dict()
        if score is not None:
            terms = score.variants.assign(mean=score.means(train)).set_axis(scored)
            panel["weights"], panel["means"] = terms["weight"].to_dict(), terms["mean"].to_dict()
            if codings := terms["coding"][terms["coding"] != "additive"].to_dict():
                panel["codings"] = codings
        return panel

    def _counts(
        self, cohort: Cohort, train: Mask, columns: tuple[str, ...] | None
    ) -> Counts | None:
        if isinstance(self.chosen, Counts):
            return self.chosen
        return self.chosen.choose(cohort, train) if columns is None else None

    def _score_for(self, columns: tuple[str, ...] | None) -> RiskScore | None:
        """A model gets the score if it names it, or by default if there are no SNPs to give."""
        wanted = self.chosen.variants.empty if columns is None else GRS in columns
        return self.score if wanted else None
