"""The result of `prepare` with ``landmarks``."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intervalbench.charts import GREY, PALETTE, Chart, Line, Panel
from intervalbench.data.landmarks import LANDMARK, PREPARED_WITH, unit_of_time, usual_bands
from intervalbench.data.outcomes import has_event
from intervalbench.data.visits.prepared import PreparedCohort
from intervalbench.results import as_text


@dataclass(frozen=True, eq=False, repr=False)
class LandmarkCohort(PreparedCohort):
    """One row for each event-free visit, as ``intervalbench.prepare(..., landmarks=True)`` gives.

    It has the attributes of `PreparedCohort`, with a row for each visit. The ``outcomes`` count
    from that visit, and the ``covariates`` hold what was known by then.

    Attributes
    ----------
    people : PreparedCohort
        The same people with one row each, and their values at the first visit.
    preparation : str
        How the visits were read, as JSON. A model keeps it, to read new people's visits alike.

    Examples
    --------
    >>> from intervalbench.data.visits import prepare
    >>> visits = pd.DataFrame({"id": list("AAABB"), "year": [0, 2, 5, 0, 3]})
    >>> visits = visits.assign(ill=[0, 0, 1, 0, 0], score=[28, 25, 19, 29, 30])
    >>> cohort = prepare(visits, id="id", time="year", status="ill", event=1, landmarks=True)
    >>> cohort.table.iloc[:2, :-1]
      id  left  right  landmark  score_first  score_latest  score_slope
    0  A   2.0    5.0       0.0         28.0          28.0          0.0
    1  A   0.0    3.0       2.0         28.0          25.0         -1.5
    """

    people: PreparedCohort
    preparation: str

    @property
    def table(self) -> pd.DataFrame:
        """The ids, outcomes and covariates, and `preparation` on each person's first row."""
        later = self.covariates[LANDMARK].to_numpy() > 0
        record = pd.Categorical.from_codes(-later.astype(np.int8), [self.preparation])
        return pd.concat([super().table, pd.Series(record, name=PREPARED_WITH)], axis=1)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables.

        Returns
        -------
        tables : dict of str to DataFrame
            Those of `PreparedCohort`, for the people. ``landmarks`` counts the rows that have
            follow-up in each band of landmarks, with their people and how many of those had onset.
        """
        rows = self.analysed
        landmark, event = self.covariates[LANDMARK].to_numpy()[rows], has_event(self.y[rows])
        person = pd.factorize(self.ids.iloc[:, 0])[0][rows]
        bands = usual_bands(landmark, person)
        counts = []
        for band in np.unique(of_row := bands.of(landmark)):
            at = of_row == band
            people, ill = (len(np.unique(person[each])) for each in (at, at & event))
            counts.append((bands.label(band), at.sum(), people, ill))
        by_band = pd.DataFrame(counts, columns=["landmark", "rows", "people", "onsets"])
        return super().tables() | {"landmarks": by_band}

    def charts(self) -> dict[str, Chart]:
        """The figures that `plot` draws.

        Returns
        -------
        charts : dict of str to Chart
            ``landmarks`` counts the people who were still seen free of the event at each time.
            ``intervals`` is that of `PreparedCohort`, for the people.
        """
        y = self.people.y
        groups = {"Everyone": (y, GREY), "With a later onset": (y[has_event(y)], PALETTE[1])}
        lines = []
        for name, (some, colour) in groups.items():
            times = np.append(0, np.sort(some["left"]))
            still = np.arange(len(some), -1, -1)
            lines.append(Line(times.repeat(2)[1:], still.repeat(2)[:-1], name=name, colour=colour))
        title = f"Landmark: time since the first visit ({unit_of_time(self.preparation)})"
        panel = Panel(lines, title, "At risk, and seen then or later", y_range=(0, 1.03 * len(y)))
        return {"landmarks": Chart([panel])} | self.people.charts()

    def __repr__(self) -> str:
        return (
            f"{super().__repr__()}\n\nRows with follow-up:\n{as_text(self.tables()['landmarks'])}"
        )

    def _characteristics(self) -> pd.DataFrame | None:
        return self.people._characteristics()

    def _flow(self) -> Iterator[tuple[int, str]]:
        yield from self.people._flow()
        yield len(self.ids), "rows, one for each event-free visit"
        yield int(self.analysed.sum()), "of those have follow-up, which fits and scores use"
