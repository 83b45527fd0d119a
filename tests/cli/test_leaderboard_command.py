import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from intervalbench import compare_models
from intervalbench.analysis.leaderboard.winner import leader
from intervalbench.analysis.tables import export
from intervalbench.cli.commands.leaderboard import leaderboard
from intervalbench.cli.printing import print_leaderboard
from intervalbench.errors import InputError
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.schema import SCORES
from made_up import FAILED, NOISE, full_store, plan, score_rows, write
from support import in_process


def printed(store, capsys, everything=False, **options):
    print_leaderboard(compare_models(store, **options), everything)
    return capsys.readouterr().out


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


EVERY_METRIC = {name: 0.25 for name, m in METRICS.items() if not (m.is_likelihood or m.with_death)}


def test_every_metric_is_one_option_away_and_fits_in_80_columns(tmp_path, capsys):
    nll = {"icoden-plus": [1, 2, 3], "\x1b[2J[red]b": [FAILED] * 3}
    text = printed(write(tmp_path, SCORES, score_rows(nll, **EVERY_METRIC)), capsys, True)
    assert max(map(len, text.splitlines())) <= 80
    assert all(metric.title in text for metric in METRICS.values() if not metric.with_death)
    assert "2.000 (1.000)" in text and "[red]b, failed on 3 splits: It broke." in text
    assert "\x1b" not in text


def test_a_data_set_leads_with_its_verdict_and_fits_one_screen(tmp_path, capsys):
    nll = {f"model {k}": 1 + k / 10 + np.roll(NOISE, k) for k in range(30)}
    rows = score_rows(nll | {"no-predictors": 9 + NOISE}, **EVERY_METRIC)
    lines = printed(write(tmp_path, SCORES, rows), capsys).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert lines[0] == "cohort" and lines[1].startswith("model 0 ")
    assert "20 more models rank lower." in lines
    assert any(line.startswith("31  no-predictors") for line in lines)


def test_against_answers_first_and_reaches_the_exports(tmp_path, capsys):
    rows = score_rows({"all": 1 + NOISE, "{age} & sex": 2 - NOISE, "no-predictors": 3 + NOISE})
    store = write(tmp_path, SCORES, rows + score_rows({"all": NOISE}, "other"))
    text = printed(store, capsys, against="Age, sex")
    assert text.splitlines()[1].startswith("all beats {age} & sex on nll.")
    assert "vs {age} & sex (95% interval)" in text and "has no score here" in text
    table = compare_models(store, against="agesex").table
    assert r"vs \{age\} \& sex (95\% interval)" in export(table, "latex")
    first = pd.read_csv(StringIO(export(table, "csv"))).iloc[0]
    assert first[["against", "difference", "verdict"]].tolist() == ["{age} & sex", -1, "better"]
    with pytest.raises(InputError, match=r"Unknown reference model 'al'\. Did you mean 'all'"):
        compare_models(store, against="al")


def test_overall_gives_the_mean_ranks_wins_and_times_worked_by_hand(tmp_path, capsys):
    rows = score_rows({"=a": [1, 1, 1], "b_": [2, 2, 2], "c": [3, 3, 3]}, "one", seconds=1.0)
    rows += score_rows({"=a": [2], "b_": [2], "c": [FAILED]}, "two", seconds=5.0)
    comparison = compare_models(write(tmp_path, SCORES, rows))
    table = comparison.overall[["model", "mean_rank", "wins", "worst", "datasets", "seconds"]]
    expected = [["=a", 1, 2, 1, 2, 3], ["b_", 1.5, 1, 2, 2, 3], ["c", 3, 0, 3, 2, 1]]
    assert table.to_numpy().tolist() == expected
    assert "\n'=a,1,2,1,2,3,False,0,0,0,0\n" in comparison.export("csv", overall=True)
    assert r"| b\_ | 1.50 | 1 | 2 | 2 | 3.0 |" in comparison.export("markdown", overall=True)
    assert r"b\_ & 1.50 & 1" in comparison.export("latex", overall=True)
    assert pd.read_json(StringIO(comparison.export("json", True)))["wins"].tolist() == [2, 1, 0]
    leaderboard(str(tmp_path), overall=True)
    assert capsys.readouterr().out.splitlines()[2].split() == ["b_", "1.50", "1", "2", "2", "3.0"]


