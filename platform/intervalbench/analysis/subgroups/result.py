"""The result of `subgroups`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from intervalbench.analysis.figures.subgroups import p_value_text, subgroups_chart
from intervalbench.analysis.logrank import LogRank
from intervalbench.charts import Chart
from intervalbench.results import Result

TABLES = ("subgroups", "assignments", "bands", "differences", "bic", "logrank")
MOST_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Result):
    """Risk groups among held-out people. Its plot shows the mixture and each group's survival.

    Attributes
    ----------
    time : float
        The time of the cumulative hazard that the groups were made from.
    peaks : int
        How many peaks the risk score is shown to have. Any further groups are only ranges of risk.
    rows : DataFrame of shape (n, 2)
        The ``log_cumulative_hazard`` and the ``subgroup`` of each row that has follow-up.
    outcomes : DataFrame with n rows
        The same rows' ``person``, if people are identified, and their outcomes.
    summary : DataFrame
        For each group, from the lowest risk up: its size, its survival and its normal component.
    bic : Series
        The BIC of each number of groups that the rows support. Lower is better.
    bands : DataFrame
        Each group's Turnbull ``survival`` by ``time``, which lies between ``low`` and ``high``.
    logrank : LogRank or None
        The test between the groups. None if there is only one group, or no event.
    differences : DataFrame
        Each predictor's mean in each group, with a test of the difference.
    notes : list of str
        How the table was read.
    """

    time: float
    peaks: int
    rows: pd.DataFrame
    outcomes: pd.DataFrame
    summary: pd.DataFrame
    bic: pd.Series
    bands: pd.DataFrame
    logrank: LogRank | None
    differences: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """A sentence on whether the groups were found in the risks, or only cut from them."""
        count = len(self.summary)
        shape = f"The risks show {'one peak' if self.peaks == 1 else f'{self.peaks} peaks'}"
        if count > self.peaks:
            return f"{shape}, so these {count} groups are ranges of risk, not distinct subgroups."
        if self.peaks == 1:
            return f"{shape}: no distinct subgroups are found."
        return f"{shape}, with clear valleys between them."

    def tables(self) -> dict[str, pd.DataFrame]:
        tests = [self.logrank[:3]] if self.logrank else []
        tables = (
            self.summary.reset_index(),
            pd.concat([self.outcomes, self.rows], axis=1),
            self.bands,
            self.differences,
            self.bic.reset_index(),
            pd.DataFrame(tests, columns=["chi_squared", "df", "p_value"]),
        )
        return dict(zip(TABLES, tables, strict=True))

    def charts(self) -> dict[str, Chart]:
        return {"subgroups": subgroups_chart(self)}

    def sections(self) -> Iterator[str | pd.DataFrame]:
        yield self.verdict
        yield f"{len(self.rows):,} held-out rows, by cumulative hazard at {self.time:g}:"
        yield self.summary.reset_index()
        if self.logrank:
            statistic, df, p_value, _ = self.logrank
            yield f"Log-rank: chi-squared {statistic:.1f} on {df} df, {p_value_text(p_value)}."
            yield "The predictors that differ most, with each group's mean:"
            yield self.differences.head(MOST_SHOWN)
        if len(self.summary) == 1:
            yield "To cut the risks into ranges anyway, ask for two or more groups (--n-groups)."
