"""The tables of docs/benchmarks/real-cohorts.md, from a store of experiments/real-cohorts.yaml."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml
from timing import print_table

import intervalbench as ib
from intervalbench.analysis.leaderboard import leaderboard
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.models.stacking.members import DEFAULT_MEMBERS

ROOT = Path(__file__).parents[2]
OURS = "icoden-plus"
WIDE = 1000
ALLOWED_GAP = 0.005


def standings(comparison: ModelComparison, store: Path) -> Iterator[tuple[object, ...]]:
    """The leaderboard's overall table, with the wide cohorts apart and each model against ours."""
    scores, board = comparison.scores, comparison.table
    parts = [scores[rows] for rows in (scores["p"] < WIDE, scores["p"] >= WIDE)]
    narrow, wide = (ModelComparison.of(part, store).overall.set_index("model") for part in parts)
    for row in comparison.overall.itertuples():
        own = board[board["model"] == row.model]
        verdicts = own["verdict"].value_counts()
        counts = " / ".join(str(verdicts.get(each, 0)) for each in ("better", "worse"))
        against = ("", "") if row.model == OURS else (f"{own['difference'].median():+.3f}", counts)
        ranks = f"{row.mean_rank:.2f}", row.wins, f"{wide['mean_rank'][row.model]:.2f}"
        yield row.model, *ranks, *against, *(each["seconds"][row.model] for each in (narrow, wide))


def stack_gaps(board: pd.DataFrame, store: Path, workers: int) -> pd.Series:
    """On each cohort, the stack's nll minus its best member's, each fitted as the stack fits it."""
    study = yaml.safe_load((ROOT / "experiments/real-cohorts.yaml").read_text())
    entered = [member for member in DEFAULT_MEMBERS if member in study["models"]]
    others = [member for member in DEFAULT_MEMBERS if member not in entered]
    scores = ib.run_study(study | {"models": others}, store, workers=workers)
    fitted = leaderboard(scores[scores["model"] != "no-predictors"])
    members = pd.concat([board[board["model"].isin(entered)], fitted])
    stack = board[board["model"] == "stack"].set_index("dataset")["nll_mean"]
    return stack - members.groupby("dataset")["nll_mean"].min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    comparison = ib.compare_models(options.store, against=OURS)
    header = (
        *("Model", "Mean rank", "Wins", "Mean rank, wide"),
        *(f"nll minus {OURS}'s, median", "Clearly better / worse", "Seconds", "Seconds, wide"),
    )
    print_table(header, standings(comparison, options.store))

    board, folds = comparison.table, comparison.scores.groupby(["dataset", "model"])
    gaps = stack_gaps(board, Path(f"{options.store}-members"), options.workers)
    print(f"\nThe stack is within {ALLOWED_GAP} on {(gaps <= ALLOWED_GAP).sum()} of {len(gaps)}.")
    print(gaps.sort_values().round(4).to_string(), gaps.agg(["mean", "median"]).round(4), sep="\n")

    sizes = folds.agg(training_rows=("n_train", "max"), predictors=("p", "max"))
    gap = board["dataset"].map(gaps).where(board["model"] == "stack")
    table = board.join(sizes, ["dataset", "model"]).assign(behind_best_member=gap)
    columns = [
        "dataset",
        *sizes,
        "model",
        "splits",
        "rank",
        "nll_mean",
        "difference",
        "lower",
        "upper",
    ]
    columns += ["concordance_mean", "seconds_mean", "behind_best_member"]
    table[columns].round(4).to_csv(ROOT / "docs/benchmarks/real-cohorts.csv", index=False)


if __name__ == "__main__":
    main()