def test_overall_keeps_a_model_with_no_score_and_says_what_went_wrong(tmp_path, capsys):
    rows = []
    for name in ("one", "two"):
        rows += score_rows({"a": [1, 1], "slow": ["timeout"] * 2}, name)
        rows += score_rows({"b": [2, 2]}, name, status="not-converged")
    comparison = compare_models(write(tmp_path, SCORES, rows))
    assert comparison.export("csv", True).endswith("\nslow,3,0,3,2,,False,4,0,0,0\n")
    head, *_, last = comparison.export("markdown", True).splitlines()
    assert head.endswith("| Failures | Not converged |") and "| First places |" in head
    assert last == "| slow | 3.00 | 0 | 3 | 2 | - | 4 | 0 |"
    leaderboard(str(tmp_path), overall=True)
    lines = capsys.readouterr().out.splitlines()
    assert lines[3].split() == ["slow", "3.00", "0", "3", "2", "-"]
    assert lines[5:7] == [
        "slow timed out on 4 splits: It broke.",
        "b did not converge on 4 splits.",
    ]
    with pytest.raises(InputError, match="takes no --against"):
        leaderboard(str(tmp_path), against="a", overall=True)


def test_overall_needs_two_models(tmp_path, capsys):
    for rows in ([], score_rows({"a": [1]})):
        if rows:
            write(tmp_path, SCORES, rows)
        leaderboard(str(tmp_path), overall=True)
        assert capsys.readouterr().out == "No data set has results of two models yet.\n"


def test_an_empty_store_says_so(tmp_path, capsys):
    assert printed(tmp_path, capsys) == "There are no results yet.\n"


def test_the_first_in_rank_is_called_the_winner_only_if_it_has_won(tmp_path):
    close = score_rows({"a": 1 + NOISE, "b": 1.001 - NOISE}, "close")
    store = write(tmp_path, SCORES, close + score_rows({"a": 1 + NOISE, "b": 2 - NOISE}, "clear"))
    assert leader(store, "clear").verdict == "In the study of clear: The winner is a."
    entry, verdict, *_ = leader(store, "close")
    assert entry["label"] == "a" and "No model is shown to win: a and b can't" in verdict


def test_the_winner_comes_from_the_version_of_the_data_that_was_run_last(tmp_path):
    for version, (best, other) in enumerate(["ab", "ba"]):
        rows = score_rows({best: 1 + NOISE, other: 2 - NOISE})
        marked = {"dataset_id": str(version) * 8}
        write(tmp_path, SCORES, [row | marked | {"key": f"{version}{row['key']}"} for row in rows])
    assert leader(tmp_path).verdict == "In the study of cohort: The winner is b."


def test_only_nll_can_say_that_the_predictors_help(tmp_path):
    rows = score_rows({"noise": 1.001 + NOISE}, ibs=0.1)
    store = write(tmp_path, SCORES, rows + score_rows({"no-predictors": 1 - NOISE}, ibs=0.2))
    said = compare_models(store, "ibs").verdicts.iloc[0]
    assert said["best"] == "noise" and said["predictors"].startswith("No model is shown to beat")


def test_an_unfinished_study_says_so(tmp_path):
    plan(tmp_path, "cohort", "a", splits=5)
    write(tmp_path, SCORES, score_rows({"a": [1, 2]}))
    assert "3 of 5 fits have yet to run" in in_process("leaderboard", tmp_path).stderr


def test_a_damaged_file_is_named_on_standard_error_only(tmp_path):
    write(tmp_path, SCORES, score_rows({"a": [1, 2]}))
    (tmp_path / "scores" / "torn.parquet").write_bytes(b"PAR1")
    done = in_process("leaderboard", tmp_path, "--format", "csv")
    assert done.returncode == 0 and "torn.parquet" in done.stderr
    assert done.stdout.splitlines()[1].startswith('1,"cohort","a",1.500 (0.707)')


def test_the_command_imports_no_heavy_library(tmp_path):
    full_store(tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "intervalbench", "leaderboard", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "icoden is best on nll." in done.stdout and "pandas" in imported
    assert not imported & {"sklearn", "scipy.stats", "torch", "plotly", "ray", "matplotlib"}


def test_a_comparison_shows_in_a_notebook_plots_and_exports(tmp_path):
    nll = {"<b>mine</b>": 1 + NOISE, "broken": ["failed"] * 5, "no-predictors": 2 - NOISE}
    comparison = compare_models(write(tmp_path, SCORES, score_rows(nll)))
    page = comparison._repr_html_()
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in page and "<b>" not in page
    assert "broken, failed on 5 splits: It broke." in repr(comparison)
    axes = Figure().add_subplot()
    assert comparison.plot(axes) is axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([-1])
    assert comparison.export("LaTeX") == export(comparison.table, "latex")
    with pytest.raises(InputError, match="Unknown format 'tex'"):
        comparison.export("tex")


def test_python_hears_of_an_unfinished_study_as_the_command_does(tmp_path):
    plan(tmp_path, "cohort", "a", 5)
    with pytest.warns(UserWarning, match="5 of 5 fits have yet to run"):
        assert repr(compare_models(tmp_path)) == "There are no results yet."
