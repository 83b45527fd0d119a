"""The store's tables. Each is a folder of Parquet files; docs/store.md describes the columns."""

from typing import NamedTuple

import pyarrow as pa

from intervalbench.metrics.catalogue import METRICS

FORMAT_VERSION = 1

SCORED = ("ok", "not-converged")
"""The statuses of a fit that has a score."""
SETTLED = (*SCORED, "skipped")
"""Statuses that running again would not change."""
FAILED = ("failed", "timeout")
"""The statuses of a fit or a trial that the next run tries again."""

_TEXT, _WHOLE, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()


class StoreTable(NamedTuple):
    """One of the store's tables. A column that is added to it is blank in older files."""

    name: str
    identity: tuple[str, ...]
    """Rows that agree on these columns are the same row, written more than once."""
    schema: pa.Schema


def _table(name: str, identity: tuple[str, ...], **columns: pa.DataType) -> StoreTable:
    stamp = {"run_id": _TEXT, "written": pa.timestamp("us", "UTC"), "format_version": _WHOLE}
    return StoreTable(name, identity, pa.schema(columns | stamp))


SCORES = _table(
    "scores",
    ("key", "dataset", "model"),
    dataset=_TEXT,
    model=_TEXT,
    split=_TEXT,
    status=_TEXT,
    message=_TEXT,
    seconds=_REAL,  # search, final fit and scoring
    **dict.fromkeys(METRICS, _REAL),
    fit_seconds=_REAL,
    search_seconds=_REAL,
    trials=_WHOLE,
    failed_trials=_WHOLE,  # those that failed or timed out, which the next run tries again
    chosen_trial=_WHOLE,
    chosen=_TEXT,  # JSON: the parameters that the search chose
    member_weights=_TEXT,  # JSON: a stack's weight for each member's label; 0 if it was left out
    overlapped=_FLAG,  # no longer written, and kept so that released stores open whole
    family=_TEXT,
    scenario=_TEXT,
    p=_WHOLE,
    threshold=_REAL,
    synthetic=_FLAG,
    design=_TEXT,
    splines=_TEXT,  # JSON
    strata=_TEXT,
    n_train=_WHOLE,
    n_test=_WHOLE,
    n_without_follow_up=_WHOLE,
    estimator=_TEXT,  # a built-in name, or module:Class
    estimator_version=_TEXT,
    params=_TEXT,  # JSON: the parameters that the study fixed
    search=_TEXT,  # JSON
    select=_TEXT,  # JSON
    columns=_TEXT,  # JSON
    seed=_WHOLE,
    device=_TEXT,
    gpus=_REAL,  # the share of a GPU that Ray set aside
    hardware=_TEXT,
    has_curves=_FLAG,  # whether the curves table should have rows for this score
    has_bootstrap=_FLAG,  # and whether the bootstrap table should
    has_landmarks=_FLAG,  # and the landmarks table
    key=_TEXT,
    dataset_id=_TEXT,
    model_id=_TEXT,
)

TRIALS = _table(
    "trials",
    ("key", "trial"),
    key=_TEXT,  # of the score that this search leads to
    dataset=_TEXT,
    model=_TEXT,
    split=_TEXT,
    trial=_WHOLE,
    params=_TEXT,  # JSON
    status=_TEXT,  # completed, stopped (by ASHA), failed or timeout
    message=_TEXT,
    provisional=_FLAG,  # it failed, or an earlier trial had failed by the time that it ended
    loss=_REAL,
    curve=pa.list_(_REAL),  # the validation loss after each step
    step=_TEXT,  # epoch or fold
    steps=_WHOLE,
    max_steps=_WHOLE,
    seconds=_REAL,
    device=_TEXT,
    gpus=_REAL,  # the share of a GPU that Ray set aside
)

CURVES = _table(
    "curves",
    ("key", "kind", "group", "time"),
    key=_TEXT,
    kind=_TEXT,  # survival or calibration
    group=_WHOLE,  # by predicted risk
    rows=_WHOLE,
    time=_REAL,
    predicted=_REAL,
    observed=_REAL,
    reference=_TEXT,  # truth or turnbull; for a risk of onset with deaths, true risk or smooth risk
    provisional=_FLAG,  # its score came from a search in which a trial failed
)

BOOTSTRAP = _table(
    "bootstrap",
    ("key", "metric"),
    key=_TEXT,
    metric=_TEXT,
    people=_WHOLE,  # how many were tested
    draws=pa.list_(pa.float32()),  # how the score moves in each draw of metrics/bootstrap.py
    provisional=_FLAG,  # its score came from a search in which a trial failed
)

LANDMARKS = _table(
    "landmarks",
    ("key", "band", "metric"),
    key=_TEXT,
    band=_WHOLE,  # 0 is the first visit. A data set has the same bands in all its splits
    after=_REAL,  # the band holds the landmarks in (after, until]
    until=_REAL,
    rows=_WHOLE,
    people=_WHOLE,
    metric=_TEXT,
    value=_REAL,
    draws=pa.list_(pa.float32()),  # as in the bootstrap table
    provisional=_FLAG,  # its score came from a search in which a trial failed
)

PLANS = _table(
    "plans",
    ("run_id", "dataset", "model"),
    dataset=_TEXT,
    model=_TEXT,
    splits=pa.list_(_TEXT),
    dataset_id=_TEXT,
    model_id=_TEXT,
)

RUNS = _table(
    "runs",
    ("run_id",),
    study=_TEXT,
    seed=_WHOLE,
    workers=_WHOLE,
    cluster=_TEXT,
    hardware=_TEXT,
    versions=_TEXT,  # JSON
)

SCALING = _table(
    "scaling",
    ("run_id", "kind", "projected", "workers", "n", "p"),
    cluster=_TEXT,
    kind=_TEXT,  # strong, weak, cost (against n and p) or store (a projection of all its results)
    projected=_FLAG,
    workers=_WHOLE,
    n=_WHOLE,
    p=_WHOLE,
    trials=_WHOLE,
    seconds=_REAL,
    speed_up=_REAL,
    efficiency=_REAL,
    trials_per_second=_REAL,
    scheduling_seconds=_REAL,
)

TABLES = (SCORES, TRIALS, CURVES, BOOTSTRAP, LANDMARKS, PLANS, RUNS, SCALING)
"""Scores come first. Tables are written in reverse, so that a score follows all that it needs."""
SCORE_DETAILS = (CURVES, BOOTSTRAP, LANDMARKS)
"""The tables in which all the rows of one key are written together, with that key's score."""
