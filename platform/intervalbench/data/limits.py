"""The largest inputs that are accepted, set well above real use."""

from intervalbench.errors import InputError

ROWS = 10_000_000
COLUMNS = 100_000
FILE_BYTES = 4_000_000_000
CELLS = 500_000_000
"""Rows times predictors in one data set."""
SCANNED_GENOTYPES = 2_000_000_000
"""People times SNPs in an in-fold scan, which travel with the study at one byte each."""
SPLITS = 100_000
SETTINGS = 1_000
"""Data sets that the lists of one ``datasets:`` entry multiply out to."""


def require_within(count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise InputError(
            f"Too many {what}: {count:,}, and the limit is {limit:,}. {advice}".strip()
        )
