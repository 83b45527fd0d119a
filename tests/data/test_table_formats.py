"""R, Stata, SAS and SPSS files, and the limits of size in every format."""

import bz2
import gzip
import lzma
import struct
import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyreadstat
import pytest

from intervalbench.data import limits
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.tables import read_table, streams
from intervalbench.data.tables.dates import read_days
from intervalbench.data.tables.filters import rows_with
from intervalbench.errors import InputError
from intervalbench.models.weibull import WeibullAFT
from support import shared

NAN, INF = np.nan, np.inf


def ints(*values):
    return struct.pack(f">{len(values)}i", *(-(2**31) if x is None else x for x in values))


def r_text(text):
    return ints(9, -1) if text is None else ints(0x8009, len(text.encode())) + text.encode()


def r_object(values, **attributes):
    """A vector or a list as R serializes it. rdata can't write attributes of our choosing."""
    kind, body = {
        int: (13, lambda: ints(*values)),
        float: (14, lambda: struct.pack(f">{len(values)}d", *values)),
        str: (16, lambda: b"".join(map(r_text, values))),
        bytes: (19, lambda: b"".join(values)),
    }[type(values[0])]
    pairs = [
        ints(0x402, 1) + r_text(name.rstrip("_")) + r_object(value)
        for name, value in attributes.items()
    ]
    flags = kind + 0x100 * ("class_" in attributes) + 0x200 * bool(pairs)
    return ints(flags, len(values)) + body() + (b"".join(pairs) + ints(254) if pairs else b"")


def r_frame(**columns):
    return r_object(list(columns.values()), names=list(columns), class_=["data.frame"])


def r_matrix(*columns, names=None, **attributes):
    if names:
        attributes["dimnames"] = [ints(254), r_object(names)]
    cells = [float(cell) for column in columns for cell in column]
    return r_object(cells, dim=[len(columns[0]), len(columns)], **attributes)


def rds(tmp_path, item):
    (tmp_path / "t.rds").write_bytes(gzip.compress(b"X\n" + ints(2, 0x40000, 0x20300) + item))
    return tmp_path / "t.rds"


@pytest.mark.parametrize(
    ("kind", "matrix", "expected"),
    [
        ("right", [[2, 3, 4, NAN], [1, 0, NAN, 1]], [[2, 3, NAN, NAN], [2, INF, NAN, NAN]]),
        ("left", [[2, 3, 4, 5], [1, 0, 0, 1]], [[2, 0, 0, 5], [2, 3, 4, 5]]),
        (
            "counting",
            [[1, 2, NAN, 0], [2, 3, 4, 5], [1, 0, 1, 0]],
            [[2, 3, NAN, 5], [2, INF, NAN, INF], [1, 2, NAN, 0]],
        ),
        ("interval", [[2, 3, 4, 5], [1, 1, 1, 7], [0, 1, 2, 3]], [[2, 3, 0, 5], [INF, 3, 4, 7]]),
    ],
)
def test_a_surv_column_gives_the_bounds_of_its_type(tmp_path, kind, matrix, expected):
    surv = r_matrix(*matrix, type=[kind], class_=["Surv"])
    table = read_table(rds(tmp_path, r_frame(y=surv, x=r_object([1, 5, 2, 3]))))
    assert list(table.surv["y"]) == ["left", "right", "entry"][: len(expected)]
    np.testing.assert_array_equal([table.numbers(x) for x in table.surv["y"].values()], expected)


def test_r_columns_of_every_kind(tmp_path):
    frame = r_frame(
        pc=r_matrix([1, 2], [3, 4], names=["PC1", "PC2"]),
        scaled=r_matrix([-1, 1]),
        stage=r_object([2, 1], levels=["é", None], class_=["factor"]),
        count=r_object([7, None]),
        seen=r_object([0.0, 366.0], class_=["Date"]),
        nested=r_object([r_object([1]), r_object([1, 2])]),
    )
    table = read_table(rds(tmp_path, frame))
    assert table.columns == ["pc.PC1", "pc.PC2", "scaled", "stage", "count", "seen"]
    assert table.numbers("pc.PC2").tolist() == [3, 4]
    assert list(table.values("stage")) == ["(missing)", "é"]
    assert table.values("stage").categories[-1] == "(missing)"
    np.testing.assert_array_equal(table.values("count"), [7, NAN])
    assert read_days(table, "seen")[1] == date(1971, 1, 2).toordinal()
    assert "'nested'" in table.notes[0]


