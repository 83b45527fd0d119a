import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalbench.analysis.latex import PAGE, latex_text
from intervalbench.analysis.leaderboard import leaderboard
from intervalbench.analysis.tables import export, mean_sd
from intervalbench.text import one_line
from made_up import FAILED, scores

RESULTS = {"a": [0.013, 0.018, 0.023], "b": [FAILED] * 3}


def exported(format, nll=RESULTS, **facts):
    return export(leaderboard(scores(nll, **facts)), format)


@pytest.mark.parametrize(
    ("values", "cell"),
    [
        ([0.013, 0.018, 0.023], "0.018 (0.005)"),
        ([0.0006, 0.0007, 0.0008], "0.00070 (0.00010)"),
        ([0.08096, 0.081, 0.08104], "0.081 (0.00004)"),
        ([1.5], "1.500"),
        ([0, 0], "0.000 (0.000)"),
    ],
)
def test_cells_keep_the_digits_that_matter(values, cell):
    assert mean_sd(leaderboard(scores({"a": values})))["nll"][0] == cell


def test_csv_and_json_give_the_cell_and_its_numbers():
    from_csv = pd.read_csv(io.StringIO(exported("csv"))).to_dict("records")
    from_json = json.loads(exported("json"), parse_constant=pytest.fail)
    for a, b in (from_csv, from_json):
        assert (a["rank"], a["model"], a["nll"]) == (1, "a", "0.018 (0.005)")
        assert (a["nll_mean"], a["nll_sd"]) == pytest.approx((0.018, 0.005))
        assert pd.isna([b["rank"], b["nll"], b["nll_mean"]]).all() and b["failures"] == 3


def test_markdown_and_latex_are_whole_tables():
    assert exported("markdown", synthetic=True).splitlines()[2:] == [
        "| 1 | cohort (synthetic) | a | 0.018 (0.005) | 0.0045 (0.0013) | 2.0 (0.0) | 3 | 0 |",
        "| - | cohort (synthetic) | b | - | - | - | 0 | 3 |",
    ]
    lines = exported("latex").splitlines()
    assert lines[1:3] == [
        r"\noindent\textbf{cohort}\par\nopagebreak",
        r"\noindent\begin{tabular}{rlrrrr}",
    ]
    assert lines[6] == r"1 & a & 0.018 (0.005) & 0.0045 (0.0013) & 2.0 (0.0) & 3 \\"


def test_latex_is_cut_into_tables_that_fit_a_page():
    nll = {f"model {k}": [1 + k, 2 + k] for k in range(PAGE["rows"] + 1)}
    latex = exported("latex", nll, mse=0.1, ibs=0.2, p_out=0.3, d_out=0.4)
    tables = [each.splitlines() for each in latex.split(r"\begin{tabular}")[1:]]
    rows = [[line for line in table if "&" in line] for table in tables]
    assert [len(each) - 1 for each in rows] == [PAGE["rows"]] * 3 + [1] * 3
    assert all(each[0].startswith("Rank & Model & ") for each in rows)
    assert max(len(line) for each in rows for line in each) <= PAGE["width"]
    assert all(latex.count(f"& {title} ") == 2 for title in ("nll", "MSE", "IBS", "Seconds"))


def test_latex_spells_out_what_its_fonts_lack():
    assert latex_text("λ≤2 Δé 中") == r"$\lambda$$\leq$2 $\Delta$\'{e} [U+4E2D]"


def test_labels_stay_text():
    nll = {"=1+1 | <b>\\x_{%}\n": [1]}
    assert "\"'=1+1 |" in exported("csv", nll)
    assert r"=1+1 \| \<b\>\\x\_{%} " in exported("markdown", nll)
    latex = r"=1+1 \textbar{} \textless{}b\textgreater{}\textbackslash{}x\_\allowbreak{}\{\%\} "
    assert latex in exported("latex", nll)


@given(st.text(min_size=1))
def test_any_label_comes_back_from_one_csv_cell(label):
    header, row = csv.reader(io.StringIO(exported("csv", {label: [1]})))
    assert len(row) == len(header)
    assert row[2] in (one_line(label), "'" + one_line(label))
    assert not row[2].startswith(("=", "+", "-", "@"))
