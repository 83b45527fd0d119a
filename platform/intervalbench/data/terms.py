"""The predictors of a table that get splines, and the one that gives strata."""

from collections.abc import Sequence
from dataclasses import replace

from intervalbench.data.cohort import Cohort
from intervalbench.data.splines import choose_knots
from intervalbench.data.tables import Table
from intervalbench.errors import InputError


def with_terms(cohort: Cohort, table: Table, splines: Sequence[str], strata: str | None) -> Cohort:
    """The cohort with these splines and strata, checked now so that no fit fails on them later."""
    curved, strata = tuple(dict.fromkeys(map(table.name, splines))), strata and table.name(strata)
    for name in filter(None, [*curved, strata]):
        if name not in cohort.X:
            raise InputError(
                f"Column '{name}' is not among the predictors, so it can't have a spline or give "
                "the strata. It may have been dropped, or have another role."
            )
    for name in curved:
        if name == strata:
            raise InputError(f"'{name}' can have a spline or give the strata, but not both.")
        if cohort.X[name].dtype == "category":
            raise InputError(f"'{name}' is a category, so it can't have a spline.")
        choose_knots(name, cohort.X[name].to_numpy(float), 3)
    if curved:
        table.notes.append(
            f"Restricted cubic splines: {', '.join(curved)}. The Cox, Weibull and illness-death "
            "models use them. Other models get the columns as they are."
        )
    if strata:
        if (unplaced := cohort.X[strata].isna().to_numpy()).any():
            raise InputError(
                f"{table.name_row(int(unplaced.argmax()))} has no '{strata}', which gives the "
                f"strata. Leave out the {unplaced.sum():,} such row(s) with `where` (--where), or "
                "give them a level of their own."
            )
        table.notes.append(
            f"Each of the {cohort.X[strata].nunique():,} levels of '{strata}' gets its own "
            "baseline in cox-i and cox-ridge. Other models take it as a categorical predictor."
        )
    return replace(cohort, splines=curved or None, strata=strata or None)
