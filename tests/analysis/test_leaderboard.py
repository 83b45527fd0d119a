import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalbench import compare_models
from intervalbench.analysis.leaderboard import leaderboard, problems
from intervalbench.analysis.leaderboard.progress import progress
from intervalbench.errors import InputError
from intervalbench.store.results import load_plans, load_results
from intervalbench.store.schema import SCORES
from made_up import FAILED, NOISE, as_scores, plan, score_rows, scores, write


def ranks(nll, metric="nll"):
    return leaderboard(scores(nll), metric).set_index("model")["rank"].dropna().to_dict()


def test_means_sds_and_counts_are_those_worked_by_hand():
    board = leaderboard(scores({"a": [1, 2, 3, "timeout", "skipped"], "b": [FAILED] * 5}))
    a, b = board.to_dict("records")
    assert (a["nll_mean"], a["nll_sd"], a["seconds_mean"]) == (2, 1, 2)
    assert (a["rank"], a["splits"], a["failures"], a["skipped"]) == (1, 3, 1, 1)
    assert pd.isna(b["rank"]) and np.isnan(b["seconds_mean"]) and b["failures"] == 5


def test_the_metric_decides_which_way_is_better_and_equal_models_share_a_rank():
    nll = {"a": [1, 1], "b": [2, 2], "c": [2, 2]}
    assert ranks(nll) == {"a": 1, "b": 2, "c": 2}
    assert ranks(nll, "Concordance") == {"a": 3, "b": 1, "c": 1}


def test_a_model_that_has_run_only_the_easy_split_is_compared_on_that_split():
    nll = {"good": [1.0, 5.0], "late": [1.5, None], "poor": [2.0, 6.0]}
    assert ranks(nll) == {"good": 1, "late": 2, "poor": 3}


def test_failing_the_hard_split_does_not_win():
    assert ranks({"steady": [1.1, 9.0], "fragile": [1.0, FAILED]}) == {"steady": 1, "fragile": 2}


results = st.one_of(st.integers(0, 5), st.sampled_from([None, FAILED]))


@given(
    st.lists(st.lists(results, min_size=3, max_size=3), min_size=1, max_size=4), st.integers(0, 9)
)
def test_one_more_failure_never_improves_a_rank(others, hard):
    rivals = {f"rival {number}": values for number, values in enumerate(others)}
    assert ranks(rivals | {"a": [2, 2, FAILED]})["a"] >= ranks(rivals | {"a": [2, 2, hard]})["a"]


@given(st.lists(st.lists(st.integers(0, 9), min_size=3, max_size=3), min_size=1, max_size=5))
def test_complete_results_rank_by_their_means(table):
    expected = pd.Series([sum(values) for values in table]).rank(method="min")
    assert (
        ranks({str(i): values for i, values in enumerate(table)}) == expected.rename(str).to_dict()
    )


def test_data_sets_come_in_the_order_of_their_numbers():
    names = ["cohort P<1e-05", "cohort P<0.0001", "s1 p=50", "s1 p=300"]
    rows = [row for name in reversed(names) for row in score_rows({"a": [1]}, name)]
    assert leaderboard(as_scores(rows))["dataset"].tolist() == names


def test_external_cohorts_are_not_pooled():
    board = leaderboard(scores({"a": [1, 3]}, design="external"))
    assert board.set_index("dataset")["nll_mean"].to_dict() == {
        "cohort on split 1": 1,
        "cohort on split 2": 3,
    }


def test_changed_settings_are_not_pooled(tmp_path):
    write(tmp_path, SCORES, score_rows({"a": [1, 1]}, model_id="111111"))
    write(tmp_path, SCORES, score_rows({"a": [3, 3]}, model_id="222222"))
    board = leaderboard(load_results(tmp_path))
    assert board.set_index("model")["nll_mean"].to_dict() == {"a #111111": 1, "a": 3}


@pytest.mark.parametrize(
    ("metric", "message"), [("nl", "Did you mean 'nll'"), ("mse", "No result")]
)
def test_a_metric_that_cannot_rank_is_refused(metric, message):
    with pytest.raises(InputError, match=message):
        leaderboard(scores({"a": [1]}), metric)


def test_a_reason_is_cut_before_any_rows_that_it_quotes():
    table = scores({"a": [FAILED, FAILED]}, message="\x1b[31mBad rows:\x1b[0m\nP0017  81.5")
    assert problems(table)[["splits", "message"]].values.tolist() == [[2, "Bad rows:"]]


def test_progress_follows_the_latest_plan(tmp_path):
    plan(tmp_path, "cohort", "a", splits=100)
    plan(tmp_path, "cohort", "a", splits=4)
    plan(tmp_path, "cohort", "b", splits=4)
    write(tmp_path, SCORES, score_rows({"a": [1, FAILED, "skipped"]}))
    table = progress(load_results(tmp_path), load_plans(tmp_path))
    assert table.values.tolist() == [["cohort", "a", 4, 2, 1, 1], ["cohort", "b", 4, 0, 0, 0]]


def test_each_data_set_is_ranked_by_the_likelihood_of_its_own_outcome(tmp_path):
    plain = score_rows({"a": 1 + NOISE, "no-predictors": 2 - NOISE}, "plain")
    with_death = [
        row | {"nll": None, "concordance": None, "death_nll": row["nll"]}
        for row in score_rows({"b": 5 + NOISE, "no-predictors": 6 - NOISE}, "with death")
    ]
    for rows, models in ((with_death, ["b"]), (plain, ["a", "b"])):
        comparison = compare_models(write(tmp_path, SCORES, rows))
        best = comparison.table[comparison.table["rank"] == 1]
        assert best["model"].tolist() == models
        assert best["difference"].round(9).tolist() == [-1] * len(models)
        assert comparison.verdicts["predictors"].str.startswith("The predictors help").all()
