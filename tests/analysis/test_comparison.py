import numpy as np
import pandas as pd
import pytest
from scipy import stats

from intervalbench.analysis.leaderboard.comparison import differences, every_difference
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.overall import mean_ranks, win_matrix
from intervalbench.analysis.leaderboard.pairs import head_to_head
from made_up import FAILED, NOISE, as_scores, score_rows, scores

A, B = np.array([1.0, 2.0, 3.0, 4.0, 5.0]), np.array([1.3, 2.1, 3.4, 4.2, 5.5])


def compare(table, metric="nll"):
    return differences(table, head_to_head(table, [metric]), {})


def comparison(table, against=None):
    return ModelComparison(table, "nll", against, head_to_head(table, ["nll"]), {})


def test_replicates_get_the_paired_t_interval():
    row = compare(scores({"a": A, "b": B})).iloc[1]
    interval = (row["difference"] - row["margin"], row["difference"] + row["margin"])
    assert interval == pytest.approx(tuple(stats.ttest_rel(B, A).confidence_interval()))
    assert (row["model"], row["rival"], row["verdict"]) == ("b", "a", "worse")


@pytest.mark.parametrize("design", ["folds", "monte_carlo"])
def test_overlapping_splits_get_nadeau_and_bengios_interval(design):
    margin = compare(scores({"a": A, "b": B}, design=design))["margin"][1]
    assert margin == pytest.approx(stats.t.ppf(0.975, 4) * np.sqrt(0.025 * (1 / 5 + 20 / 80)))


def test_a_higher_is_better_metric_reverses_the_verdict():
    table = compare(scores({"a": A, "b": B}), "concordance")
    assert table[["model", "verdict"]].values.tolist() == [["b", "reference"], ["a", "worse"]]


def equal_models(models, splits, design, correlation):
    """2,000 studies. A model's errors on two splits of one study have this correlation."""
    rng, shape = np.random.default_rng(0), (2000, models, splits)
    shared = np.sqrt(correlation) * rng.normal(size=(*shape[:2], 1))
    nll = shared + np.sqrt(1 - correlation) * rng.normal(size=shape)
    index = pd.MultiIndex.from_product(map(range, shape), names=["dataset", "model", "split"])
    table = pd.DataFrame({"nll": nll.ravel()}, index).reset_index()
    n_test = 100 * correlation
    return table.assign(status="ok", design=design, n_test=n_test, n_train=100 - n_test)


@pytest.mark.parametrize(
    ("design", "splits", "correlation"),
    [("replicates", 10, 0), ("folds", 5, 0.2), ("folds", 25, 0.2), ("monte_carlo", 50, 0.1)],
)
def test_two_equal_models_are_called_different_about_one_time_in_twenty(
    design, splits, correlation
):
    found = compare(equal_models(2, splits, design, correlation))
    assert 0.035 < (found["verdict"] == "worse").sum() / 2000 < 0.065


def test_picking_the_best_of_eight_equal_models_does_not_make_the_rest_worse():
    found = compare(equal_models(8, 10, "replicates", 0))
    assert (found["verdict"][found["verdict"] != "reference"] == "worse").mean() < 0.05


@pytest.mark.parametrize(
    ("nll", "design", "outcome", "words"),
    [
        ({"a": A, "b": B}, "replicates", "winner", "a is best on nll."),
        ({"a": 1 + NOISE, "b": 1.001 - NOISE}, "folds", "tie", "a and b can't be told apart"),
        ({"a": [1], "b": [2]}, "external", "open", "no interval"),
        ({"a": [1], "b": [2]}, "replicates", "open", "no interval"),
        ({"a": A, "b": [FAILED] * 5}, "folds", "open", "a is the only model"),
        ({"a": A + 9, "b": [*B[:4], FAILED]}, "folds", "open", "b did better where scored"),
        ({"a": A, "turnbull": B}, "replicates", "winner", "a beats using no covariates"),
        ({"a": B, "turnbull": A}, "replicates", "winner", "every model does worse with them"),
        ({"a": A, "no-predictors": B}, "replicates", "winner", "The predictors help: a beats"),
        ({"turnbull": A, "a": B, "no-predictors": 2 * B - A}, "replicates", "winner", "don't help"),
        ({"a": A, "b": A}, "replicates", "tie", "can't be told apart"),
    ],
)
def test_the_verdict_in_words(nll, design, outcome, words):
    table = scores(nll, design=design)
    (row,) = comparison(table).verdicts.itertuples()
    assert row.outcome == outcome
    assert words in f"{row.headline} {row.detail} {row.predictors}"


