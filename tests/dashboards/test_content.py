import json

import pytest

from intervalbench.errors import InputError
from intervalbench.store.schema import SCORES, TABLES
from intervalbench_dashboards import comparisons, details
from intervalbench_dashboards.content import content
from made_up import FAILED, NOISE, full_store, plan, score_rows, write
from support import in_process


def test_the_overview_names_winners_ties_and_failures(store):
    overview = content(store)["overview"]
    assert overview.count("icoden is best on nll.") == 2
    assert overview.count("icoden and cox-i can&#39;t be told apart") == 2
    assert overview.count("rf-r did better where scored") == 2
    assert "It broke." in overview and "no yardstick" not in overview


def test_the_overview_answers_which_model_how_surely_at_what_cost_and_what_went_wrong(tmp_path):
    rows = []
    for name, gap in [("x", 1), ("y", 1), ("z", 0.001)]:
        rows += score_rows({"a": 1 + NOISE}, name, seconds=300.0)
        rows += score_rows({"b": 1 + gap - NOISE}, name, status="not-converged")
    answers = content(write(tmp_path, SCORES, rows))["overview"].partition("<article")[0]
    for words in [
        "a ranks first overall on nll.",
        "It is ahead of b on 3 of 3.",
        "A clear winner on 2 of 3 data sets",
        "Too close to call on 1 of 3 data sets",
        "5 min a split for a",
        "b takes 2 s.",
        "b did not converge on 15 splits.",
    ]:
        assert words in answers


def test_an_earlier_version_is_explained_and_counts_in_no_overall_result(tmp_path):
    old = score_rows({"a": [2], "b": [1]}, dataset_id="166cf1ab")
    write(tmp_path, SCORES, [row | {"key": f"old {row['key']}"} for row in old])
    found = content(write(tmp_path, SCORES, score_rows({"a": [1], "b": [2]})))
    assert "cohort #166cf1" in found["overview"] and "is an earlier version" in found["overview"]
    assert [rank["mean_rank"] for rank in found["meanRanks"] if rank["metric"] == "nll"] == [1, 2]


def test_the_reference_is_kept_when_there_is_no_room_for_every_pair(store, monkeypatch):
    whole = content(store)["comparisons"]["nll"]
    monkeypatch.setattr(comparisons, "MOST_PAIRS", 1)
    found = content(store, against="Cox I")
    assert set(found["comparisons"]["nll"]) == {"best", "yardstick", "model:cox-i"} < set(whole)
    assert found["comparisons"]["nll"]["model:cox-i"] == whole["model:cox-i"]
    assert "icoden beats cox-i on nll." in found["overview"]
    with pytest.raises(InputError, match="Unknown reference model 'cox'"):
        content(store, against="cox")


def test_the_reference_may_have_no_result_yet(tmp_path):
    assert content(plan(tmp_path, "cohort", "slow", splits=1), against="slow")["against"] == "slow"
    store = write(tmp_path, SCORES, score_rows({"quick": [1]}))
    assert "quick is the only model" in content(store, against="slow")["overview"]


def test_epochs_saved_are_those_worked_by_hand(store):
    total = content(store)["search"]["saved"][0]
    counts = [total[name] for name in ("trials", "cut", "run", "budget", "saved")]
    assert counts == [15, 5, 5 * 22, 5 * 30, 5 * (9 - 4)]


def test_a_store_with_only_a_plan_shows_what_it_waits_for(tmp_path):
    overview = content(plan(tmp_path, "cohort", "cox-i", splits=5))["overview"]
    assert "Waiting for the first result." in overview and "5 fits to go" in overview
    assert "There is no yardstick" in overview


def test_a_store_of_failures_gives_their_reason(tmp_path):
    overview = content(write(tmp_path, SCORES, score_rows({"a": [FAILED]})))["overview"]
    assert "No model has a value of nll." in overview and "It broke." in overview


def test_external_cohorts_get_a_verdict_and_a_trend_each(tmp_path):
    rows = score_rows({"a": [1, 4], "b": [2, 3]}, design="external", family="cohort")
    found = content(write(tmp_path, SCORES, rows))
    assert [each["family"] for each in found["datasets"]] == [
        "cohort on split 1",
        "cohort on split 2",
    ]
    assert "a ranks first" in found["overview"] and "b ranks first" in found["overview"]


def test_damaged_files_are_named_without_the_stores_path(tmp_path):
    store = full_store(tmp_path)
    for table in TABLES:
        (tmp_path / table.name).mkdir(exist_ok=True)
        (tmp_path / table.name / "torn.parquet").write_bytes(b"PAR1")
    found = content(store)
    assert all(f"{table.name}/torn.parquet" in found["overview"] for table in TABLES)
    assert "icoden is best" in found["overview"] and str(tmp_path) not in json.dumps(found)


def test_colours_stay_put_as_results_arrive(tmp_path):
    for model in ("slow", "quick"):
        plan(tmp_path, "cohort", model, splits=1)
    (early,) = content(write(tmp_path, SCORES, score_rows({"quick": [1]})))["models"]
    first, late = content(write(tmp_path, SCORES, score_rows({"slow": [1]})))["models"]
    assert early == late and first["colour"] != late["colour"]


def test_what_a_full_page_leaves_out_comes_back_with_a_pattern(store, monkeypatch):
    monkeypatch.setattr(details, "MOST_CURVES", 3)
    monkeypatch.setattr(details, "MOST_POINTS", 1)
    whole, part = content(store), content(store, pattern="S1 p=3*")
    assert [bool(each["survival"]) for each in whole["curves"]] == [True, False, False, False]
    assert [each["dataset"] for each in whole["search"]["searches"]] == ["cohort P<1e-05"]
    assert part["curves"][0]["survival"] and part["search"]["searches"][0]["dataset"] == "s1 p=300"
    with pytest.raises(InputError, match="Unknown data set 's9'"):
        content(store, pattern="s9")


def test_the_command_writes_a_report_and_overwrites_no_other_kind_of_file(tmp_path):
    report, cohort = tmp_path / "report.html", tmp_path / "cohort.csv"
    assert in_process("dashboard", tmp_path, "--out", report).returncode == 0
    assert "There are no results yet." in report.read_text()
    cohort.write_text("left,right")
    refused = in_process("dashboard", tmp_path, "--out", cohort)
    assert refused.returncode == 2 and ".html" in refused.stderr
    assert cohort.read_text() == "left,right"
