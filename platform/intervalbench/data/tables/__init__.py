"""Tables as people save them: CSV and its relatives, Excel, Parquet, R, Stata, SAS and SPSS."""

from intervalbench.data.tables.files import read_table
from intervalbench.data.tables.table import Table

__all__ = ["Table", "read_table"]