def test_a_matrix_is_chosen_over_a_data_frame_only_by_its_columns(tmp_path):
    objects = [r_matrix([1, 2], [3, 4], names=["left", "right"]), r_frame(x=r_object([4, 2]))]
    path = rds(tmp_path, r_object(objects, names=["m", "d"]))
    assert read_table(path).columns == ["x"]
    assert read_table(path, ["left"]).columns == read_table(path, sheet="m").columns != ["x"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["addna.rds", "matrix.rds", "scale.rds", "surv.rds", "with_function.RData"]
)
def test_files_that_r_saved_give_the_same_fit(name):
    table = read_table(shared(f"faults/r-files/{name}"), ["left", "right"])
    for outcome in [{"left": "left", "right": "right"}, *table.surv.values()]:
        cohort = to_cohort(table, Roles(**outcome, predictors=["x"]))
        assert WeibullAFT().fit(cohort.X, cohort.y).coef_[0] == pytest.approx(-0.638, abs=1e-3)


VISITS = pd.DataFrame(
    {
        "status": [0, 1, 1, 0, 0, 1.0],
        "arm": [1, 2, 2, 1, 9, 1.0],
        "pain": [0, 3, 4, 10, 7, 97.0],
        "seen": [date(2010, 4, day) for day in range(3, 9)],
    }
)
LABELS = {
    "status": {0: "No dementia", 1: "Dementia"},
    "arm": {1: "Placebo", 2: "Drug", 9: "Refused"},
    "pain": {0: "None", 10: "Worst", 97: "Test broken off"},
}


@pytest.mark.parametrize("suffix", ["dta", "sav", "zsav", "xpt", "por"])
def test_statistics_packages_files_give_numbers_and_dates(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    name = {"zsav": "sav", "xpt": "xport"}.get(suffix, suffix)
    options = {"compress": True} if suffix == "zsav" else {}
    getattr(pyreadstat, f"write_{name}")(VISITS.replace(97, NAN), path, **options)
    table = read_table(path)
    np.testing.assert_array_equal(table.values("pain"), [0, 3, 4, 10, 7, NAN])
    assert read_days(table, "seen").tolist() == [day.toordinal() for day in VISITS["seen"]]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cut short|can't be read"):
        read_table(path)


@pytest.fixture(params=["dta", "sav"])
def labelled(tmp_path, request):
    path = tmp_path / f"t.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(VISITS, path, variable_value_labels=LABELS)
    return read_table(path)


def test_a_labelled_status_goes_by_its_code_or_its_label(labelled):
    assert labelled.numbers("status").tolist() == VISITS["status"].tolist()
    for value in ("1", "dementia", ">=1"):
        assert rows_with(labelled, "status", [value]).tolist() == (VISITS["status"] == 1).tolist()


def test_labelled_categories_keep_the_order_of_their_codes(labelled):
    assert list(labelled.values("arm").categories) == ["Placebo", "Drug", "Refused"]
    for missing in ("9", "refused"):
        assert labelled.values("arm", [missing]).codes.tolist() == [0, 1, 1, 0, -1, 0]
    assert list(labelled.labels("arm", known=["1", "2"]))[:2] == ["1", "2"]
    assert list(labelled.labels("arm", known=["drug", "placebo"]))[:2] == ["placebo", "drug"]


def test_a_score_with_a_few_labels_stays_a_number(labelled):
    np.testing.assert_array_equal(labelled.values("pain"), [0, 3, 4, 10, 7, NAN])
    assert labelled.notes == ["Column 'pain': 97 (Test broken off) is read as missing."]


def test_declared_and_tagged_missing_values_are_missing(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "x": [5, -4, 96, 6.5]})
    ranges = {"x": [{"lo": 95, "hi": 99}, -4]}
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges=ranges)
    tagged = frame.assign(x=[5.0, "a", "b", 6.5])
    pyreadstat.write_dta(tagged, tmp_path / "t.dta", missing_user_values={"x": ["a", "b"]})
    for name in ("t.sav", "t.dta"):
        np.testing.assert_array_equal(read_table(tmp_path / name).values("x"), [5, NAN, NAN, 6.5])


