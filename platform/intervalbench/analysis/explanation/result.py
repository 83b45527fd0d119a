"""The result of `intervalbench.explain`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from intervalbench.analysis.explanation.effect_curves import effect_curves, risks
from intervalbench.analysis.explanation.shares import as_people, log_hazard_ratios
from intervalbench.analysis.figures.explanation import MOST_PEOPLE, effects_chart, shares_chart
from intervalbench.analysis.new_people import NewPeople
from intervalbench.arrays import Floats
from intervalbench.charts import Chart
from intervalbench.data.encoding import unfilled_values
from intervalbench.models.base import IntervalModel
from intervalbench.results import Result

TABLES = ("people", "shares", "effects")
MOST_SHARES = 10
"""A figure or a report names this many of a person's predictors, and sums the rest."""
LONGEST_LABEL = 30


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """Why some people have their risks, and how risk changes with each predictor.

    Both compare with the typical person, who has the training medians and commonest categories.
    Its figures are ``shares`` and ``effects``.

    Attributes
    ----------
    shares : DataFrame of shape (n, p)
        Each predictor's share of each person's log hazard ratio against the typical person.
    people : DataFrame of shape (n, 6)
        Each ``person``, their ``risk`` with its 95% limits ``lower`` and ``upper``, the
        ``typical_risk``, and the ``log_hazard_ratio`` that their shares add up to.
    effects : DataFrame
        For each ``predictor`` and ``value``, the typical person's ``hazard_ratio`` and ``risk`` if
        only that were changed, and the risk's limits ``lower`` and ``upper``.
    typical : Series of shape (p,)
        The typical person's values.
    time : float
        The time by which the risks are counted.
    start : float
        The time from which the risks in ``effects`` are counted.
    """

    _new: NewPeople
    _shares: Floats
    time: float
    start: float
    _predictors: Sequence[str] | None = None
    _time_unit: str | None = None

    @property
    def shares(self) -> pd.DataFrame:
        return pd.DataFrame(self._shares, self._new.index[self._new.usable], self.typical.index)

    @cached_property
    def typical(self) -> pd.Series:
        return self._typical_rows(1).astype(object).iloc[0].rename("typical")

    @cached_property
    def people(self) -> pd.DataFrame:
        new = self._new
        starts, own = np.unique(new.start, return_inverse=True)
        typical = risks(self._model, self._typical_rows(len(starts)), starts, self.time)["risk"]
        table = risks(self._model, new.rows, new.start, self.time)
        table.insert(0, "person", new.names())
        total = self._shares.sum(axis=1)
        return table.assign(typical_risk=typical.to_numpy()[own], log_hazard_ratio=total)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return effect_curves(self._model, self._predictors, self.start, self.time)

    def tables(self) -> dict[str, pd.DataFrame]:
        n, p = self._shares.shape
        if not n:
            return {"effects": self.effects}
        shares = {
            "person": np.repeat(self._new.names(), p),
            "predictor": np.tile(self.typical.index, n),
            "value": self._values(n).to_numpy().ravel(),
            "typical": np.tile(self.typical, n),
            "share": self._shares.ravel(),
            "hazard_ratio": np.exp(self._shares.ravel()),
        }
        return dict(zip(TABLES, [self.people, pd.DataFrame(shares), self.effects], strict=True))

    def charts(self) -> dict[str, Chart]:
        charts = {}
        if len(self._shares):
            charts["shares"] = shares_chart(self.people, self._largest_shares(), self._own_period())
        if len(self.effects):
            usual = risks(self._model, self._typical_rows(1), np.array([self.start]), self.time)
            encoding, period = self._model.encoding_, self._period(self.start)
            categories = {*encoding["levels"], *encoding.get("indicators", ())}
            charts["effects"] = effects_chart(self.effects, categories, usual["risk"][0], period)
        return charts

    def sections(self) -> Iterator[str | pd.DataFrame]:
        if len(self._shares):
            kind = "Shapley values" if log_hazard_ratios(self._model) is None else "exact"
            yield f"Risk {self._own_period()}, beside that of the typical person:"
            yield self.people
            for name, shares in zip(self._new.names(), self._largest_shares(), strict=False):
                yield f"{name}: shares of the log hazard ratio ({kind}):"
                table = {"predictor": shares.index, "share": shares, "hazard_ratio": np.exp(shares)}
                yield pd.DataFrame(table)
        if len(self.effects):
            yield f"The lowest and highest risk {self._period(self.start)}, by predictor:"
            by_predictor = self.effects.fillna({"risk": 0}).groupby("predictor")["risk"]
            yield self.effects.loc[np.union1d(by_predictor.idxmin(), by_predictor.idxmax())]

    @property
    def _model(self) -> IntervalModel:
        return self._new.model

    def _typical_rows(self, count: int) -> pd.DataFrame:
        return as_people(np.tile(self._model.encoding_["fill"], (count, 1)), self._model.encoding_)

    def _values(self, count: int) -> pd.DataFrame:
        encoding = self._model.encoding_
        values = unfilled_values(self._new.rows.head(count), encoding)
        return as_people(values, encoding).astype(object)

    def _largest_shares(self) -> Iterator[pd.Series]:
        """For each of the first people, by labels such as ``age = 72``."""
        values = self._values(MOST_PEOPLE)
        for (_, own), row in zip(values.iterrows(), self._shares, strict=False):
            order = np.argsort(-np.abs(row), kind="stable")
            named, rest = np.split(order, [MOST_SHARES + (len(order) == MOST_SHARES + 1)])
            shares = pd.Series(row[named], [_label(own.index[j], own.iloc[j]) for j in named])
            if len(rest):
                shares[f"{len(rest):,} others"] = row[rest].sum()
            yield shares

    def _own_period(self) -> str:
        """The period of the people's risks. It names their start if they all have the same."""
        return self._period(self.start if np.ptp(self._new.start) == 0 else 0)

    def _period(self, start: float) -> str:
        until = f"{self.time:g} {self._time_unit}" if self._time_unit else f"time {self.time:g}"
        return f"from {start:g} to {until}" if start else f"by {until}"


def _label(name: str, value: object) -> str:
    name = name if len(name) <= LONGEST_LABEL else f"{name[:LONGEST_LABEL]}..."
    if pd.isna(value):
        return f"{name} (missing)"
    return f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
