"""The numbers at risk that are written under a figure's axis of time."""

import numpy as np

from intervalbench.arrays import Floats, Integers, Mask, Outcomes
from intervalbench.data.outcomes import has_event, has_follow_up
from intervalbench.data.small_groups import FEWEST_PEOPLE, TOO_FEW
from intervalbench.data.weights import people_in_rows


def numbers_at_risk(y: Outcomes, person: Integers, times: Floats) -> list[str]:
    """The number of rows at risk at each time, unless they belong to too few people to publish."""
    size, numbers = people_in_rows(y) * has_follow_up(y), []
    for rows in _rows_at_risk(y, times) & (size > 0):
        # A row with a count describes several people.
        people = len(np.unique(person[rows])) + (size[rows] - 1).sum()
        numbers.append(TOO_FEW if 0 < people < FEWEST_PEOPLE else f"{size[rows].sum():,.0f}")
    return numbers


def _rows_at_risk(y: Outcomes, times: Floats) -> Mask:
    """Whether each row is at risk at each time, in an array of shape (times, rows)."""
    # Nobody's state is known within their interval of onset, so they count to its middle.
    until = np.where(has_event(y), (y["left"] + y["right"]) / 2, y["left"])
    return (y["entry"] <= times[:, None]) & (times[:, None] <= until)
