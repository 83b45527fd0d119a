"""The result of `prepare`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intervalbench.arrays import Floats, Mask, Outcomes
from intervalbench.charts import PALETTE, AnyMark, Chart, Line, Panel, Points
from intervalbench.data.outcomes import has_died, has_event, has_follow_up, intervals
from intervalbench.data.visits.report import characteristics
from intervalbench.results import Result

EXAMPLES_SHOWN = 5
MOST_PEOPLE_DRAWN = 150


@dataclass(frozen=True, eq=False, repr=False)
class PreparedCohort(Result):
    """One row for each person or eye, as `intervalbench.prepare` makes it from their visits.

    Printing it gives the report that the command prints. A notebook shows the same as tables.

    Attributes
    ----------
    ids : DataFrame of shape (n, n_id_columns)
        The id columns of the people who were kept.
    outcomes : DataFrame of shape (n, 2) to (n, 5)
        The columns ``left`` and ``right``, after ``entry`` if anyone has delayed entry. If deaths
        were named, ``end`` and ``died`` follow.
    covariates : DataFrame of shape (n, p)
        The values at the first visit.
    excluded : DataFrame
        The id columns and the ``reason`` for each excluded person, in the order of the rules.
    dropped : dict of str to str
        The covariates that were left out, each with the reason.
    notes : list of str
        How the file was read, and how the settings were applied.
    carried : list of str
        The covariates that are kept only to pick rows by, and are not predictors.

    Examples
    --------
    >>> from intervalbench.data.visits import prepare
    >>> visits = pd.DataFrame({"id": list("AABC"), "year": [0, 2, 0, 0], "ill": [0, 1, 0, 1]})
    >>> cohort = prepare(visits, id="id", time="year", status="ill", event=1)
    >>> cohort.excluded
      id                                    reason
    0  C  already had the event at the first visit
    >>> cohort.roles
    {'left': 'left', 'right': 'right', 'group': 'id'}
    """

    ids: pd.DataFrame
    outcomes: pd.DataFrame
    covariates: pd.DataFrame
    excluded: pd.DataFrame
    dropped: dict[str, str]
    notes: list[str]
    carried: list[str]

    @property
    def table(self) -> pd.DataFrame:
        """The ids, outcomes and covariates side by side, as the command writes them."""
        return pd.concat([self.ids, self.outcomes, self.covariates], axis=1)

    @property
    def y(self) -> Outcomes:
        """The outcomes in the form that a model's ``fit`` takes, of shape (n,)."""
        return intervals(**self.outcomes)

    @property
    def analysed(self) -> Mask:
        """Which rows have follow-up, of shape (n,). Fits and scores leave the others out."""
        return has_follow_up(self.y)

    @property
    def roles(self) -> dict[str, str | list[str]]:
        """The keywords that tell ``fit`` and the other functions what `table`'s columns are."""
        person, *eye = self.ids.columns
        roles: dict[str, str | list[str]] = {name: name for name in self.outcomes}
        roles["group"] = person
        if unused := [*eye, *self.carried]:
            roles["drop"] = unused
        return roles

    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables.

        Returns
        -------
        tables : dict of str to DataFrame
            ``flow`` counts the people who were excluded at each step. ``left_out`` lists the
            covariates that were left out. ``characteristics`` describes the people who are
            analysed, by outcome. An empty table is omitted.
        """
        tables = {"flow": pd.DataFrame(self._flow(), columns=["people", "step"])}
        if self.dropped:
            tables["left_out"] = pd.DataFrame(self.dropped.items(), columns=["covariate", "reason"])
        if (described := self._characteristics()) is not None:
            tables["characteristics"] = described.reset_index(names="characteristic")
        return tables

    def charts(self) -> dict[str, Chart]:
        """The figure that `plot` draws.

        Returns
        -------
        charts : dict of str to Chart
            ``intervals`` has a horizontal line for each person, with the time free of the event
            and then the interval of onset. A large cohort is thinned evenly to 150 lines.
        """
        y = np.sort(self.y[self.analysed], order=["left", "right"])
        rank = np.arange(0, len(y), 1 + len(y) // MOST_PEOPLE_DRAWN)
        y, event = y[rank], has_event(y[rank])

        def segments(
            start: Floats, end: Floats, rows: Mask | slice, name: str, colour: str
        ) -> Line:
            # A NaN between two segments lifts the pen.
            times = np.column_stack([start, end, np.full(len(y), np.nan)])[rows]
            return Line(times.ravel(), rank[rows].repeat(3) + 1, name=name, colour=colour)

        marks: list[AnyMark] = [
            segments(y["entry"], y["left"], slice(None), "Free of the event", "#B8BEC7"),
            segments(y["left"], y["right"], event, "Interval of onset", PALETTE[1]),
        ]
        if (died := has_died(y)).any():
            marks.append(Points(y["end"][died], rank[died] + 1, name="Death", colour="#111827"))
        return {"intervals": Chart([Panel(marks, "Time", "People, by last event-free visit")])}

    def sections(self) -> list[str | pd.DataFrame]:
        """The parts of the report that a notebook shows.

        Returns
        -------
        sections : list of str or DataFrame
            The notes, and then each of `tables` under its title.
        """
        return [*self.notes, *super().sections()]

    def __repr__(self) -> str:
        lines = [*self.notes, "", *(f"{count:>8,}  {step}" for count, step in self._flow())]
        if self.dropped:
            lines += ["", "Covariates left out:"]
            lines += [f"  {name}: {reason}" for name, reason in self.dropped.items()]
        if (described := self.tables().get("characteristics")) is not None:
            lines += ["", described.set_index("characteristic").rename_axis(None).to_string()]
        return "\n".join(lines)

    def _characteristics(self) -> pd.DataFrame | None:
        rows = self.analysed
        return characteristics(self.outcomes[rows], self.covariates[rows]) if rows.any() else None

    def _flow(self) -> Iterator[tuple[int, str]]:
        yield len(self.ids) + len(self.excluded), "in the table of visits"
        for reason, rows in self.excluded.groupby("reason", sort=False):
            examples = ["/".join(row) for row in rows.iloc[:EXAMPLES_SHOWN, :-1].to_numpy()]
            more = ", ..." if len(rows) > EXAMPLES_SHOWN else ""
            yield -len(rows), f"{reason}: {', '.join(examples)}{more}"
        yield len(self.ids), "kept"
        if unseen := int((~self.analysed).sum()):
            yield -unseen, "have no follow-up: they are in the table, but fits leave them out"
            yield len(self.ids) - unseen, "analysed, and described below"
