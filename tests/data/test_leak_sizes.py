"""In a large table, the check for copied times starts with a sample of the rows."""

import numpy as np

import intervalbench as ib
from intervalbench.data.leakage import gives_times


def test_a_large_tables_copied_times_are_found_and_its_predictors_are_not():
    cohort = ib.simulate("s2", n=6000)
    y, noise = cohort.y, np.random.default_rng(0).normal(0, 1e-3, 6000)
    assert gives_times(365.25 * y["left"] + noise, y)
    assert gives_times(np.where(np.isfinite(y["right"]), y["right"], np.nan), y)
    assert not any(gives_times(column.to_numpy(float), y) for _, column in cohort.X.items())
