"""GWAS summary statistics from PLINK 2 or in GWAS-SSF, streamed so that size doesn't matter."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.genotypes.plink import places
from intervalbench.data.tables.spelling import name_key
from intervalbench.errors import InputError

ROWS_AT_A_TIME = 250_000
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
        rows = pd.concat(_significant(path, threshold))
    except InputError:
        raise
    except (ValueError, EOFError, OSError) as error:
        raise InputError(f"{path.name} can't be read as GWAS summary statistics: {error}") from None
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


def below(minus_log_p: pd.Series, threshold: float) -> pd.Series:
    # The margin keeps P = threshold out, however the logarithm rounds.
    return minus_log_p > -np.log10(threshold) + 1e-12


def _significant(path: Path, threshold: float | None) -> Iterator[pd.DataFrame]:
    opener = gzip.open if path.suffix.lower() in (".gz", ".bgz") else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        header = next((line for line in file if line.strip() and not line.startswith("##")), "")
        separator = next((each for each in "\t," if each in header), None)
        roles = _roles(header.split(separator), path.name, threshold is not None)
        chunks = pd.read_csv(
            file,
            sep=separator or r"\s+",
            header=None,
            usecols=set(roles.values()),
            dtype={j: float if role in _NUMBERS else object for role, j in roles.items()},
            na_values=["#NA", "."],
            chunksize=ROWS_AT_A_TIME,
        )
        for chunk in chunks:
            rows = pd.DataFrame({role: chunk[j] for role, j in roles.items()})
            rows = rows.reindex(columns=[*_TEXT, *_NUMBERS])
            if ((rows["p"] < 0) | (rows["p"] > 1) | (rows["minus_log_p"] < 0)).any():
                raise InputError(f"{path.name} has P values outside 0 to 1.")
            with np.errstate(divide="ignore"):
                rows["minus_log_p"] = rows["minus_log_p"].fillna(-np.log10(rows["p"]))
            rows = rows[rows["test"] == "ADD"] if "test" in roles else rows
            yield rows if threshold is None else rows[below(rows["minus_log_p"], threshold)]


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
