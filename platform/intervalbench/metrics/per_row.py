"""What each test row gives to each metric: one function for each name in the catalogue.

A function takes a block of rows and what is known of all the test rows. It returns a value for each
row of the block, which is NaN if the row doesn't count. The metrics of an outcome that records
death are in death_scores.py.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from intervalbench.arrays import Floats, Outcomes
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_event, horizon, is_exact
from intervalbench.data.weights import MOST_PEOPLE, people_in_rows
from intervalbench.metrics.concordance import mean_survival
from intervalbench.metrics.curves import given_survival_to
from intervalbench.metrics.held_out import Block
from intervalbench.metrics.likelihood import common_knots, row_nll
from intervalbench.metrics.medians import median_misses, median_sides
from intervalbench.metrics.squared_error import row_brier, row_squared_error


@dataclass(eq=False)
class TestRows:
    """What the blocks of one evaluation share."""

    y: Outcomes
    """The outcomes of the rows that have follow-up."""
    truth: Cohort | None
    _misses: tuple[Block, Floats] | None = None

    @cached_property
    def by_person(self) -> Outcomes:
        """The outcomes, repeated by any counts. Huge counts are scaled down first."""
        counts = people_in_rows(self.y)
        shrinking = min(MOST_PEOPLE / float(counts.sum()), 1.0)
        return self.y.repeat(np.ceil(counts * shrinking).astype(int))

    @cached_property
    def knots(self) -> Floats:
        return common_knots(self.by_person)

    @cached_property
    def horizon(self) -> float:
        return horizon(self.y)

    @cached_property
    def median_entry(self) -> float:
        return float(np.median(self.by_person["entry"]))

    def misses(self, block: Block) -> Floats:
        """A block's `median_misses`, kept because they are slow to find and serve two metrics."""
        if self._misses is None or self._misses[0] is not block:
            self._misses = block, median_misses(block.survival, block.y, block.ends, self.horizon)
        return self._misses[1]


def nll(block: Block, test: TestRows) -> Floats:
    """The negative log probability of the row's interval."""
    return row_nll(block.survival, block.y, test.knots)


def mse(block: Block, test: TestRows) -> Floats:
    """The squared distance to the row's true curve, which only a simulation has."""
    assert test.truth is not None and test.truth.event_time is not None
    entry, event_time = block.y["entry"], test.truth.event_time[block.rows]
    true_curves = given_survival_to(test.truth.take(block.rows).true_survival, entry)
    return row_squared_error(block.survival, true_curves, entry, event_time)


def ibs(block: Block, test: TestRows) -> Floats:
    """The row's Brier score, averaged over time."""
    return row_brier(block.survival, block.y, block.ends, test.horizon)


def concordance(block: Block, test: TestRows) -> Floats:
    """The row's mean survival, by which pairs of rows are put in order."""
    return mean_survival(block, test.median_entry, test.horizon)


def d_out(block: Block, test: TestRows) -> Floats:
    """The distance from the predicted median to the interval, if it lies outside."""
    return test.misses(block)


def d_out_all(block: Block, test: TestRows) -> Floats:
    """The distance from the predicted median to the interval, which is 0 if it lies inside."""
    return np.nan_to_num(test.misses(block))


def p_within(block: Block, test: TestRows) -> Floats:
    """Whether the predicted median lies inside the interval. An exact time has no inside."""
    return np.where(is_exact(block.y), np.nan, median_sides(block.ends) == 0)


def p_out(block: Block, test: TestRows) -> Floats:
    """Whether the predicted median lies outside the interval."""
    return 1 - p_within(block, test)


def p_within_event(block: Block, test: TestRows) -> Floats:
    """`p_within`, for the rows with an event."""
    return np.where(has_event(block.y), p_within(block, test), np.nan)


def p_within_censored(block: Block, test: TestRows) -> Floats:
    """`p_within`, for the right-censored rows."""
    return np.where(has_event(block.y), np.nan, p_within(block, test))


def p_before(block: Block, test: TestRows) -> Floats:
    """Whether the predicted median comes before an event's interval."""
    return np.where(has_event(block.y) & ~is_exact(block.y), median_sides(block.ends) < 0, np.nan)
