import numpy as np
import pandas as pd
import pytest

from intervalbench.data.encoding import encode, encoded_names, learn_encoding
from intervalbench.errors import InputError

TRAIN = pd.DataFrame({"age": [60, 70, 100, None], "smokes": ["no", "yes", "yes", None]})


def test_gaps_and_unseen_levels_are_filled_from_the_training_rows():
    encoding = learn_encoding(TRAIN)
    new = pd.DataFrame({"note": "x", "smokes": ["no", None, "pipe"], "age": [None, 1, 1]})
    assert encoded_names(encoding) == ["age", "smokes=yes"]
    assert encode(new, encoding).tolist() == [[70, 0], [1, 1], [1, 1]]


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