def test_mean_ranks_and_wins_are_those_worked_by_hand():
    rows = score_rows({"a": [1, 1], "b": [2, 0.5], "c": [3, FAILED]}, "one")
    rows += score_rows({"a": [2, 2], "b": [2, 2], "c": [1, 1]}, "two")
    pairs = head_to_head(as_scores(rows), ["nll"])
    table, wins = mean_ranks(pairs).set_index("model"), win_matrix(pairs)
    assert table["mean_rank"].to_dict() == {"a": 1.5, "b": 2, "c": 2}
    assert table.loc["c", ["best", "worst", "datasets"]].tolist() == [1, 3, 2]
    by_pair = wins.set_index(["model", "rival"])[["met", "won", "tied", "win_share"]]
    assert by_pair.loc["a", "b"].tolist() == [2, 1, 1, 0.5]
    assert by_pair.loc["c", "a"].tolist() == [2, 1, 0, 0.5]


def test_a_data_set_with_few_models_does_not_lift_a_mean_rank():
    rows = score_rows({"a": [1], "b": [2], "c": [3]}, "all") + score_rows({"c": [1]}, "alone")
    table = mean_ranks(head_to_head(as_scores(rows), ["nll"]))
    assert table["mean_rank"].tolist() == [1, 2, 3]


def test_models_on_one_data_set_neither_lead_nor_inflate_the_others_ranks():
    rows = [row for name in "wxyz" for row in score_rows({"a": [2], "b": [3]}, name)]
    rows += score_rows({"tuned": [1], "also tuned": [1.5]}, "w")
    table = mean_ranks(head_to_head(as_scores(rows), ["nll"])).set_index("model")
    assert list(table.index) == ["a", "b", "tuned", "also tuned"]
    assert table["mean_rank"].tolist() == [1.5, 2.5, 1, 2]
    assert table["partial"].tolist() == [False, False, True, True]


def test_a_model_that_always_failed_is_last_and_only_data_sets_with_the_metric_count():
    rows = score_rows({"a": [1], "broken": [FAILED]}, "simulated", mse=0.1)
    rows += score_rows({"a": [FAILED], "tuned": [1], "broken": [FAILED]}, "real")
    rows += score_rows({"has no mse": [1]}, "simulated")
    table = mean_ranks(head_to_head(as_scores(rows), ["mse"]))
    assert table[["model", "mean_rank", "datasets"]].to_numpy().tolist() == [
        ["a", 1, 1],
        ["broken", 2, 1],
    ]


@pytest.mark.parametrize("rival", ["a", "no-predictors"])
def test_every_difference_agrees_with_naming_the_reference(rival):
    table = scores({"a": A, "b": B, "c": A + NOISE, "no-predictors": 2 * B})
    found = every_difference(table, head_to_head(table, ["nll"]), {})
    columns = ["difference", "margin", "verdict", "comparisons"]
    own, named = (
        rows[rows["rival"] == rival].set_index("model")[columns].sort_index()
        for rows in (found, comparison(table, rival).from_reference)
    )
    assert own.equals(named)


def test_the_yardstick_is_compared_on_shared_splits():
    table = comparison(scores({"a": [1, 9], "turnbull": [3, None]})).table.set_index("model")
    assert table.loc["a", ["against", "difference"]].tolist() == ["turnbull", -2]


def test_the_yardstick_does_not_widen_the_interval_between_two_models():
    two, three = ({"a": A, "b": B} | extra for extra in ({}, {"no-predictors": B + NOISE + 1}))
    assert compare(scores(three))["margin"][1] == compare(scores(two))["margin"][1]
    assert compare(scores(three))["comparisons"].tolist() == [1, 1, 2]


def test_any_model_can_be_the_reference():
    found = comparison(scores({"a": A - 2, "b": A + NOISE, "c": A + 2}), against="b")
    assert found.table["verdict"].tolist() == ["better", "reference", "worse"]
    low, high = stats.ttest_rel(A - 2, A + NOISE).confidence_interval(0.975)
    assert found.table.loc[0, ["lower", "upper"]].tolist() == pytest.approx([low, high])
    assert found.verdicts["reference"].item().startswith("a beats b on nll. a minus b is -2 in")
