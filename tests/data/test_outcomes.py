import numpy as np
import pytest

import intervalbench as ib
from intervalbench.data.outcomes import censoring_counts, horizon
from intervalbench.errors import InputError

INF, NAN = np.inf, np.nan


def test_every_kind_of_row_is_recognised():
    y = ib.intervals(
        left=[2, 0, NAN, 0, 1, 7, 3, 0, 4],
        right=[2, 1, 1, 6, 3, INF, NAN, INF, INF],
        entry=[0, 0, NAN, 5, 0, 0, 1, 0, 4],
    )
    assert censoring_counts(y) == {
        "exact": 1,
        "left-censored": 3,
        "interval-censored": 1,
        "right-censored": 2,
        "no follow-up": 2,
    }
    assert y["left"][3] == 5
    assert horizon(y) == 7


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ((3, 2, 0), "right is before left"),
        ((-1, 2, 0), "negative"),
        ((1, 2, -1), "negative"),
        ((INF, INF, 0), "only right may be infinite"),
        ((1, 5, 2), "left is before entry"),
        ((0, 0, 0), "start of follow-up"),
        ((0, 2, 3), "start of follow-up"),
    ],
)
def test_an_impossible_row_is_named(row, fault):
    with pytest.raises(InputError, match=rf"Row 1 .*{fault}"):
        ib.intervals(*zip((1, 2, 0), row, strict=True))


@pytest.mark.parametrize("left", [["soon", 1], [1], [[1, 1]]])
def test_malformed_times_are_refused(left):
    with pytest.raises(InputError, match="left"):
        ib.intervals(left, [2, 3])
