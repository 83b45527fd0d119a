import numpy as np
import pytest
from scipy.stats import chi2, kstest

from intervalbench.errors import InputError
from intervalbench.models import IntervalCox
from intervalbench.models.score_scan import score_scan
from npmle_support import as_r_saw_it, draw

COHORT = draw("irregular visits", 600)


def snps(n, p):
    return np.random.default_rng(1).binomial(2, 0.3, (n, p)).astype(np.int8)


def test_it_is_close_to_the_likelihood_ratio_test():
    X, columns = COHORT.X[["a", "b"]], np.c_[snps(600, 5), COHORT.X["c"]]
    null = IntervalCox().fit(X, COHORT.y).log_likelihood_
    gains = [IntervalCox().fit(np.c_[X, z], COHORT.y).log_likelihood_ - null for z in columns.T]
    statistics = chi2.isf(score_scan(columns, COHORT.y, adjust=X), 1)
    assert statistics == pytest.approx(2 * np.array(gains), rel=0.06, abs=0.01)


def test_it_agrees_with_the_wald_test_under_real_delayed_entry():
    X, y, _ = as_r_saw_it("paq1000")
    wald = IntervalCox().fit(X, y).summary()["p_value"]["gender"]
    assert score_scan(X[["gender"]], y, X[["certif"]]) == pytest.approx([wald], abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", ["current status", "delayed entry", "two alike rows a person"])
def test_noise_gives_uniform_p_values(shape):
    cohort = draw(shape, 600)
    p_values = score_scan(snps(600, 1500)[cohort.groups], cohort.y, cohort.X, cohort.groups)
    assert kstest(p_values, "uniform").pvalue > 0.01


def test_gaps_count_as_the_mean_and_empty_columns_as_no_evidence():
    gappy = COHORT.X["c"].mask(np.arange(600) % 7 == 0)
    X = np.c_[gappy, gappy.fillna(gappy.mean()), np.full((600, 2), [0.1, np.nan]), COHORT.X["a"]]
    p_values = score_scan(X, COHORT.y, adjust=COHORT.X[["a"]])
    assert p_values[0] == pytest.approx(p_values[1]) and p_values[0] < 0.01
    assert list(p_values[2:]) == [1, 1, 1]


def test_lengths_must_agree():
    with pytest.raises(InputError, match="600 rows"):
        score_scan(snps(10, 2), COHORT.y)
