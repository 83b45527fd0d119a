"""What was known of each measure at each visit: its first value, latest value and slope.

Every summary runs forward through one person's visits, so none can depend on a later visit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Integers, Mask
from intervalbench.data.landmarks import FIRST, LATEST, SLOPE


@dataclass(frozen=True, eq=False)
class History:
    """Visits in order of person and time, with one row for each."""

    values: pd.DataFrame
    person: Integers
    elapsed: Floats
    """The time since the person's first visit."""
    record: Integers
    """The position of the visit's leading record, among those that were given."""

    @classmethod
    def of(cls, values: pd.DataFrame, person: Integers, elapsed: Floats, leading: Mask) -> Self:
        """Sort the records of visits. Those of one visit fill the ``leading`` one's blanks."""
        order = np.lexsort((~leading, elapsed, person))
        new = np.ones(len(order), dtype=bool)
        new[1:] = (np.diff(person[order]) != 0) | (np.diff(elapsed[order]) != 0)
        values, record = values.iloc[order], order[new]
        if not new.all():
            values = values.groupby(new.cumsum()).first()
        return cls(values.reset_index(drop=True), person[record], elapsed[record], record)

    @cached_property
    def latest(self) -> pd.DataFrame:
        """Each column's last recorded value, at each visit."""
        return self.values.groupby(self.person).ffill() if self.values.size else self.values

    def first(self, name: str) -> pd.Series:
        """A column's first recorded value. It is blank until the visit that recorded it."""
        return self._from_first_record(self.values[name], name)

    def slope(self, name: str) -> pd.Series:
        """The least-squares slope of a column's values so far. With one value it is 0."""
        change = self.values[name] - self.first(name)
        time = pd.Series(self.elapsed).where(change.notna())
        # Counting from the first record keeps the sums small, so that little cancels below.
        time -= self._from_first_record(time, name)
        terms = [change.notna(), time, change, time**2, time * change]
        sums = pd.DataFrame(np.nan_to_num(np.column_stack(terms).astype(float)))
        n, t, v, tt, tv = sums.groupby(self.person).cumsum().to_numpy().T
        slope = np.divide(n * tv - t * v, n * tt - t**2, out=np.zeros(len(n)), where=n > 1)
        return pd.Series(slope).where(n > 0)

    def summary(self, name: str, ending: str) -> pd.Series:
        """The column that has this ending. With no ending, it is the latest value."""
        if ending in ("", LATEST):
            return self.latest[name]
        return {FIRST: self.first, SLOPE: self.slope}[ending](name)

    def _from_first_record(self, values: pd.Series, name: str) -> pd.Series:
        return values.groupby(self.person).transform("first").where(self.latest[name].notna())
