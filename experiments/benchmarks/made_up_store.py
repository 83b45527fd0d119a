"""A store of made-up scores of any size, for timing what reads one."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.files import Store
from intervalbench.store.schema import CURVES, FORMAT_VERSION, SCORES, TRIALS, StoreTable

TRIALS_IN_A_SEARCH = 10
EPOCHS = 20
SPLITS_WITH_CURVES = 3


def fill(folder: Path, datasets: int, models: int, splits: int, searched: int = 1) -> None:
    """Every model on every split, 0.1% failed. The first ``searched`` models have trials."""
    rng, store = np.random.default_rng(0), Store(folder)
    dataset, model, split = np.indices((datasets, models, splits)).reshape(3, -1)
    family, p = "s" + pd.Series(dataset // 10).astype(str), 20 + 150 * (dataset % 10)
    scores = pd.DataFrame({"family": family, "scenario": family, "p": p})
    scores["dataset"] = scores["dataset_id"] = family + " p=" + scores["p"].astype(str)
    scores["model"] = scores["model_id"] = "model " + pd.Series(model).astype(str)
    scores["split"], scores["key"] = split.astype(str), scores.index.astype(str)
    for name in (*(name for name in METRICS if not METRICS[name].with_death), "seconds"):
        scores[name] = 0.3 + 0.01 * model + p / 1e4 + rng.normal(0, 0.02, len(scores))
    scores["status"] = np.where(rng.random(len(scores)) < 0.001, "failed", "ok")
    _write(store, SCORES, scores.assign(design="replicates", synthetic=True, chosen_trial=0))

    searches = scores.loc[model < searched, ["key", "dataset", "model", "split"]]
    trials = searches.merge(pd.DataFrame({"trial": range(TRIALS_IN_A_SEARCH)}), how="cross")
    losses = 1 + rng.random((len(trials), 1)) + 1 / np.arange(1, EPOCHS + 1)
    trials = trials.assign(curve=list(losses), loss=losses[:, -1], params='{"l1": 0.01}')
    _write(
        store, TRIALS, trials.assign(status="completed", step="epoch", steps=EPOCHS, max_steps=40)
    )

    grid = pd.DataFrame(
        {"time": np.tile(np.linspace(0, 2, 20), 3), "group": np.repeat([0, 1, 2], 20)}
    )
    grid = pd.concat([grid.assign(kind="survival"), grid[10::10].assign(kind="calibration")])
    curves = scores.loc[split < SPLITS_WITH_CURVES, ["key"]].merge(grid, how="cross")
    for name in ("predicted", "observed"):
        curves[name] = np.exp(-curves["time"] * rng.uniform(0.9, 1.1, len(curves)))
    _write(store, CURVES, curves.assign(rows=100, reference="truth"))


def _write(store: Store, table: StoreTable, rows: pd.DataFrame) -> None:
    rows = rows.assign(run_id="made-up", written=datetime.now(UTC), format_version=FORMAT_VERSION)
    columns = [
        pa.array(rows[field.name], field.type)
        if field.name in rows
        else pa.nulls(len(rows), field.type)
        for field in table.schema
    ]
    store.write(table, pa.table(columns, schema=table.schema))
