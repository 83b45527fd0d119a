"""The table of baseline characteristics that `prepare` and `report` give."""

import warnings

import numpy as np
import pandas as pd

from intervalbench.arrays import Integers
from intervalbench.data.small_groups import TOO_FEW, are_few, rare_codes

LEVELS_SHOWN = 12


def characteristics(
    outcomes: pd.DataFrame, covariates: pd.DataFrame, person: Integers | None = None
) -> pd.DataFrame:
    """Each covariate's mean (SD) or n (%) by outcome, with Welch's or the chi-squared P value.

    Given each row's ``person``, the table is fit to publish: it names no level, and gives no mean,
    that only a few people are behind.
    """
    event = np.isfinite(outcomes["right"])
    followed = outcomes["right"].where(event, outcomes["left"]) - outcomes.get("entry", 0)
    groups = [event | True, ~event, event]
    rows = [("n", *(f"{group.sum():,}" for group in groups), "")]
    with warnings.catch_warnings():
        # A group may be empty, or a covariate constant within it. The cell is then blank.
        warnings.simplefilter("ignore", RuntimeWarning)
        rows += _numbers("Time observed", followed, groups, person)
        if "died" in outcomes:
            dead = (outcomes["died"][group] for group in groups)
            rows.append(
                (
                    "Died, n (%)",
                    *(f"{v.sum():,} ({v.sum() / max(len(v), 1):.1%})" for v in dead),
                    "",
                )
            )
        for name, values in covariates.items():
            describe = _levels if values.dtype == "category" or values.nunique() <= 2 else _numbers
            rows += describe(name, values, groups, person)
            if values.isna().any():
                rows.append(("  missing", *(f"{values[g].isna().sum():,}" for g in groups), ""))
    table = pd.DataFrame(rows, columns=["", "Overall", "No event", "Event", "P"])
    return table.set_index("").rename_axis(None)


def _numbers(
    name: str, values: pd.Series, groups: list[pd.Series], person: Integers | None
) -> list[tuple[str, ...]]:
    from scipy.stats import ttest_ind

    everyone, well, ill = (values[group].dropna() for group in groups)
    p = ttest_ind(well, ill, equal_var=False).pvalue
    places = int(np.clip(2 - np.floor(np.log10(np.nan_to_num(everyone.std()) or 1)), 0, 8))
    cells = (
        f"{v.mean():.{places}f} ({v.std():.{places}f})" if len(v) > 1 else ""
        for v in (everyone, well, ill)
    )
    hidden = (person is not None and are_few(person, g & values.notna()) for g in groups)
    shown = ("withheld" if few else cell for cell, few in zip(cells, hidden, strict=True))
    return [(f"{name}, mean (SD)", *shown, _p_value(p))]


def _levels(
    name: str, values: pd.Series, groups: list[pd.Series], person: Integers | None
) -> list[tuple[str, ...]]:
    from scipy.stats import chi2_contingency

    codes, levels = pd.factorize(values, sort=True)
    counts = np.array([np.bincount(codes[g & (codes >= 0)], minlength=len(levels)) for g in groups])
    testable = len(levels) > 1 and counts.any(axis=1).all()
    p = chi2_contingency(counts[1:], correction=False).pvalue if testable else np.nan
    rows: list[tuple[str, ...]] = [(f"{name}, n (%)", "", "", "", _p_value(p))]
    rare = np.zeros(len(levels), bool) if person is None else rare_codes(person, codes, len(levels))

    def cells(which: int | np.ndarray) -> list[str]:
        return [
            f"{row[which].sum():,} ({row[which].sum() / max(row.sum(), 1):.1%})" for row in counts
        ]

    for j in (common := np.flatnonzero(~rare))[:LEVELS_SHOWN]:
        level = f"{levels[j]:g}" if isinstance(levels[j], float) else levels[j]
        rows.append((f"  {level}", *cells(j), ""))
    if len(common) > LEVELS_SHOWN:
        rows.append((f"  and {len(common) - LEVELS_SHOWN:,} more", "", "", "", ""))
    if person is not None and rare.any():
        few = are_few(person, rare[codes] & (codes >= 0))
        rows.append(("  rare levels", *([TOO_FEW, "", ""] if few else cells(rare)), ""))
    return rows


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"
