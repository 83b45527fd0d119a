import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from intervalbench.errors import InputError
from intervalbench.store import files, migrations
from intervalbench.store import writer as writing
from intervalbench.store.files import Store
from intervalbench.store.results import load_results, load_table
from intervalbench.store.schema import (
    BOOTSTRAP,
    CURVES,
    LANDMARKS,
    PLANS,
    SCALING,
    SCORES,
    TABLES,
    TRIALS,
)
from intervalbench.store.upkeep import compact_store, merge_stores
from intervalbench.store.writer import Writer
from support import intervalbench


def score(key, **columns):
    names = {"dataset": "d", "model": "m", "dataset_id": "dddddddd", "model_id": "aaaaaaaa"}
    return names | {"key": str(key), "split": str(key), "status": "ok", "nll": 1.0} | columns


def write(store, *rows, table=SCORES):
    with Writer(store) as writer:
        writer.add(table, rows)


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    on_disk = request.param == "disk"
    return Store(tmp_path / "store" if on_disk else request.getfixturevalue("s3_location"))


def test_two_writers_a_compactor_and_a_reader_share_a_store(store):
    write(store, score("first"))

    def fill(name):
        for number in range(8):
            write(store, score(f"{name}{number}"), score("both"))

    def watch():
        counts = [(compact_store(store), len(load_results(store)))[1] for _ in range(4)]
        assert counts == sorted(counts)

    with ThreadPoolExecutor() as pool:
        for job in [pool.submit(fill, "a"), pool.submit(fill, "b"), pool.submit(watch)]:
            job.result()
    compact_store(store)
    assert len(store.files(SCORES)) == 1
    assert len(load_results(store.location)) == 18


def test_merging_counts_each_result_once(store, tmp_path):
    other = Store(tmp_path / "other")
    write(store, score(1), score(2, status="failed"))
    write(other, score(1), score(2), score(3))
    write(other, {"key": "1", "trial": 0, "curve": [2.0, 1.0]}, table=TRIALS)
    for _ in range(2):
        merge_stores(other, store)
    assert load_results(store)["status"].tolist() == ["ok"] * 3
    assert [list(curve) for curve in load_table(store, TRIALS)["curve"]] == [[2, 1]]


def test_merging_again_adds_only_what_is_new(tmp_path):
    source, target = Store(tmp_path / "a"), Store(tmp_path / "all")
    write(source, {"kind": "strong", "workers": 2}, table=SCALING)
    for key in (1, 2, None):
        write(source, *[score(key)] * bool(key))
        merge_stores(source, target)
    assert pd.read_parquet(tmp_path / "all/scores")["key"].tolist() == ["1", "2"]
    assert len(target.read(SCALING)) == 1


@pytest.mark.parametrize("provisional", [(False, True), (True, False)])
def test_curves_all_come_from_the_attempt_whose_score_stands(tmp_path, provisional):
    for each in provisional:
        point = {"key": "1", "kind": "calibration", "time": 1.0, "provisional": each}
        write(Store(tmp_path), *[point | {"group": k} for k in range(2 + each)], table=CURVES)
    assert load_table(tmp_path, CURVES)["provisional"].tolist() == [False, False]


def test_a_table_that_pandas_has_saved_again_is_not_taken_for_damaged(tmp_path):
    store = Store(tmp_path)
    write(store, score(1, trials=4), score(2), score(3))
    (path,) = store.files(SCORES)
    pd.read_parquet(path).query("key != '3'").to_parquet(path)
    write(store, score(4))
    (tmp_path / "scores/folder.parquet").mkdir()
    (tmp_path / "scores/link.parquet").symlink_to("gone")
    assert compact_store(store) == 2
    assert load_results(store)["key"].tolist() == ["1", "2", "4"]


def test_a_join_that_fails_does_not_stop_the_run(tmp_path, monkeypatch):
    def refused(path):
        raise PermissionError(path)

    monkeypatch.setattr(writing, "FILES_TO_JOIN", 2)
    writer = Writer(Store(tmp_path))
    monkeypatch.setattr(writer.store, "delete", refused)
    for key in range(3):
        writer.add(SCORES, [score(key)])
        writer.flush()
    assert len(load_results(tmp_path)) == 3


def test_a_later_failure_never_hides_a_score(tmp_path):
    for status in ("timeout", "ok", "failed"):
        write(Store(tmp_path), score(1, status=status))
    assert load_results(tmp_path)["status"].tolist() == ["ok"]


def test_a_name_means_the_settings_that_were_last_asked_for(tmp_path):
    store = Store(tmp_path)
    write(store, score(1))
    write(store, score(2, model_id="bbbbbbbb"))
    assert load_results(store).set_index("key")["model"].to_dict() == {"2": "m", "1": "m #aaaaaa"}
    write(store, score(1), table=PLANS)
    assert load_results(store).set_index("key")["model"].to_dict() == {"1": "m", "2": "m #bbbbbb"}


@pytest.mark.parametrize("damage", ["truncate", "flip"])
def test_a_damaged_file_is_passed_over_and_never_deleted(tmp_path, damage):
    store = Store(tmp_path)
    for key in range(3):
        write(store, score(key))
    victim = Path(store.files(SCORES)[0])
    content = bytearray(victim.read_bytes())
    content[20:40] = bytes(20)
    victim.write_bytes(content if damage == "flip" else content[:500])

    with pytest.warns(UserWarning, match="damaged file"):
        compact_store(store)
    with pytest.warns(UserWarning, match=victim.name):
        assert load_results(tmp_path)["key"].tolist() == ["1", "2"]
    assert store.set_aside_damaged() == [str(victim)]
    assert len(list((tmp_path / "scores").iterdir())) == 2
    assert len(pd.read_parquet(tmp_path / "scores")) == 2