def test_statas_single_precision_and_rarer_date_formats(tmp_path):
    pd.DataFrame({"dose": np.float32([0.1, 2.3])}).to_stata(tmp_path / "a.dta")
    assert read_table(tmp_path / "a.dta").numbers("dose").tolist() == [0.1, 2.3]
    formats = {"seen": "%tdDD/NN/CCYY"}
    pyreadstat.write_dta(pd.DataFrame({"seen": [1.0]}), tmp_path / "b.dta", variable_format=formats)
    assert read_days(read_table(tmp_path / "b.dta"), "seen")[0] == date(1960, 1, 2).toordinal()


def test_a_sas_catalog_beside_the_file_gives_its_labels(tmp_path, monkeypatch):
    pyreadstat.write_xport(VISITS, tmp_path / "t.xpt", variable_format={"arm": "ARMF8."})
    (tmp_path / "formats.sas7bcat").write_text("damaged")
    with pytest.raises(InputError, match=r"labels in formats\.sas7bcat can't be read"):
        read_table(tmp_path / "t.xpt")
    # Only SAS itself writes catalogs, so this stands in for what pyreadstat reads from one.
    catalog = pyreadstat.metadata_container(value_labels={"ARMF.": LABELS["arm"]})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalog))
    assert list(read_table(tmp_path / "t.xpt").values("arm"))[:2] == ["Placebo", "Drug"]


@pytest.mark.parametrize("suffix", ["dta", "sav", "por", "xpt", "sas7bdat", "rds", "xlsx"])
def test_a_file_of_another_format_is_refused(tmp_path, suffix):
    (tmp_path / f"t.{suffix}").write_text("left,right\n1,2\n")
    with pytest.raises(InputError, match=rf"can't be read as a \.{suffix} file"):
        read_table(tmp_path / f"t.{suffix}")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("limit", ["ROWS", "CELLS", "FILE_BYTES"])
def test_compressed_text_is_refused_as_it_streams(tmp_path, monkeypatch, suffix, module, limit):
    path = tmp_path / f"t.csv.{suffix}"
    path.write_bytes(module.compress(b"a,b\n") + module.compress(b"1,2\n" * 2500) * 4000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(limits, limit, 200_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="the limit is 200,000"):
        read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # The text is 40 MB, and xz needs 8 MB of its own.


def test_parquet_is_refused_from_its_metadata(tmp_path, monkeypatch):
    VISITS.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "CELLS", 23)
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(InputError, match=r"cells in t\.parquet: at least 24"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("suffix", ["dta", "xpt", "xlsx", "rds"])
def test_too_many_cells_are_refused_in_other_formats(tmp_path, monkeypatch, suffix):
    pyreadstat.write_dta(VISITS, tmp_path / "t.dta")
    pyreadstat.write_xport(VISITS, tmp_path / "t.xpt")
    VISITS.to_excel(tmp_path / "t.xlsx")
    rds(tmp_path, r_matrix(range(6), range(6)))
    monkeypatch.setattr(limits, "CELLS", 11)
    with pytest.raises(InputError, match="Too many cells"):
        read_table(tmp_path / f"t.{suffix}")


def test_a_huge_r_sequence_is_refused_before_it_is_expanded(tmp_path):
    about = [ints(2, 1) + r_text(name) for name in ("compact_intseq", "base")]
    about = b"".join(about) + ints(2) + r_object([13]) + ints(254)
    sequence = ints(238) + about + r_object([2e9, 1.0, 1.0]) + ints(254)
    with pytest.raises(InputError, match="Too many rows"):
        read_table(rds(tmp_path, r_frame(id=sequence)))
