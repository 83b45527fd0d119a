import subprocess
import sys

from intervalbench.cli.printing import print_leaderboard
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.results import load_results
from intervalbench.store.schema import SCORES
from made_up import FAILED, full_store, score_rows, scores, write
from support import intervalbench


def test_every_metric_fits_in_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    others = dict.fromkeys(set(METRICS) - {"nll"}, 0.25)
    print_leaderboard(scores({"icoden-plus": [1, 2, 3], "\x1b[2J[red]b": [FAILED] * 3}, **others))
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    assert all(metric.title in text for metric in METRICS.values())
    assert "2.000 (1.000)" in text and "[red]b, failed on 3 splits: It broke." in text
    assert "\x1b" not in text


def test_an_empty_store_says_so(tmp_path, capsys):
    print_leaderboard(load_results(tmp_path))
    assert capsys.readouterr().out == "There are no results yet.\n"


def test_a_damaged_file_is_named_on_standard_error_only(tmp_path):
    write(tmp_path, SCORES, score_rows({"a": [1, 2]}))
    (tmp_path / "scores" / "torn.parquet").write_bytes(b"PAR1")
    done = intervalbench("leaderboard", tmp_path, "--format", "csv")
    assert done.returncode == 0 and "torn.parquet" in done.stderr
    assert done.stdout.splitlines()[1].startswith('1,"cohort","a",1.500 (0.707)')


def test_the_command_imports_no_heavy_library(tmp_path):
    full_store(tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "intervalbench", "leaderboard", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "icoden is best on nll." in done.stdout and "pandas" in imported
    assert not imported & {"sklearn", "scipy.stats", "torch", "plotly", "ray", "matplotlib"}
