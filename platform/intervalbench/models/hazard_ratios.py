"""The table of hazard ratios that proportional hazards models give as their summary."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from intervalbench.arrays import Floats
from intervalbench.errors import InputError


def hazard_ratio_table(coef: Floats, error: Floats, index: pd.Index, level: float) -> pd.DataFrame:
    """Log hazard ratios and their standard errors, with Wald intervals and tests."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}.")
    margin = norm.ppf((1 + level) / 2) * error
    with np.errstate(over="ignore"):
        columns = {
            "coef": coef,
            "se": error,
            "hazard_ratio": np.exp(coef),
            "lower": np.exp(coef - margin),
            "upper": np.exp(coef + margin),
            "z": coef / error,
            "p_value": 2 * norm.sf(np.abs(coef / error)),
        }
    return pd.DataFrame(columns, index)
