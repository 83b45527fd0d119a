"""Genotypes as a DataFrame, for a Python caller."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.genotypes.files import Files
from intervalbench.data.genotypes.panel import GRS
from intervalbench.data.genotypes.reader import Genotypes
from intervalbench.data.settings import validated
from intervalbench.data.tables.spelling import id_key
from intervalbench.datasets.genetics import Genotyped, snp_sets
from intervalbench.datasets.genotype_spec import GenotypeSpec
from intervalbench.datasets.paths import find_file
from intervalbench.datasets.snps import Counts
from intervalbench.errors import InputError


def read_genotypes(
    file: Files,
    people: Sequence[object] | None = None,
    *,
    gwas: str | Path | None = None,
    threshold: float | None = None,
    gwas_columns: Mapping[str, str] | None = None,
    gwas_test: str | None = None,
    grs: str | Path | float | None = None,
    grs_columns: Mapping[str, str] | None = None,
    snps: bool = True,
) -> pd.DataFrame:
    """Read the variants that summary statistics choose, and their risk score.

    The keywords are the keys of a study's ``genotypes:``, and get the same checks.

    Parameters
    ----------
    file : str, Path or list of them
        A .bed, .pgen, .raw, VCF, BCF or BGEN file, a pattern such as "chr*.pgen", or a list.
    people : sequence, default=None
        The ids to read, in the order of the rows wanted. By default, everyone in the files.
    gwas : str or Path, default=None
        Summary statistics. Without them, every variant is read.
    threshold : float, default=None
        Read the variants of ``gwas`` with P below this. A file of weights needs none.
    gwas_columns : dict, default=None
        The columns of ``gwas`` whose names are not known, such as ``{"effect_allele": "ALT"}``.
    gwas_test : str, default=None
        The value of its TEST column to use. By default ADD, or else DOM or REC.
    grs : str, Path or float, default=None
        A file of weights for the risk score, or the score's own threshold in ``gwas``.
    grs_columns : dict, default=None
        As ``gwas_columns``, for the file of weights.
    snps : bool, default=True
        If False, give only the risk score, which may then cover millions of variants.

    Returns
    -------
    pandas.DataFrame of shape (n_people, n_variants), indexed by id
        A float32 column ID_ALLELE of counts or dosages for each variant, and then ``grs`` if there
        are weights. A missing call is NaN, and counts in the score as the mean of those read. A
        person who isn't in the files is all NaN. ``attrs["notes"]`` counts the variants that were
        matched, flipped and dropped.

    Examples
    --------
    >>> import intervalbench as ib
    >>> counts = ib.read_genotypes(
    ...     "synthetic:adni.bed", gwas="synthetic:adni_gwas.tsv.gz", threshold=1e-5
    ... )
    >>> counts.shape[1], counts.columns[-1]
    (72, 'grs')
    """
    given: dict[str, object] = {"file": file, "gwas": gwas, "threshold": threshold, "snps": snps}
    given |= {"gwas_columns": gwas_columns, "gwas_test": gwas_test}
    given |= {"grs": grs, "grs_columns": grs_columns}
    keys = {k: str(v) if isinstance(v, Path) else v for k, v in given.items() if v is not None}
    spec = validated(GenotypeSpec, keys, "read_genotypes")
    if len(spec.threshold) > 1 or (spec.threshold and not spec.gwas):
        raise InputError("Give one `threshold`, with `gwas`. A study can compare several, or scan.")
    genotypes = Genotypes([_path(name) for name in spec.file])
    ids = pd.Index(genotypes.spelt_ids if people is None else people)
    positions = genotypes.locate(pd.Index([id_key(str(each)) for each in ids], dtype=object))
    rows = Genotyped([(genotypes, positions[positions >= 0])], [])
    (read,) = snp_sets(spec, rows, _path)
    assert isinstance(read.chosen, Counts)
    frame = read.chosen.frame()
    if read.score is not None:
        frame[GRS] = read.score.values(np.ones(len(rows), bool))
    frame = frame.set_axis(np.flatnonzero(positions >= 0)).reindex(range(len(ids))).set_axis(ids)
    frame.attrs["notes"] = rows.notes
    return frame


def _path(name: str) -> Path:
    return find_file(Path(), name)
