"""The SNPs and risk score that a model was trained on, and reading them for new people."""

from collections.abc import Collection
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask
from intervalbench.data.genotypes.alleles import read_aligned
from intervalbench.data.genotypes.plink import open_genotypes
from intervalbench.data.tables import Table

GRS = "grs"
VARIANT_FIELDS = ["id", "place", "allele", "other"]


class SnpPanel(TypedDict):
    """Plain data, so that a saved model can hold it."""

    variants: dict[str, list[str]]
    """For each column name: its id, place, counted allele and other allele."""
    weights: dict[str, float]
    """The risk score's weight on each of those counts."""
    means: dict[str, float]
    """The training rows' mean count, which stands in for a missing call in the risk score."""


def mean_counts(counts: Floats) -> Floats:
    called = np.maximum((~np.isnan(counts)).sum(axis=0), 1)
    return np.nansum(counts, axis=0, dtype=float) / called


def risk_score(counts: Floats, weights: Floats, means: Floats) -> Floats:
    return np.where(np.isnan(counts), means, counts) @ weights


def genetic_columns(panel: SnpPanel, columns: Collection[str]) -> list[str]:
    """Those of a model's ``columns`` that come from genotypes rather than from the table."""
    return [c for c in columns if c in panel["variants"] or (c == GRS and panel["weights"])]


def read_panel(
    panel: SnpPanel, table: Table, id_column: str, path: Path
) -> tuple[pd.DataFrame, Mask]:
    """The panel's columns for each row of the table, and whether that row has genotypes.

    Alleles are counted as they were in training. Rows with no genotypes are all NaN.
    """
    file = open_genotypes(path)
    people = file.locate(table.id_keys(id_column))
    matched = people >= 0
    wanted = pd.DataFrame(panel["variants"].values(), columns=VARIANT_FIELDS)
    counts = np.full((len(table), len(wanted)), np.nan, np.float32)
    counts[matched] = read_aligned(file, people[matched], wanted, table.notes)
    frame = pd.DataFrame(counts, columns=list(panel["variants"]))
    if scored := list(panel["weights"]):
        weights = np.array([panel["weights"][name] for name in scored])
        means = np.array([panel["means"][name] for name in scored])
        counts = frame[scored].to_numpy()
        frame[GRS] = np.where(matched, risk_score(counts, weights, means), np.nan)
        if (uncalled := np.isnan(counts[matched])).any():
            table.notes.append(
                f"{uncalled.any(axis=1).sum():,} of {matched.sum():,} rows have uncalled genotypes "
                f"in the risk score ({uncalled.sum():,} of {uncalled.size:,} calls), which get the "
                "training mean."
            )
    return frame, matched
