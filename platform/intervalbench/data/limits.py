"""The largest inputs that are accepted, set well above real use."""

from intervalbench.errors import InputError

ROWS = 10_000_000
COLUMNS = 100_000
FILE_BYTES = 4_000_000_000
"""The size of a table's file, once it is unzipped."""
R_FILE_BYTES = 2_000_000_000
"""An R file states no rows or columns up front. At four bytes a cell, this keeps it to CELLS."""
CELLS = 500_000_000
"""Rows times columns in one file, and rows times predictors in one data set."""
SCANNED_GENOTYPES = 2_000_000_000
"""People times SNPs in an in-fold scan. Workers get one byte for a call, or two for a dosage."""
VARIANTS = 20_000_000
"""The variants that are chosen or matched at once, as for a genome-wide risk score."""
VARIANTS_IN_A_FILE = 500_000_000
SPLITS = 100_000
SETTINGS = 1_000
"""The data sets that one ``datasets:`` entry makes, with every combination of its lists."""


def require_within(count: int, limit: int, what: str, advice: str = "") -> None:
    """Refuse a count that is past its limit. ``what`` follows "Too many" in the message."""
    if count > limit:
        message = f"Too many {what}: at least {count:,}, and the limit is {limit:,}. {advice}"
        raise InputError(message.strip())


def require_table(rows: int, columns: int, source: str) -> None:
    """Refuse a table that has too many rows, columns or cells."""
    require_within(rows, ROWS, f"rows in {source}")
    require_within(columns, COLUMNS, f"columns in {source}")
    require_within(rows * columns, CELLS, f"cells in {source}")
