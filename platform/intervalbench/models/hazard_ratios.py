"""The table of hazard ratios that proportional hazards models give as their summary."""

import numpy as np
import pandas as pd
from scipy.stats import t

from intervalbench.arrays import Floats
from intervalbench.errors import InputError


def hazard_ratio_table(
    coef: Floats, error: Floats, index: pd.Index, level: float, df: Floats | float = np.inf
) -> pd.DataFrame:
    """Log hazard ratios and their standard errors, with Wald intervals and tests.

    These use the normal distribution, or Student's where ``df`` is finite.
    """
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}.")
    df = np.minimum(df, 1e15)
    margin = t.ppf((1 + level) / 2, df) * error
    with np.errstate(over="ignore", invalid="ignore"):
        columns = {
            "coef": coef,
            "se": error,
            "hazard_ratio": np.exp(coef),
            "lower": np.exp(coef - margin),
            "upper": np.exp(coef + margin),
            "z": coef / error,
            "p_value": 2 * t.sf(np.abs(coef / error), df),
        }
    return pd.DataFrame(columns, index)
