"""The width benchmark's jobs in Python. Each part yields names, with a call to time for each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rdata
from made_up_store import fill
from width_inputs import (
    FILE_ROWS,
    SHAPES,
    WIDE,
    Size,
    as_table,
    cohort,
    write_genotypes,
    write_visits,
)

import intervalbench as ib
from intervalbench.analysis.calibration import calibration
from intervalbench.analysis.checks import brier_over_time, permutation_importance
from intervalbench.analysis.leaderboard import leaderboard
from intervalbench.analysis.logrank import logrank_test
from intervalbench.analysis.subgroups import find_subgroups
from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.simulations import WeibullTruth
from intervalbench.data.tables import read_table
from intervalbench.data.visits import Recipe, prepare
from intervalbench.datasets import DatasetSpec
from intervalbench.metrics.catalogue import METRICS
from intervalbench.models.base import IntervalModel
from intervalbench.models.registry import BUILT_IN, make_model
from intervalbench.models.score_scan import score_scan
from intervalbench.models.stepwise import forward_selection
from intervalbench.store.files import Store
from intervalbench_dashboards.content import content
from intervalbench_dashboards.page import page

type Calls = Iterator[tuple[str, str, Callable[[], object]]]
"""The job, the shape of its input, and the call."""
TIMES = np.linspace(0.1, 5, 50)
STORES = {"small": (4, 5, 5), "usual": (20, 10, 50), "large": (200, 10, 50)}
"""Data sets, models and splits."""


def models(size: Size, folder: Path) -> Calls:
    makers = {name: partial(make_model, name) for name in BUILT_IN}
    makers["rf-i, step"] = partial(make_model, "rf-i", baseline="step")
    for name, make in makers.items():
        for shape in SHAPES:
            train, test, model = cohort(shape, size), cohort(shape, size, 1), make()
            yield f"{name}: fit", shape, partial(model.fit, train.X, train.y)
            if hasattr(model, "converged_") or hasattr(model, "trees_"):
                yield f"{name}: predict", shape, partial(_predict, model, test.X)
                yield f"{name}: evaluate", shape, partial(ib.evaluate, model, train.X, train.y)


def _predict(model: IntervalModel, X: pd.DataFrame) -> None:
    model.predict_survival(X, TIMES)
    model.predict_median(X)


def metrics(size: Size, folder: Path) -> Calls:
    for shape in (shape for shape in SHAPES if shape != WIDE):
        test = cohort(shape, size, rows=FILE_ROWS)
        test = replace(test, truth=WeibullTruth(np.full(len(test), -2.0), np.full(len(test), 1.5)))
        model = make_model("cox-ridge", l2=1.0).fit(test.X, test.y)
        for name in (name for name in METRICS if not METRICS[name].with_death):
            yield name, shape, partial(ib.evaluate, model, test.X, test.y, test, [name])


def readers(size: Size, folder: Path) -> Calls:
    long, wide = as_table(cohort("90% exact", size, rows=FILE_ROWS)), as_table(cohort(WIDE, size))
    writers: dict[str, Callable[[pd.DataFrame, Path], object]] = {
        "csv": partial(pd.DataFrame.to_csv, index=False),
        "semicolons.csv": partial(pd.DataFrame.to_csv, index=False, sep=";", decimal=","),
        "csv.gz": partial(pd.DataFrame.to_csv, index=False),
        "xlsx": partial(pd.DataFrame.to_excel, index=False),
        "parquet": pd.DataFrame.to_parquet,
        "dta": partial(pd.DataFrame.to_stata, write_index=False, version=118),
        "rds": lambda table, path: rdata.write_rds(path, table.astype({"site": object})),
    }
    roles = Roles(left="left", right="right", entry="entry", group="id")
    for kind, write in writers.items():
        tables = {"long": long, WIDE: wide}
        if kind == "xlsx":
            # Writing the others as workbooks would take minutes.
            tables = {"long": as_table(cohort("90% exact", size))}
        if kind == "dta":
            # Stata has no infinity.
            tables = {shape: table.replace(np.inf, np.nan) for shape, table in tables.items()}
        for shape, table in tables.items():
            write(table, path := folder / f"table.{kind}")
            yield kind, shape, lambda path=path: to_cohort(read_table(path), roles)

    write_visits(folder / "visits.csv", size)
    recipe = Recipe(id=["id"], time=["date"], status="status", event=["Dementia"])
    yield "visits", "long", lambda: prepare(read_table(folder / "visits.csv"), recipe)

    write_genotypes(folder, size)
    for kind in ("bed", "raw"):
        for how, keys in {"by GWAS": {"gwas": "gwas.tsv"}, "by a scan": {}}.items():
            genotypes = {"file": f"g.{kind}", "threshold": 1e-4, **keys}
            entry = DatasetSpec.model_validate(
                roles.model_dump() | {"table": "people.csv", "genotypes": genotypes}
            )
            yield kind, f"SNPs {how}", partial(entry.training, folder)


def analyses(size: Size, folder: Path) -> Calls:
    for shape in SHAPES:
        train, test = cohort(shape, size), cohort(shape, size, 1)
        X, y, model = test.X, test.y, make_model("cox-ridge").fit(train.X, train.y)
        time = float(np.median(y["right"][np.isfinite(y["right"])]))
        yield "forward_selection", shape, partial(forward_selection, X, y)
        yield "score_scan", shape, partial(score_scan, X.filter(like="rs"), y, X.iloc[:, :7])
        yield "logrank_test", shape, partial(logrank_test, y, X["site"])
        yield "calibration", shape, partial(calibration, model, X, y)
        yield "brier_over_time", shape, partial(brier_over_time, model, X, y)
        yield "find_subgroups", shape, partial(find_subgroups, model, test, time)
        yield "permutation_importance", shape, partial(permutation_importance, model, X, y)


def stores(size: Size, folder: Path) -> Calls:
    fill(store := folder / "store", *STORES[size])
    yield "load_results", "", partial(ib.load_results, store)
    yield "leaderboard", "", partial(leaderboard, ib.load_results(store))
    yield "dashboard", "", lambda: page(content(Store(store)))

    train, path = cohort("90% exact", size), folder / "saved.model"
    yield (
        "save_model, rf-i",
        "",
        partial(ib.save_model, make_model("rf-i").fit(train.X, train.y), path),
    )
    yield "load_model, rf-i", "", partial(ib.load_model, path)
