"""Each study's scores as a table, beside the published values where there are any."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from scipy.stats import gmean

from intervalbench.analysis.leaderboard import ENTRY, leaderboard, published
from intervalbench.analysis.tables import TITLES, mean_sd

NOT_CONVERGED = "†"
TABLE_1_METHODS = {"icoden": "ICODEN", "cox-i": "Cox-I", "alasso": "ALASSO"}
SIZE_METRICS = ["ibs", "p_within_event", "p_within_censored", "p_within", "p_before"]


def how_it_ran(scores: pd.DataFrame) -> str:
    splits = scores.groupby(ENTRY)["split"].nunique()
    trials = scores["trials"].dropna().astype(int)
    statuses = ", ".join(f"{n:,} {name}" for name, n in scores["status"].value_counts().items())
    return (
        f"Splits of each data set: {_span(splits)}. Trials in a search: {_span(trials)}. "
        f"Fits: {statuses}. On {' and '.join(scores['hardware'].dropna().unique())}."
    )


def table_1(scores: pd.DataFrame) -> pd.DataFrame:
    ours, rows, ratios = _cells(scores)["mse"], [], []
    means = scores.groupby(ENTRY)["mse"].mean()
    for dataset in ours.index.unique("dataset"):
        first = scores[scores["dataset"] == dataset].iloc[0]
        theirs = published.TABLE_1.get((first["scenario"], first["p"]), published.TABLE_1_SYNTHETIC)
        row = {"Setting": dataset}
        for (model, title), value in zip(TABLE_1_METHODS.items(), theirs, strict=True):
            row |= {title: ours[dataset, model], f"{title}, paper": value}
            if value and first["scenario"] in ("s1", "s2"):
                ratios.append((title, means[dataset, model] / float(value.split()[0])))
        rows.append(row | {"icoden-plus": ours[dataset, "icoden-plus"]})
    if ratios:
        mean = pd.DataFrame(ratios).groupby(0)[1].agg(gmean).map("{:.2f}".format)
        rows.append({"Setting": "S1 and S2, ours over theirs", **mean})
    return pd.DataFrame(rows)


def cohort_table(theirs: Mapping[Any, tuple[str, ...]], scores: pd.DataFrame) -> pd.DataFrame:
    """A baseline that uses no SNP is the same at every threshold, and is shown once."""
    cells, rows = _cells(scores), {}
    thresholds = scores.groupby("dataset")["threshold"].first()
    for (dataset, model), ours in cells.iterrows():
        baseline = (model.lower(), None) in theirs
        threshold = None if baseline else thresholds[dataset]
        values = theirs.get((model.lower(), threshold), (None,) * 3)
        row = {"Model": model, "P below": threshold and f"{threshold:g}", "nll": ours["nll"]}
        for metric, value in zip(("ibs", "p_out", "d_out"), values, strict=True):
            row |= {TITLES[metric]: ours[metric], f"{TITLES[metric]}, paper": value}
        row[TITLES["d_out_all"]] = ours["d_out_all"]
        rows[not baseline, model, threshold or 0] = row
    return pd.DataFrame([rows[key] for key in sorted(rows)])


def external_table(scores: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Cohort": row.split,
            "Rows": row.n_test,
            "Model": row.model,
            "nll": f"{row.nll:.3f}",
            "IBS": f"{row.ibs:.3f}",
            "IBS, paper": published.EXTERNAL_IBS.get(row.n_test, {}).get(row.model),
        }
        for row in scores.sort_values(["split", "model"]).itertuples()
    ]
    return pd.DataFrame(rows)


def by_size(scores: pd.DataFrame) -> pd.DataFrame:
    """Each metric's mean, by model and number of measures."""
    k = scores["model"].str.rpartition("K=")[2].astype(int).rename("k")
    return scores.groupby([scores["estimator"].rename("model"), k])[SIZE_METRICS].mean()


def best_sizes(scores: pd.DataFrame) -> pd.DataFrame:
    means = by_size(scores)
    best = means.loc[means["ibs"].groupby("model").idxmin()].map("{:.3f}".format)
    titles = {"model": "Model", "k": "K with the least IBS", **TITLES}
    return best.reset_index().rename(columns=titles)


def models_across(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each data set: MSE where the truth is known, and otherwise nll."""
    cells, means, rows = _cells(scores), scores.groupby(ENTRY)[["mse", "nll"]].mean(), []
    for dataset in cells.index.unique("dataset"):
        metric = "mse" if means["mse"][dataset].notna().any() else "nll"
        row, best = cells[metric][dataset].sort_index().to_dict(), means[metric][dataset].idxmin()
        rows.append({"Data set": dataset, "Metric": TITLES[metric], "Best": best, **row})
    return pd.DataFrame(rows)


def _cells(scores: pd.DataFrame) -> pd.DataFrame:
    board = leaderboard(scores)
    marks = (board["not_converged"] > 0).map({True: f" {NOT_CONVERGED}", False: ""})
    return mean_sd(board).add(marks, axis=0).set_axis(pd.MultiIndex.from_frame(board[ENTRY]))


def _span(counts: pd.Series) -> str:
    return " to ".join(map(str, sorted({counts.min(), counts.max()}))) if len(counts) else "none"


TABLES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "icoden-table1": table_1,
    "icoden-table1-synthetic": table_1,
    "icoden-table3": partial(cohort_table, published.TABLE_3),
    "icoden-table5": partial(cohort_table, published.TABLE_5),
    "mci-figures1-3": best_sizes,
    "mci-external-validation": external_table,
    **dict.fromkeys(["icoden-figure2", "icoden-figures3-4"], models_across),
}
