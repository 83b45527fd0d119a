import numpy as np
import pytest
from scipy.stats import kstest

from intervalbench.analysis.logrank import logrank_test
from intervalbench.errors import InputError
from npmle_support import INF, as_r_saw_it, draw, outcomes


@pytest.mark.parametrize("name", ["cosmesis", "diabetes"])
@pytest.mark.parametrize(("scores", "key"), [("sun", "logrank1"), ("finkelstein", "logrank2")])
def test_it_matches_r(name, scores, key):
    X, y, results = as_r_saw_it(name)
    found, expected = logrank_test(y, X.iloc[:, 0], scores=scores), results["ictest"][key]
    assert found.p_value == pytest.approx(expected["p_value"], abs=1e-7)
    assert found.samples["score"][1] == pytest.approx(expected["U"]["1"], abs=1e-5)


def test_right_censored_rows_get_the_usual_observed_minus_expected():
    found = logrank_test(outcomes((1, 1), (2, 2), (3, 3), (4, INF)), list("aabb"))
    assert found.samples["score"]["a"] == pytest.approx(2 - (2 / 4 + 1 / 3))


@pytest.mark.parametrize("shape", ["heavy ties", "delayed entry", "two alike rows a person"])
def test_three_equal_samples_give_uniform_p_values(shape):
    cohort, rng = draw(shape, 300), np.random.default_rng(0)
    tests = [
        logrank_test(cohort.y, rng.integers(3, size=300)[cohort.groups], cohort.groups)
        for _ in range(120)
    ]
    assert {test.df for test in tests} == {2}
    assert kstest([test.p_value for test in tests], "uniform").pvalue > 0.01
    assert logrank_test(cohort.y, np.sign(cohort.X["a"].round()), cohort.groups).p_value < 1e-3


@pytest.mark.parametrize(
    ("labels", "message"),
    [(list("aaa"), "from 2"), (["a", None, "b"], "Row 1"), (list("ab"), "each of the 3 rows")],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        logrank_test(outcomes((0, 1), (1, 2), (2, INF)), labels)
