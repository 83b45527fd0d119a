"""A study's models compared within each band of landmarks, as if it were a data set."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from intervalbench.analysis.leaderboard import ENTRY, measured_metrics
from intervalbench.analysis.leaderboard.model_comparison import ModelComparison
from intervalbench.analysis.leaderboard.pairs import head_to_head
from intervalbench.metrics.catalogue import METRICS
from intervalbench.store.bootstrap import by_metric
from intervalbench.store.results import Location, has_key, read_rows
from intervalbench.store.schema import LANDMARKS, SCORED


def by_landmark(whole: ModelComparison, store: Location) -> ModelComparison | None:
    """Compare the same models band by band, or return None if no score has bands.

    Each band is a ``dataset`` of the result, so it gets the usual intervals over people. Its scores
    also have the ``source`` data set, and the ``band``, ``after``, ``until`` and ``people``.
    """
    scores = whole.scores[whole.scores["has_landmarks"].eq(True)]
    scores = scores[scores["status"].isin(SCORED)].drop(columns=list(METRICS))
    rows = read_rows(store, LANDMARKS, where=has_key(scores["key"]))
    if not len(rows):
        return None
    parts = pc.binary_join_element_wise(rows["key"], rows["band"].cast(pa.string()), " ")
    table = rows.drop_columns("draws").append_column("part", parts).to_pandas()
    values = table.pivot(index="part", columns="metric", values="value")
    bands = table.drop_duplicates("part")[["key", "part", "band", "after", "until", "people"]]
    scores = scores.merge(bands).join(values.reindex(columns=list(METRICS)), on="part")
    named = scores["dataset"] + " " + scores["band"].astype(str)
    scores = scores.assign(source=scores["dataset"], dataset=named, key=scores["part"])
    draws = rows.drop_columns("key").append_column("key", parts).filter(rows["draws"].is_valid())
    pairs = head_to_head(scores, measured_metrics(scores))
    return replace(whole, scores=scores, pairs=pairs, bootstrap=by_metric(draws))


def band_means(bands: ModelComparison) -> pd.DataFrame:
    """For each band and model of `by_landmark`: its ``splits``, and its means over them."""
    scores = bands.scores.sort_values(["source", "band"], kind="stable")
    totals = dict.fromkeys(["source", "band", "after", "until"], "first") | {"split": "size"}
    totals |= dict.fromkeys(["people", *measured_metrics(scores)], "mean")
    table = scores.groupby(ENTRY, sort=False).agg(totals)
    return table.rename(columns={"split": "splits"}).reset_index()
