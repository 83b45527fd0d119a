"""The SNPs and risk score that a model was trained on, and reading them for new people."""

from collections.abc import Collection
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from intervalbench.arrays import Mask
from intervalbench.data.genotypes.aligned import AlignedGenotypes
from intervalbench.data.genotypes.files import Files
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.data.genotypes.scores import coded, risk_score, variant_blocks
from intervalbench.data.genotypes.variants import TEXT, VARIANT_FIELDS, variant_table
from intervalbench.data.tables import Table

GRS = "grs"


class SnpPanel(TypedDict):
    """What it takes to compute a model's genetic predictors, as plain data that can be saved."""

    variants: dict[str, list[str]]
    """For each column name: its id, place, counted allele and other allele."""
    weights: dict[str, float]
    """The risk score's weight on each of those counts."""
    means: dict[str, float]
    """The training mean of what each weight multiplies, which stands in for a missing call."""
    codings: NotRequired[dict[str, str]]
    """The variants of the risk score that are "dominant" or "recessive" instead of additive."""
    references: NotRequired[dict[str, str]]
    """The reference allele of each insertion or deletion, where the training file gave it."""


def genetic_columns(panel: SnpPanel, columns: Collection[str]) -> list[str]:
    """Those of a model's ``columns`` that come from genotypes rather than from the table."""
    return [c for c in columns if c in panel["variants"] or (c == GRS and panel["weights"])]


def read_panel(
    panel: SnpPanel,
    table: Table,
    id_column: str,
    files: Files,
    columns: Collection[str] | None = None,
) -> tuple[pd.DataFrame, Mask]:
    """The genetic ones of a model's ``columns`` for each row, and whether the row has genotypes.

    Alleles are counted as they were in training, and the files need hold only the variants that
    these columns use. Notes are added to the table's.

    Parameters
    ----------
    panel : SnpPanel
        What the model kept of its training variants.
    table : Table
        The new rows.
    id_column : str
        The table's column that holds the files' ids.
    files : str, Path or list of them
        The new people's genotypes.
    columns : collection of str, default=None
        The model's predictors. By default, everything in the panel.

    Returns
    -------
    counts : pandas.DataFrame of shape (n_rows, n_genetic_columns)
        All NaN for a row with no genotypes.
    matched : ndarray of bool of shape (n_rows,)
    """
    used = genetic_columns(panel, [*panel["variants"], GRS] if columns is None else columns)
    snps = [name for name in used if name != GRS]
    scored = list(panel["weights"]) if GRS in used else []
    names = pd.Index(dict.fromkeys([*snps, *scored]), dtype=object)
    genotypes = Genotypes(files)
    people = genotypes.locate(table.id_keys(id_column))
    matched = people >= 0
    aligned = AlignedGenotypes(genotypes, _variants(panel, names), table.notes)
    counts = np.full((len(table), len(snps)), np.nan, np.float32)
    counts[matched] = aligned.read(people[matched], np.arange(len(snps)))
    frame = pd.DataFrame(counts, columns=snps)
    if scored:
        rows, score = names.get_indexer(scored), np.where(matched, 0.0, np.nan)
        weights = np.array([panel["weights"][name] for name in scored])
        means = np.array([panel["means"][name] for name in scored])
        codings = np.array([panel.get("codings", {}).get(name, "additive") for name in scored])
        uncalled = np.zeros(matched.sum(), int)
        for block in variant_blocks(len(scored), len(uncalled)):
            counts = coded(aligned.read(people[matched], rows[block]), codings[block])
            score[matched] += risk_score(counts, weights[block], means[block])
            uncalled += np.isnan(counts).sum(axis=1)
        frame[GRS] = score
        if uncalled.any():
            table.notes.append(
                f"{(uncalled > 0).sum():,} of {len(uncalled):,} rows have uncalled genotypes in "
                f"the risk score ({uncalled.sum():,} of {len(uncalled) * len(scored):,} calls), "
                "which get the training mean."
            )
    if not matched.all():
        table.notes.append(
            f"{(~matched).sum():,} row(s) aren't in {genotypes.name}, and get no answer."
        )
    return frame, matched


def _variants(panel: SnpPanel, names: pd.Index) -> pd.DataFrame:
    fields = [panel["variants"][name] for name in names]
    saved = pd.DataFrame(fields, columns=VARIANT_FIELDS, dtype=TEXT)
    # Normalising the positions again lets a model from an earlier release match MT with chrM.
    place = saved["place"].str.rpartition(":")
    references = [panel.get("references", {}).get(name, "") for name in names]
    return variant_table(saved.assign(chromosome=place[0], position=place[2], ref=references))
