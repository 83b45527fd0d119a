import csv
import io
import os
import subprocess

import pandas as pd
import pytest

from intervalbench.data.tables import read_table
from intervalbench.data.tables.writing import write_table
from intervalbench.results import as_csv
from support import command

FORMULAS = ["=1+1", "=1", "@SUM(A1)", "+1+1", "-2*3", "=cmd|' /C calc'!A0"]


@pytest.mark.parametrize("cell", FORMULAS)
def test_no_table_that_we_write_holds_a_formula(cell, tmp_path):
    table = pd.DataFrame({"site": pd.Categorical([cell, "north"]), cell: [-1.5, 2], "id": "-3"})
    write_table(table, tmp_path / "out.csv")
    for text in ((tmp_path / "out.csv").read_text(), as_csv(table)):
        header, first, _ = csv.reader(io.StringIO(text))
        assert (header[1], first) == (f"'{cell}", [f"'{cell}", "-1.5", "-3"])
    assert read_table(tmp_path / "out.csv", ["site", "id"]).labels("site")[0] == cell


def test_results_are_printed_as_utf8_in_an_ascii_locale(tmp_path):
    visits = "id,t,ill,côté\n1,0,0,é\n1,1,1,é\n2,0,0,à\n2,2,0,à\n"
    (tmp_path / "v.csv").write_bytes(visits.encode())
    options = ["--id", "id", "--time", "t", "--status", "ill", "--event", "1", "--out", "o.csv"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = command("prepare", "v.csv", *options)
    done = subprocess.run(arguments, cwd=tmp_path, env=os.environ | locale, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert "côté" in done.stdout.decode()
    assert read_table(tmp_path / "o.csv").labels("côté").tolist() == ["é", "à"]
