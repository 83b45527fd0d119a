"""GWAS summary statistics from PLINK 2 or in GWAS-SSF, streamed so that size doesn't matter."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from intervalbench.arrays import Floats, Mask
from intervalbench.data.genotypes.plink import places
from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError

BYTES_AT_A_TIME = 1 << 20
_TEXT = {
    "id": ("rsid", "ID", "SNP", "variant_id"),
    "second_id": ("variant_id",),
    "chromosome": ("chromosome", "CHROM", "CHR"),
    "position": ("base_pair_location", "POS", "BP"),
    "allele": ("effect_allele", "A1"),
    "other": ("other_allele", "OMITTED", "A2"),
    "ref": ("REF",),
    "alt": ("ALT",),
    "test": ("TEST",),
}
_NUMBERS = {
    "beta": ("beta", "effect_weight"),
    "ratio": ("odds_ratio", "hazard_ratio", "OR"),
    "p": ("p_value", "P"),
    "minus_log_p": ("neg_log_10_p_value", "LOG10_P", "NEG_LOG10_P"),
}


def read_summary(path: Path, threshold: float | None) -> pd.DataFrame:
    """The variants with P below ``threshold``, or all of them, the most significant first.

    Columns: id, second_id, place, allele (the effect allele), other, weight and minus_log_p.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        rows = pa.concat_tables(_significant(path, threshold)).to_pandas()
    except InputError:
        raise
    except (ValueError, EOFError, OSError) as error:
        raise InputError(f"{path.name} can't be read as GWAS summary statistics: {error}") from None
    rows = rows[rows["test"] == "ADD"] if "test" in rows else rows
    rows = rows.reindex(columns=[*_TEXT, *_NUMBERS])
    text = {role: rows[role].astype("string").fillna("") for role in _TEXT}
    allele, ref, alt = (text[role].str.upper() for role in ("allele", "ref", "alt"))
    other = text["other"].str.upper()
    variants = {
        "id": text["id"],
        "second_id": text["second_id"],
        "place": places(text["chromosome"], text["position"]),
        "allele": allele,
        "other": other.where(other != "", ref.where(allele != ref, alt)),
        "weight": rows["beta"].fillna(np.log(rows["ratio"].where(rows["ratio"] > 0))),
        "minus_log_p": rows["minus_log_p"],
    }
    ranked = pd.DataFrame(variants).sort_values("minus_log_p", ascending=False, kind="stable")
    return ranked.reset_index(drop=True)


def below(minus_log_p: Floats, threshold: float) -> Mask:
    # The margin keeps P = threshold out, however the logarithm rounds.
    return minus_log_p > -np.log10(threshold) + 1e-12


def _significant(path: Path, threshold: float | None) -> Iterator[pa.Table]:
    opener = gzip.open if path.suffix.lower() in (".gz", ".bgz") else open
    with opener(path, "rb") as file:
        lines = (line.decode("utf-8-sig").rstrip("\r\n") for line in file)
        header = next((line for line in lines if line.strip() and not line.startswith("##")), "")
        separator = next((each for each in "\t," if each in header), " ")
        names = header.split(separator)
        roles = {k: str(j) for k, j in _roles(names, path.name, threshold is not None).items()}
        types = {j: pa.float64() if k in _NUMBERS else pa.string() for k, j in roles.items()}
        with arrow_csv.open_csv(
            file,
            arrow_csv.ReadOptions(
                column_names=[str(j) for j in range(len(names))],
                use_threads=False,
                block_size=BYTES_AT_A_TIME,
            ),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                include_columns=list(types),
                column_types=types,
                null_values=["", ".", "NA", "#NA"],
                strings_can_be_null=True,
            ),
        ) as batches:
            for batch in batches:
                yield _passing(pa.table({k: batch[j] for k, j in roles.items()}), threshold)


def _passing(rows: pa.Table, threshold: float | None) -> pa.Table:
    p, logged = (
        rows[role].to_numpy() if role in rows.column_names else np.full(len(rows), np.nan)
        for role in ("p", "minus_log_p")
    )
    if ((p < 0) | (p > 1) | (logged < 0)).any():
        raise ValueError("it has P values outside 0 to 1.")
    with np.errstate(divide="ignore"):
        logged = np.where(np.isnan(logged), -np.log10(p), logged)
    rows = rows.select([name for name in rows.column_names if name != "minus_log_p"])
    rows = rows.append_column("minus_log_p", pa.array(logged))
    return rows if threshold is None else rows.filter(below(logged, threshold))


def _roles(header: list[str], source: str, needs_p: bool) -> dict[str, int]:
    position = {name_key(name): j for j, name in enumerate(header)}
    roles = {
        role: found[0]
        for role, names in (_TEXT | _NUMBERS).items()
        if (found := [position[key] for key in map(name_key, names) if key in position])
    }
    if "id" not in roles and not {"chromosome", "position"} <= roles.keys():
        raise InputError(f"{source} has no ID, rsid or variant_id column, and no positions.")
    if needs_p and not {"p", "minus_log_p"} & roles.keys():
        raise InputError(f"{source} has no P, LOG10_P, p_value or neg_log_10_p_value column.")
    return roles
