import csv
import io

import pandas as pd
import pytest

from intervalbench.cli.reporting import as_csv
from intervalbench.data.tables import read_table
from intervalbench.data.tables.writing import write_table

FORMULAS = ["=1+1", "=1", "@SUM(A1)", "+1+1", "-2*3", "=cmd|' /C calc'!A0"]


@pytest.mark.parametrize("cell", FORMULAS)
def test_no_table_that_we_write_holds_a_formula(cell, tmp_path):
    table = pd.DataFrame({"site": pd.Categorical([cell, "north"]), cell: [-1.5, 2], "id": "-3"})
    write_table(table, tmp_path / "out.csv")
    for text in ((tmp_path / "out.csv").read_text(), as_csv(table)):
        header, first, _ = csv.reader(io.StringIO(text))
        assert (header[1], first) == (f"'{cell}", [f"'{cell}", "-1.5", "-3"])
    assert read_table(tmp_path / "out.csv", ["site", "id"]).labels("site")[0] == cell