def test_a_full_disk_leaves_the_store_whole_and_the_rows_waiting(tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write(Store(tmp_path), score(1))
    writer = Writer(Store(tmp_path))
    writer.add(SCORES, [score(2)])
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        with pytest.raises(OSError, match=r"Can't write to the store.*No space left"):
            writer.flush()
    assert len(list((tmp_path / "scores").iterdir())) == len(load_results(tmp_path)) == 1
    writer.flush()
    assert len(load_results(tmp_path)) == 2


def test_a_long_run_joins_its_own_small_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "FILES_TO_JOIN", 4)
    writer = Writer(Store(tmp_path))
    for key in range(9):
        writer.add(SCORES, [score(key)])
        writer.flush()
    assert len(writer.store.files(SCORES)) == 3
    assert len(pd.read_parquet(tmp_path / "scores")) == 9


def test_compaction_beside_a_long_run_harms_neither(store, monkeypatch):
    monkeypatch.setattr(writing, "FILES_TO_JOIN", 4)
    writer = Writer(store)
    for key in range(6):
        writer.add(SCORES, [score(key)])
        writer.flush()
        if key == 1:
            assert compact_store(store.location) == 2
    assert sorted(store.read(SCORES)["key"].to_pylist()) == list("012345")


@pytest.mark.parametrize("moment", ["get_file_info", "open_input_file"])
def test_a_reader_misses_nothing_when_files_are_joined_under_it(store, moment):
    for key in range(2):
        write(store, score(key))
    real, once = store.filesystem, iter([True])

    class Overtaken:
        """The store's file system, on which a compaction comes in the middle of one call."""

        def __getattr__(self, name):
            def call(target):
                result = getattr(real, name)(target)
                if name == moment and next(once, False):
                    compact_store(store.location)
                    # A local listing leaves out the files that go before it has described them.
                    return [] if name == "get_file_info" else result
                return result

            return call

    store.filesystem = Overtaken()
    assert sorted(store.read(SCORES)["key"].to_pylist()) == ["0", "1"]
    assert not store.damaged


def test_a_column_is_blank_in_files_that_lack_it_and_upkeep_keeps_unknown_ones(tmp_path):
    store = Store(tmp_path / "store")
    write(store, score("today", ibs=0.1))
    rows = store.read(SCORES).drop_columns("key")
    store.write(SCORES, rows.drop_columns("ibs").append_column("key", [["older"]]))
    store.write(SCORES, rows.append_column("key", [["newer"]]).append_column("auc", [[0.7]]))
    assert compact_store(store) == 3
    assert merge_stores(store, tmp_path / "all") == 3
    blank = load_results(tmp_path / "all").set_index("key")["ibs"].isna()
    assert blank.to_dict() == {"today": False, "older": True, "newer": False}
    assert pd.read_parquet(tmp_path / "all/scores")["auc"].dropna().tolist() == [0.7]


def test_a_migration_is_applied_once_however_often_files_are_joined(tmp_path, monkeypatch):
    def doubled(table, rows):
        return rows.drop_columns("nll").append_column("nll", [2 * rows["nll"].to_numpy()])

    for key in range(2):
        write(Store(tmp_path), score(key))
    monkeypatch.setitem(migrations.MIGRATIONS, 1, doubled)
    for module in (files, migrations):
        monkeypatch.setattr(module, "FORMAT_VERSION", 2)
    assert load_results(tmp_path)["nll"].tolist() == [2, 2]
    compact_store(tmp_path)
    assert load_results(tmp_path)["nll"].tolist() == [2, 2]


def test_merging_refuses_bad_places_before_it_writes(tmp_path):
    write(Store(tmp_path / "a"), score(1))
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="must be a folder"):
        merge_stores(tmp_path / "a", tmp_path / "file")
    with pytest.raises(InputError, match="no results store"):
        merge_stores([tmp_path / "a", tmp_path / "missing"], tmp_path / "all")
    assert not (tmp_path / "all").exists()


def test_a_store_from_a_later_format_is_refused_by_name(tmp_path):
    Store(tmp_path).write(SCORES, pa.table({"format_version": [2], "renamed": ["x"]}))
    with pytest.raises(InputError, match="format version 2"):
        load_results(tmp_path)


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The fixture came from synthetic data. It must never be rewritten."""
    copy = shutil.copytree(Path(__file__).parent / "format-1-store", tmp_path / "store")
    store = Store(copy)
    for table in (table for table in TABLES if table not in (BOOTSTRAP, LANDMARKS)):
        written = pd.read_parquet(copy / table.name)
        pd.testing.assert_frame_equal(load_table(store, table)[written.columns], written)
    assert not store.damaged
    assert "cox-i" in intervalbench("leaderboard", copy).stdout


def test_the_merge_and_compact_commands(tmp_path):
    for name in "ab":
        write(Store(tmp_path / name), score(name), score("both"))
    merged = intervalbench("merge", tmp_path / "a", tmp_path / "b", "--into", tmp_path / "all")
    assert "has 3 scores" in merged.stdout
    assert intervalbench("compact", tmp_path / "all").stdout == "Joined 2 files.\n"
