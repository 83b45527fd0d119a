"""The table of baseline characteristics that `prepare` reports."""

import warnings

import numpy as np
import pandas as pd

LEVELS_SHOWN = 12


def characteristics(outcomes: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """Each covariate's mean (SD) or n (%) by outcome, with Welch's or the chi-squared P value."""
    event = np.isfinite(outcomes["right"])
    followed = outcomes["right"].where(event, outcomes["left"]) - outcomes.get("entry", 0)
    groups = [event | True, ~event, event]
    rows = [("n", *(f"{group.sum():,}" for group in groups), "")]
    with warnings.catch_warnings():
        # A group may be empty, or a covariate constant within it. The cell is then blank.
        warnings.simplefilter("ignore", RuntimeWarning)
        rows += _numbers("Time observed", followed, groups)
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
            rows += describe(name, values, groups)
            if values.isna().any():
                rows.append(("  missing", *(f"{values[g].isna().sum():,}" for g in groups), ""))
    table = pd.DataFrame(rows, columns=["", "Overall", "No event", "Event", "P"])
    return table.set_index("").rename_axis(None)


def _numbers(name: str, values: pd.Series, groups: list[pd.Series]) -> list[tuple[str, ...]]:
    from scipy.stats import ttest_ind

    everyone, well, ill = (values[group].dropna() for group in groups)
    p = ttest_ind(well, ill, equal_var=False).pvalue
    places = int(np.clip(2 - np.floor(np.log10(np.nan_to_num(everyone.std()) or 1)), 0, 8))
    cells = (
        f"{v.mean():.{places}f} ({v.std():.{places}f})" if len(v) > 1 else ""
        for v in (everyone, well, ill)
    )
    return [(f"{name}, mean (SD)", *cells, _p_value(p))]


def _levels(name: str, values: pd.Series, groups: list[pd.Series]) -> list[tuple[str, ...]]:
    from scipy.stats import chi2_contingency

    codes, levels = pd.factorize(values, sort=True)
    counts = np.array([np.bincount(codes[g & (codes >= 0)], minlength=len(levels)) for g in groups])
    testable = len(levels) > 1 and counts.any(axis=1).all()
    p = chi2_contingency(counts[1:], correction=False).pvalue if testable else np.nan
    rows: list[tuple[str, ...]] = [(f"{name}, n (%)", "", "", "", _p_value(p))]
    for j, level in enumerate(levels[:LEVELS_SHOWN]):
        cells = (f"{row[j]:,} ({row[j] / max(row.sum(), 1):.1%})" for row in counts)
        rows.append((f"  {level:g}" if isinstance(level, float) else f"  {level}", *cells, ""))
    if len(levels) > LEVELS_SHOWN:
        rows.append((f"  and {len(levels) - LEVELS_SHOWN:,} more", "", "", "", ""))
    return rows


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"
