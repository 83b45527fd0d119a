import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalbench.data.encoding import (
    UNSEEN,
    encode,
    encoded_names,
    learn_encoding,
    unfilled_values,
)
from intervalbench.data.tables import Table
from intervalbench.data.tables.cells import Cells
from intervalbench.errors import InputError

TRAIN = pd.DataFrame({"age": [60, 70, 100, None], "smokes": ["no", "yes", "yes", None]})


def test_gaps_and_unseen_levels_are_filled_from_the_training_rows():
    encoding = learn_encoding(TRAIN)
    new = pd.DataFrame({"note": "x", "smokes": ["no", None, "pipe"], "age": [None, 1, 1]})
    assert encoded_names(encoding) == ["age", "smokes=yes"]
    assert encoding["imputed"] == {"age": 1, "smokes": 1}
    with pytest.warns(UserWarning, match="'smokes' has 'pipe'"):
        assert encode(new, encoding).tolist() == [[70, 0], [1, 1], [1, 1]]


@pytest.mark.filterwarnings("error")
def test_a_declared_level_that_one_fold_lacks_is_no_misspelling():
    X = pd.DataFrame({"site": pd.Categorical(list("abbc"))})
    assert encode(X, learn_encoding(X[:3])).ravel().tolist() == [0, 1, 1, 1]


SPELLINGS = ["severe", "Severe", " SEVERE ", "mild", "Mild.", "none", "N/A", "AA", "Aa", "aa", ""]


@pytest.mark.filterwarnings("ignore:Column")
@given(*[st.lists(st.sampled_from(SPELLINGS), min_size=1, max_size=8)] * 2)
def test_categories_are_matched_as_in_a_table(train, new):
    def labels(texts, known=()):
        table = Table(Cells.from_frame(pd.DataFrame({"x": texts})), "table")
        return table.labels("x", known=known)

    encoding = learn_encoding(pd.DataFrame({"x": train}))
    levels = encoding["levels"]["x"]
    assert len(levels) == len(labels(train).categories)
    for texts in (train, new):
        read = labels(texts, levels)
        expected = [
            np.nan if pd.isna(v) else levels.index(v) if v in levels else UNSEEN for v in read
        ]
        found = unfilled_values(pd.DataFrame({"x": texts}), encoding)
        np.testing.assert_array_equal(found.ravel(), expected)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize(
    ("train", "new", "expected"),
    [
        (["mild", "Mild ", "mild", "severe"], ["Severe", "MILD"], [1, 0]),
        (["AA", "Aa", "aa"], ["aa", "Aa ", "AA"], [2, 1, 0]),
        (["AA", "Aa"], ["aa"], [UNSEEN]),
    ],
)
def test_letter_case_counts_only_in_genotypes(train, new, expected):
    encoding = learn_encoding(pd.DataFrame({"x": train}))
    assert unfilled_values(pd.DataFrame({"x": new}), encoding).ravel().tolist() == expected


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5))
def test_the_range_holds_every_training_value_and_little_more(values):
    (low,), (high,) = learn_encoding(np.array(values)[:, None])["ranges"]
    assert low <= min(values) <= max(values) <= high
    assert high - low <= 1.2 * np.ptp(values) + 4 * np.spacing(np.abs(values).max())


def test_a_categorical_keeps_its_own_reference_level_and_codes_survive_becoming_floats():
    encoding = learn_encoding(pd.DataFrame({"stage": pd.Categorical([3, 1, 2], [3, 2, 1, 0])}))
    assert encoded_names(encoding) == ["stage=2", "stage=1"]
    assert encode(pd.DataFrame({"stage": [1.0, 3.0]}), encoding).tolist() == [[0, 1], [0, 0]]


def test_encoding_never_changes_or_shares_the_input():
    X = np.array([[1.0, np.nan], [3.0, np.nan]])
    encoded = encode(X, learn_encoding(X))
    assert encoded.tolist() == [[1, 0], [3, 0]]
    assert np.isnan(X[:, 1]).all()
    assert not np.shares_memory(encoded, X)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (TRAIN[["age"]], "smokes"),
        (TRAIN.assign(age="old"), "'age' must hold numbers"),
        (TRAIN.assign(age=np.inf), "'age' is infinite"),
        (np.zeros((2, 3)), "3 columns"),
        (np.zeros(2), "rows and columns"),
    ],
)
def test_unusable_predictors_are_named(new, message):
    with pytest.raises(InputError, match=message):
        encode(new, learn_encoding(TRAIN))
