"""What ``prepare`` prints: who was excluded and why, and baseline characteristics."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from intervalbench.data.visits.preparation import Prepared

EXAMPLES = 5
LEVELS_SHOWN = 12


def report(prepared: Prepared) -> str:
    lines = [*prepared.notes, "", *_flow(prepared)]
    if prepared.dropped:
        lines += ["", "Covariates left out:"]
        lines += [f"  {name}: {reason}" for name, reason in prepared.dropped.items()]
    if prepared.analysed.any():
        lines += ["", characteristics(prepared).to_string()]
    return "\n".join(lines)


def characteristics(prepared: Prepared) -> pd.DataFrame:
    """The rows that are analysed: mean (SD) or n (%) by outcome, and Welch's or a chi-squared P."""
    outcomes, covariates = (
        prepared.outcomes[prepared.analysed],
        prepared.covariates[prepared.analysed],
    )
    event = np.isfinite(outcomes["right"])
    followed = outcomes["right"].where(event, outcomes["left"]) - outcomes.get("entry", 0)
    groups = [event | True, ~event, event]
    rows = [("n", *(f"{group.sum():,}" for group in groups), "")]
    with warnings.catch_warnings():
        # A group may be empty, or a covariate constant within it: the cell is then blank.
        warnings.simplefilter("ignore", RuntimeWarning)
        for name, values in [("Time observed", followed), *covariates.items()]:
            describe = _levels if values.dtype == "category" or values.nunique() <= 2 else _numbers
            rows += describe(name, values, groups)
            if values.isna().any():
                rows.append(("  missing", *(f"{values[g].isna().sum():,}" for g in groups), ""))
    table = pd.DataFrame(rows, columns=["", "Overall", "No event", "Event", "P"])
    return table.set_index("").rename_axis(None)


def _flow(prepared: Prepared) -> Iterator[str]:
    yield f"{len(prepared.ids) + len(prepared.excluded):>8,}  in the table of visits"
    for reason, rows in prepared.excluded.groupby("reason", sort=False):
        examples = ["/".join(row) for row in rows.iloc[:EXAMPLES, :-1].to_numpy()]
        more = ", ..." if len(rows) > EXAMPLES else ""
        yield f"{-len(rows):>8,}  {reason}: {', '.join(examples)}{more}"
    yield f"{len(prepared.ids):>8,}  kept"
    if unseen := (~prepared.analysed).sum():
        yield f"{-unseen:>8,}  have no follow-up: they are in the file, but fits leave them out"
        yield f"{prepared.analysed.sum():>8,}  analysed, and described below"


def _numbers(name: str, values: pd.Series, groups: list[pd.Series]) -> list[tuple[str, ...]]:
    everyone, a, b = (values[group].dropna() for group in groups)
    va, vb = (np.float64(each.var()) / len(each) for each in (a, b))
    df = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1))
    p = 2 * stdtr(df, -abs(a.mean() - b.mean()) / np.sqrt(va + vb))
    places = int(np.clip(2 - np.floor(np.log10(np.nan_to_num(everyone.std()) or 1)), 0, 8))
    cells = (
        f"{v.mean():.{places}f} ({v.std():.{places}f})" if len(v) > 1 else ""
        for v in (everyone, a, b)
    )
    return [(f"{name}, mean (SD)", *cells, _p_value(p))]


def _levels(name: str, values: pd.Series, groups: list[pd.Series]) -> list[tuple[str, ...]]:
    codes, levels = pd.factorize(values, sort=True)
    counts = np.array([np.bincount(codes[g & (codes >= 0)], minlength=len(levels)) for g in groups])
    expected = np.outer(counts[1:].sum(axis=1), counts[0]) / counts[0].sum()
    p = chdtrc(len(levels) - 1, ((counts[1:] - expected) ** 2 / expected).sum())
    rows: list[tuple[str, ...]] = [(f"{name}, n (%)", "", "", "", _p_value(p))]
    for j, level in enumerate(levels[:LEVELS_SHOWN]):
        cells = (f"{row[j]:,} ({row[j] / max(row.sum(), 1):.1%})" for row in counts)
        rows.append((f"  {level:g}" if isinstance(level, float) else f"  {level}", *cells, ""))
    if len(levels) > LEVELS_SHOWN:
        rows.append((f"  and {len(levels) - LEVELS_SHOWN:,} more", "", "", "", ""))
    return rows


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"
