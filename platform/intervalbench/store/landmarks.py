"""Reading a store's scores by landmark."""

import pandas as pd

from intervalbench.store.results import Location, load_results, load_table
from intervalbench.store.schema import LANDMARKS

NAMES = ["dataset", "model", "split"]
COLUMNS = ["band", "after", "until", "rows", "people", "metric", "value", "draws"]


def load_landmark_scores(store: Location) -> pd.DataFrame:
    """Read the scores by landmark that studies of landmark tables have kept.

    Parameters
    ----------
    store : str or path
        A folder, or a URI such as ``s3://bucket/results``.

    Returns
    -------
    pandas.DataFrame
        A row for each ``dataset``, ``model``, ``split``, ``band`` and ``metric``. It has the
        ``value``, the test ``rows`` and ``people``, and the bootstrap ``draws``. A band holds the
        landmarks in (``after``, ``until``], and band 0 is the first visit. A band of fewer than
        five people is absent from its split.

    Examples
    --------
    >>> import tempfile
    >>> import intervalbench as ib
    >>> with tempfile.TemporaryDirectory() as empty_store:
    ...     list(ib.load_landmark_scores(empty_store).columns[:6])
    ['dataset', 'model', 'split', 'band', 'after', 'until']
    """
    scores = load_results(store)
    scores = scores.loc[scores["has_landmarks"].eq(True), [*NAMES, "key"]]
    rows = scores.merge(load_table(store, LANDMARKS, ["key", *COLUMNS]), on="key")
    return rows.sort_values([*NAMES, "metric", "band"], ignore_index=True)[
        [*NAMES, *COLUMNS, "key"]
    ]
