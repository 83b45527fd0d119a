"""The ``genotypes:`` key of a data set."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from intervalbench.data import limits
from intervalbench.data.genotypes.files import as_list
from intervalbench.data.genotypes.summary_columns import USUAL_NAMES
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.tables.spelling import match_name
from intervalbench.errors import InputError


def _file_names(value: object) -> object:
    return as_list(value) if isinstance(value, str | Path | list | tuple) else value


def _pairs(value: object) -> object:
    """The mapping that the command line spells as ``effect_allele=EA,p=PVAL``."""
    if not isinstance(value, str):
        return value
    pairs = [each.partition("=") for each in value.split(",")]
    if not all(name.strip() for *_, name in pairs):
        raise ValueError("write each as ROLE=COLUMN, such as effect_allele=EA,p=PVAL")
    return {role.strip(): name.strip() for role, _, name in pairs}


def _known_roles(columns: dict[str, str]) -> dict[str, str]:
    try:
        return {match_name(role, USUAL_NAMES, "role"): name for role, name in columns.items()}
    except InputError as error:
        raise ValueError(str(error).removesuffix(".")) from None


def _p_value(threshold: float) -> float:
    if not 0 < threshold <= 1:
        raise ValueError("give a P value such as 5e-8, even if the file holds its logarithm")
    return threshold


GenotypeFiles = Annotated[list[str], BeforeValidator(_file_names), Field(min_length=1)]
ColumnRoles = Annotated[dict[str, str], BeforeValidator(_pairs), AfterValidator(_known_roles)]
Probability = Annotated[float, Field(gt=0, le=1)]
Threshold = Annotated[float, AfterValidator(_p_value)]


class GenotypeSpec(Settings):
    """Which genotypes a table's people have, and which of the variants become predictors.

    Parameters
    ----------
    file : str or list of str
        Genotype files of the same people, or a pattern such as "chr{1..22}.pgen".
    id : str, default=None
        The table's column that holds the files' ids. By default, ``group``.
    gwas : str, default=None
        Summary statistics, or a file of weights, that choose the variants.
    gwas_columns : dict, default={}
        For a role such as "effect_allele", the column of ``gwas`` that has it.
    gwas_test : str, default=None
        The value of the TEST column to use. By default ADD, or else DOM or REC.
    threshold : float or list of float, default=[]
        Each gives a data set of the variants with P below it. Without ``gwas``, P comes from a
        scan of each split's training rows.
    grs : float or str, default=None
        The risk score's own threshold, or a file of weights. By default, the data set's SNPs.
    grs_columns : dict, default={}
        As ``gwas_columns``, for the file of weights.
    snps : bool, default=True
        Whether each SNP is a predictor. If not, every model gets the risk score instead.
    """

    file: GenotypeFiles
    id: str | None = None
    gwas: str | None = None
    gwas_columns: ColumnRoles = Field(default={})
    gwas_test: str | None = None
    threshold: OneOrMore[Threshold] = Field(default=[], max_length=limits.SETTINGS)
    grs: Probability | str | None = Field(default=None, union_mode="left_to_right")
    grs_columns: ColumnRoles = Field(default={})
    snps: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if isinstance(self.grs, float) and not self.gwas:
            raise ValueError("a threshold for `grs` needs `gwas`")
        if (self.gwas_columns or self.gwas_test) and not self.gwas:
            raise ValueError("`gwas_columns` and `gwas_test` need `gwas`")
        if self.grs_columns and not isinstance(self.grs, str):
            raise ValueError("`grs_columns` needs a file of weights as `grs`")
        if not self.snps and not self.gwas and (self.threshold or not self.grs):
            raise ValueError("`snps: false` needs `gwas`, or else `grs` and no `threshold`")
        return self
