"""What an icoden-plus fit says about each predictor, beyond the terms in its summary."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from intervalbench.models.plus.estimator import ICODENPlus
from intervalbench.results import Result

MOST_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class PlusEffects(Result):
    """Each predictor's linear effect, and its loading in each direction."""

    model: ICODENPlus

    def tables(self) -> dict[str, pd.DataFrame]:
        """One table, which starts with the predictors that have the largest effect or loading."""
        table = self.model.linear_effects().join(self.model.directions())
        order = table.drop(columns="per_unit").abs().max(axis=1).sort_values(ascending=False)
        return (
            {"effects": table.loc[order.index].reset_index(names="predictor")} if len(table) else {}
        )

    def caption(self) -> str:
        """What the table's columns are."""
        text = (
            "Linear effects on the log cumulative hazard, before any bend that the link gives it."
        )
        if self.model.directions_:
            text += " A direction is the sum of the standardised predictors times their loadings."
        if (count := len(self.model.coef_)) > MOST_SHOWN:
            text += f" These are the largest {MOST_SHOWN} of {count:,}."
        return text

    def sections(self) -> Iterator[str | pd.DataFrame]:
        for table in self.tables().values():
            yield from (self.caption(), table.head(MOST_SHOWN))
