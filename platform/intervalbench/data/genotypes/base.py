"""What the reader of each genotype format provides."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers
from intervalbench.data.genotypes.variants import VariantSearch
from intervalbench.errors import InputError

RECORDS_AT_A_TIME = 100_000
Site = tuple[int, str, str, str, str, str]
"""A record's number, chromosome, position, id, first allele, and other alleles joined by commas."""
SITE_FIELDS = ["record", "chromosome", "position", "id", "other", "allele"]


class GenotypeFile(ABC):
    """One file of genotypes. Opening it reads only who is in it."""

    path: Path
    people: list[str]
    indexed_by_place = False
    """Whether the file finds places quickly, but has to be read through to find an id."""

    @staticmethod
    def companions(path: Path) -> list[Path]:
        """The other files that are read with this one."""
        return []

    @abstractmethod
    def sites(self, search: VariantSearch | None) -> Iterator[pd.DataFrame]:
        """The file's records in order, some at a time: all, or at least those searched for.

        The columns are ``SITE_FIELDS``, and ``ref`` if the format says which allele that is.
        """

    @abstractmethod
    def read(self, people: Integers, variants: pd.DataFrame) -> Floats:
        """Allele counts or dosages as float32, people by variants, with NaN for a missing call.

        ``variants`` has rows from ``sites``, in the file's order. Their column ``alt`` says
        which of a record's alleles to count: 1 for the first in ``allele``, and so on.
        """


def in_tables(sites: Iterable[Site]) -> Iterator[pd.DataFrame]:
    """Records that come one by one, gathered as ``GenotypeFile.sites`` gives them."""
    remaining = iter(sites)
    while batch := list(islice(remaining, RECORDS_AT_A_TIME)):
        yield pd.DataFrame(batch, columns=SITE_FIELDS)


def empty_counts(people: int, variants: int) -> Floats:
    """A matrix of missing calls, laid out to be filled one variant at a time."""
    return np.full((people, variants), np.nan, np.float32, order="F")


def library(name: str, path: Path) -> ModuleType:
    """Import one of the libraries of the ``genotypes`` extra, or say how to install it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {path.name} needs the {name} package, which is not installed. "
            "Install it with: pip install 'intervalbench[genotypes]'"
        ) from None


def beside(path: Path, *suffixes: str) -> Path:
    """The first file that exists with this file's stem and one of the suffixes, else the first."""
    cased = [suffix.upper() if path.suffix.isupper() else suffix for suffix in suffixes]
    choices = [path.with_name(path.stem + suffix) for suffix in cased]
    return next((each for each in choices if each.is_file()), choices[0])
