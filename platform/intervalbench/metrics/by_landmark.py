"""A split's scores in each band of landmarks, in a form that holds nobody's row."""

from typing import Any

import numpy as np

from intervalbench.arrays import Floats, Integers
from intervalbench.data.landmarks import Bands
from intervalbench.metrics.bootstrap import FEWEST_PEOPLE, bootstrap_scores
from intervalbench.metrics.evaluation import RowScores

METRICS_BY_LANDMARK = ("nll", "death_nll", "ibs", "concordance")


def scores_by_landmark(
    rows: RowScores, landmarks: Floats, bands: Bands, person: Integers, seed: int | None
) -> list[dict[str, Any]]:
    """Each band's ``value`` of each ``metric``, with its bootstrap ``draws`` if there is a seed.

    ``person`` and ``seed`` are as for `bootstrap_scores`, so draws can be subtracted between models
    and between bands.
    """
    number, found = bands.of(landmarks), []
    for band in _bands_to_keep(number, person):
        at = number == band
        values = {k: each[at] for k, each in rows.values.items() if k in METRICS_BY_LANDMARK}
        some, (after, until) = RowScores(rows.y[at], values), bands.limits(band)
        drawn = [] if seed is None else bootstrap_scores(some, person[at], seed)
        draws = {each["metric"]: each["draws"] for each in drawn}
        shared = {"band": band, "after": after, "until": until, "rows": int(at.sum())}
        shared["people"] = len(np.unique(person[at]))
        found += [
            shared | {"metric": name, "value": value, "draws": draws.get(name)}
            for name, value in some.scores.items()
            if np.isfinite(value)
        ]
    return found


def _bands_to_keep(band: Integers, person: Integers) -> list[int]:
    """All but the bands of a handful of people, whose own losses their scores would show.

    The split's score, less the bands that are kept, gives the sum of the others. So bands are left
    out, from the smallest up, until that sum too is over enough people.
    """
    size = {int(each): len(np.unique(person[band == each])) for each in np.unique(band)}
    kept = sorted((each for each in size if size[each] >= FEWEST_PEOPLE), key=size.__getitem__)
    if 0 < len(np.unique(person[~np.isin(band, kept)])) < FEWEST_PEOPLE:
        kept = kept[1:]
    return sorted(kept)
