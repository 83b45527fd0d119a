import gzip
import os

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

from intervalbench.data import limits
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table
from intervalbench.data.tables.dates import read_days
from intervalbench.data.tables.numerals import parse_number
from intervalbench.data.tables.writing import write_table
from intervalbench.errors import InputError

CLEAN = "left,right,age,site\n0,1.5,61.25,Liège\n2,Inf,70,Köln\n1,3,,Liège\n4,4,55.5,Köln\n"
LINES = CLEAN.splitlines()
FRAME = pd.DataFrame(
    {
        "left": [0, 2, 1, 4.0],
        "right": [1.5, np.inf, 3, 4],
        "age": [61.25, 70, np.nan, 55.5],
        "site": ["Liège", "Köln", "Liège", "Köln"],
    }
)
MESSY = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "title": "Cohort of 2020, second export\n,,,\n\n" + CLEAN,
    "empty rows": "\n\n".join(LINES) + "\n,,,\n  \n",
    "capitals": CLEAN.replace("left,right", "LEFT,Right")
    .replace(",,Liège", ",,LIÈGE")
    .replace("Inf", "INF"),
    "split accents": CLEAN.replace("Köln\n1", "Ko\u0308ln\n1"),
    "blank ends": CLEAN.replace("Inf", "").replace("\n0,", "\n,"),
    "na": CLEAN.replace("Inf", "NA").replace(",,", ",.,"),
    "pandas' index": FRAME.to_csv(),
    "r's write.csv": '"",' + "\n".join(f'"{i}",{x}' if i else x for i, x in enumerate(LINES)),
    "r's write.table": "\n".join(f"{i},{x}" if i else x for i, x in enumerate(LINES)),
    "units": "\n".join([LINES[0], "(years),[years],-,", *LINES[1:]]),
    "totals": CLEAN + "Total,8.5,186.75,\n",
}


