"""GWAS summary statistics and the weights of risk scores, streamed so that size doesn't matter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as arrow

from intervalbench.arrays import Floats, Mask
from intervalbench.data import limits
from intervalbench.data.genotypes.delimited import batches, first_line, open_text
from intervalbench.data.genotypes.files import require_files
from intervalbench.data.genotypes.summary_columns import (
    EFFECTS,
    P_VALUES,
    UNUSABLE_FLAGS,
    find_columns,
    missing_column,
)
from intervalbench.data.genotypes.variants import TEXT, variant_table
from intervalbench.data.tables.text import find_separator
from intervalbench.errors import InputError, unknown

CODINGS = {"ADD": "additive", "DOM": "dominant", "REC": "recessive"}
"""The tests whose effects can make a score. Without ``gwas_test``, the first that a file has."""
_MISSING = ("", ".", "NA", "#NA", "nan", "NaN", "N/A", "NULL", "None")
_HEADER_WITH_HASH = re.compile(r'(?i)#"?(chrom|chr|chromosome|id|snp|rsid|pos)"?[\s,;]')


@dataclass
class SummaryReader:
    """Reads one file of summary statistics, or the files of a pattern.

    Attributes
    ----------
    path : Path
        A file, or a pattern such as "chr*.regenie".
    columns : mapping
        The user's names for the columns of some roles.
    key : str
        The setting that holds ``columns``, for messages.
    test : str or None
        Which rows to use of a file that has several tests of each variant.
    skipped : collections.Counter
        How many rows could not be used, for each reason.
    """

    path: Path
    columns: Mapping[str, str] = field(default_factory=dict)
    key: str = "gwas_columns"
    test: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    _test_seen: bool = False

    def read(self, threshold: float | None) -> pd.DataFrame:
        """The variants with P below ``threshold``, or all of them, the most significant first.

        Beside the columns of a table of variants, in which ``allele`` is the effect allele, it
        has second_id, weight, coding (additive, dominant or recessive) and minus_log_p.
        """
        tables, count = [], 0
        for path in require_files(self.path):
            try:
                for rows in self._batches(path, threshold):
                    count += len(rows)
                    what = f"variants chosen from {path.name}"
                    limits.require_within(count, limits.VARIANTS, what, "Lower the threshold.")
                    tables.append(rows)
            except InputError:
                raise
            except (ValueError, EOFError, OSError, csv.Error) as error:
                problem = f"{path.name} can't be read as summary statistics: {error!s:.300}"
                raise InputError(problem) from None
        if not tables:
            raise InputError(f"{self.path.name} has a header but no variants.")
        rows = pa.concat_tables(tables, promote_options="default")
        variants = self._variants(rows.to_pandas(types_mapper={pa.string(): TEXT}.get))
        return variants.sort_values(
            "minus_log_p", ascending=False, kind="stable", ignore_index=True
        )

    def unused_rows(self) -> str:
        """A sentence that counts the rows in ``skipped``, or empty text if there are none."""
        reasons = " and ".join(f"{n:,} row(s) {why}" for why, n in self.skipped.items() if n)
        return f" Not used: {reasons}." if reasons else ""

    def _batches(self, path: Path, threshold: float | None) -> Iterator[pa.Table]:
        with open_text(path) as stream:
            line = first_line(stream, _is_comment)
            separator = find_separator(line)
            header = _cells(line, separator)
            roles = find_columns(header, self.columns, path.name, self.key)
            if threshold is not None and not roles.keys() & P_VALUES:
                error = missing_column("P values", "p", header, path.name, self.key)
                raise InputError(f"{error} A file of weights needs no `threshold`.")
            if threshold is None and not roles.keys() & EFFECTS:
                raise missing_column("effects or weights", "beta", header, path.name, self.key)
            if threshold is None and self.key == "gwas_columns" and roles.keys() & P_VALUES:
                raise InputError("`gwas` needs a `threshold` (--threshold), such as 1e-5.")
            numeric = {roles[role] for role in roles.keys() & {*EFFECTS, *P_VALUES}}
            types = {j: pa.float64() if j in numeric else pa.string() for j in roles.values()}
            for batch in batches(
                stream, separator, len(header), types, missing=_MISSING, quoted=True
            ):
                rows = pa.table({role: batch[str(j)] for role, j in roles.items()})
                yield self._passing(self._of_one_test(rows, path), threshold)

    def _of_one_test(self, rows: pa.Table, path: Path) -> pa.Table:
        """PLINK also writes a row for each covariate, and for each part of a joint test."""
        if "test" not in rows.column_names:
            return rows
        tests = arrow.utf8_upper(rows["test"])
        present = arrow.unique(tests).drop_null().to_pylist()
        self.test = self.test or next((each for each in CODINGS if each in present), None)
        if self.test is None and len(present) == 1:
            self.test = present[0]
        if self.test is None:
            raise InputError(
                f"{path.name} has the tests {', '.join(present[:10])}, and none is ADD, DOM or "
                "REC. Choose one with `gwas_test` (--gwas-test)."
            )
        if self.test.upper() not in present and not self._test_seen:
            raise unknown(f"test in {path.name}", self.test, present)
        self._test_seen = True
        return rows.filter(arrow.equal(tests, self.test.upper()))

    def _passing(self, rows: pa.Table, threshold: float | None) -> pa.Table:
        p, logged = (
            rows[role].to_numpy() if role in rows.column_names else np.full(len(rows), np.nan)
            for role in P_VALUES
        )
        if ((p < 0) | (p > 1)).any():
            raise ValueError("it has P values outside 0 to 1.")
        if (logged < 0).any():
            raise ValueError("its column of minus log10 P has negative values.")
        with np.errstate(divide="ignore"):
            logged = np.where(np.isnan(logged), -np.log10(p), logged)
        rows = rows.append_column("minus_log_p", pa.array(logged))
        if threshold is None:
            return rows
        self.skipped["with no P value"] += int(np.isnan(logged).sum())
        return rows.filter(below(logged, threshold))

    def _variants(self, rows: pd.DataFrame) -> pd.DataFrame:
        def text(role: str) -> pd.Series:
            column = rows[role] if role in rows else pd.Series("", rows.index)
            return column.astype(TEXT).fillna("").str.strip()

        def flagged(role: str) -> Mask:
            return text(role).str.upper().isin(["TRUE", "T", "1"]).to_numpy()

        allele, ref, alt = (text(role).str.upper() for role in ("effect_allele", "ref", "alt"))
        other = text("other_allele").replace("", None).fillna(text("inferred_allele"))
        # At a site with several alternative alleles, each is counted against the reference.
        by_site = (other == "") | alt.str.contains(",")
        other = other.mask(by_site, ref.where(allele != ref, alt))
        # R writes the position 100000 as 1e+05.
        position = pd.to_numeric(text("position"), errors="coerce").astype(float)
        given = {
            "id": text("id").replace("", None).fillna(text("second_id")),
            "chromosome": text("chromosome"),
            "position": position.where(position < 2**53).round().astype("Int64"),
            "allele": allele,
            "other": other.mask(other.str.contains("[,/]"), ""),
            "ref": ref,
        }
        effects = rows.reindex(columns=list(EFFECTS)).astype(float)
        ratio = effects["odds_ratio"].fillna(effects["hazard_ratio"])
        test = (self.test or "ADD").upper().partition("-")[0]
        weight = effects["beta"].fillna(np.log(ratio.where(ratio > 0)))
        variants = variant_table(pd.DataFrame(given)).assign(
            second_id=text("second_id"),
            # The effect in any other test, such as HOM or DOMDEV, is not that of an allele.
            weight=weight if test in CODINGS else np.nan,
            coding=np.select(
                [flagged("is_dominant"), flagged("is_recessive")],
                ["dominant", "recessive"],
                CODINGS.get(test, "additive"),
            ),
            minus_log_p=rows["minus_log_p"],
        )
        unusable = np.any([flagged(flag) for flag in UNUSABLE_FLAGS], axis=0)
        self.skipped["that are haplotypes or interactions"] += int(unusable.sum())
        return variants[~unusable]


def below(minus_log_p: Floats, threshold: float) -> Mask:
    """Whether each P value is below the threshold."""
    # The margin keeps P = threshold out, however the logarithm rounds.
    return minus_log_p > -np.log10(threshold) + 1e-12


def _is_comment(line: str) -> bool:
    """PLINK 2 starts its header with #, and the PGS Catalog its comments."""
    if not line.startswith("#") or line.startswith("##"):
        return line.startswith("##")
    return not _HEADER_WITH_HASH.match(line) and line.strip().count("\t") < 2


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator))
    return [cell.strip('" ') for cell in cells]
