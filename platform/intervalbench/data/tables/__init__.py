"""Tables as people save them: CSV and its relatives, Excel, Parquet and R data files."""

from intervalbench.data.tables.files import read_table
from intervalbench.data.tables.table import Table

__all__ = ["Table", "read_table"]