def saved(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def cohort_of(path, **roles):
    table = read_table(path, ["left", "right"])
    return to_cohort(table, Roles(left="left", right="right", **roles)), table.notes


def assert_clean(path):
    cohort, _ = cohort_of(path)
    assert cohort.y.tolist() == [(0, 1.5, 0), (2, np.inf, 0), (1, 3, 0), (4, 4, 0)]
    assert list(cohort.X) == ["age", "site"]
    np.testing.assert_array_equal(cohort.X["age"], FRAME["age"])
    assert cohort.X["site"].str.lower().tolist() == FRAME["site"].str.lower().tolist()
    assert cohort.X["site"].nunique() == 2


@pytest.mark.parametrize("form", MESSY)
def test_a_messy_file_reads_as_the_clean_one(tmp_path, form):
    assert_clean(saved(tmp_path, MESSY[form]))


def test_a_pipe_is_read():
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    assert_clean(f"/dev/fd/{reading}")
    os.close(reading)


def test_other_formats_read_as_the_csv(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"read me": ["notes"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Data", startrow=2)
    frame = FRAME.astype({"site": object})
    rdata.write_rds(tmp_path / "t.rds", frame)
    rdata.write_rda(tmp_path / "t.RData", {"other": frame[["age"]], "cohort": frame})
    saved(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz")
    for suffix in ("parquet", "xlsx", "rds", "RData", "csv.gz"):
        assert_clean(tmp_path / f"t.{suffix}")


def test_a_dataframe_reads_as_its_file_does_and_rows_go_by_their_index():
    frame = FRAME.set_axis(list("abcd"))
    for each in (frame, frame.convert_dtypes(), frame.astype(object), frame.set_index("site")):
        assert cohort_of(each)[0].y.tolist() == cohort_of(FRAME)[0].y.tolist()
    assert_clean(frame)
    assert_clean(frame.set_index("age", drop=False))
    assert list(read_table(frame.reindex(list("azbcd"))).index) == list("abcd")
    with pytest.raises(InputError, match="index 'c' in the DataFrame: right is before left"):
        cohort_of(frame.assign(right=[1, 3, 0.5, 4]))
    with pytest.raises(InputError, match="DataFrame, not ndarray"):
        read_table(np.ones((3, 2)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\n\n" + CLEAN.replace("1,3,", "3,1,"), "Row 6 of t.csv: right is before left"),
        (CLEAN.replace("70", "about 70"), "Row 3 of t.csv: 'about 70' in column 'age'"),
        (CLEAN.replace("2,Inf,70,", "2,70,"), "Row 3 of t.csv has 3 cell"),
        (CLEAN.replace("Inf", "9999"), "--no-event 9999"),
        (CLEAN.replace("site", "age"), "'age' appears twice"),
        (CLEAN.replace("right", "rigth"), "Did you mean 'rigth'"),
        ("left;right\n1;1.234\n2;3\n", "decimal mark or a thousands mark"),
        ("left\tright\n1\t1,234\n2\t3\n", "decimal mark or a thousands mark"),
        (CLEAN.replace("70", "inf"), "Row 3 of t.csv: 'inf' in column 'age' is infinite"),
        (CLEAN.replace("70,K", '70,"K'), "Row 3 of t.csv: a quote in 'site' is never closed"),
        ("left,right,w\n" + "".join(f"1,2,{w} kg\n" for w in range(15)), "'0 kg' in column 'w'"),
        (LINES[0], "no rows"),
        ("", "empty"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        cohort_of(saved(tmp_path, content))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "rda", "csv.gz"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    with pytest.raises(InputError, match="can't be read"):
        read_table(saved(tmp_path, gzip.compress(CLEAN.encode())[:-20], f"t.{suffix}"))


def test_a_spreadsheet_error_is_not_read_as_no_event(tmp_path):
    FRAME.assign(right=[1.5, "#N/A", "#DIV/0!", 4]).to_excel(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"Row 4 of t\.xlsx: '#DIV/0!'"):
        cohort_of(tmp_path / "t.xlsx")


def test_a_declared_sentinel_means_no_event(tmp_path):
    cohort, _ = cohort_of(saved(tmp_path, CLEAN.replace("Inf", "9999.0")), no_event=9999)
    assert cohort.y["right"][1] == np.inf


def test_assay_limits_stay_numbers_but_a_top_count_is_asked_about(tmp_path):
    assay = [*map(str, range(300, 1500, 100)), ">1700", "<200", "."]
    table = read_table(saved(tmp_path, "a,b\n" + "".join(f"{x},1\n" for x in assay)))
    np.testing.assert_array_equal(table.values("a")[-3:], [1700, 200, np.nan])
    assert ">1700" in table.notes[0]
    with pytest.raises(InputError, match="categorical"):
        read_table(saved(tmp_path, "a,b\n0,1\n1,1\n2,1\n>2,1\n")).values("a")


def test_an_assay_limit_is_read_in_a_small_file_but_bands_are_not(tmp_path):
    table = read_table(saved(tmp_path, "a,b\n800,<65\n>1700,>=65\n650,<65\n"))
    np.testing.assert_array_equal(table.values("a"), [800, 1700, 650])
    with pytest.raises(InputError, match="bands"):
        table.values("b")


def test_a_factor_stays_a_category_even_if_its_levels_are_numbers(tmp_path):
    FRAME.assign(stage=pd.Categorical(list("1225"))).to_parquet(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet").values("stage")) == ["1", "2", "2", "5"]


def test_genotype_labels_keep_their_case(tmp_path):
    table = read_table(saved(tmp_path, "g,b\nAA,1\nAa,1\naa,1\n"))
    assert list(table.values("g")) == ["AA", "Aa", "aa"]


@given(st.integers(0, 10**9), st.integers(0, 99))
def test_numbers_read_alike_under_either_mark(whole, cents):
    text = f"{whole:,}.{cents:02}"
    swapped = text.translate(str.maketrans(",.", ".,"))
    assert parse_number(text, ".") == parse_number(swapped, ",") == float(f"{whole}.{cents:02}")


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y%m%d",
     "%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y", "%m/%d/%Y %I:%M %p"],
)  # fmt: skip
def test_dates_in_any_spelling(tmp_path, spelling):
    dates = pd.to_datetime(["1999-03-04", "1999-03-25", "2000-03-04"]).strftime(spelling)
    days = read_days(read_table(saved(tmp_path, "d;x\n" + "".join(f"{d};1\n" for d in dates))), "d")
    assert (days - days[0]).tolist() == [0, 21, 366]


@pytest.mark.parametrize("text", ["March 2010", "12.5", "2010", "25/03/2010", "2010-02-30", "soon"])
def test_a_date_is_never_completed_or_turned_round(text):
    with pytest.raises(InputError, match="is not a date"):
        read_days(read_table(pd.DataFrame({"d": ["03/04/2010", text]})), "d", "mdy")


def test_a_two_digit_year_is_in_the_past():
    table = read_table(pd.DataFrame({"d": ["13/02/60", "13-Feb-60", "1960-02-13"]}))
    assert np.ptp(read_days(table, "d")) == 0


@pytest.mark.parametrize("padding", ["", " "])
def test_a_quoted_cell_is_kept_whole(tmp_path, padding):
    table = read_table(saved(tmp_path, f'x,note\n1,{padding}"a, ""b"""\n2,c\n'))
    assert table.column("note").tolist() == ['a, "b"', "c"]


@pytest.mark.parametrize("text", ["Ann, Bo, Cy\nold;new\n1,5;2,5\n", "old,new\n1,x\n2,a; b; c\n"])
def test_a_title_or_a_remark_does_not_decide_the_separator(tmp_path, text):
    assert read_table(saved(tmp_path, text)).columns == ["old", "new"]


def test_durations_are_read_in_days():
    table = read_table(pd.DataFrame({"left": pd.to_timedelta([36, 48], unit="h")}))
    assert table.numbers("left").tolist() == [1.5, 2]


def test_an_ambiguous_date_needs_its_order(tmp_path):
    table = read_table(saved(tmp_path, "d,x\n03/04/2010,1\n04/04/2010,1\n"))
    with pytest.raises(InputError, match=r"03/04/2010.*--date-order"):
        read_days(table, "d")
    assert [np.ptp(read_days(table, "d", order)) for order in ("dmy", "mdy")] == [1, 31]


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    write_table(pd.DataFrame({"=a": ["=SUM(A1)", "+", "b"], "x": [-1, 2, 3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["'=a,x", "'=SUM(A1),-1"]
    assert list(read_table(tmp_path / "t.csv").values("=a")) == ["=SUM(A1)", "+", "b"]


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "FILE_BYTES", "CELLS"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="the limit is 3"):
        cohort_of(saved(tmp_path, CLEAN))
