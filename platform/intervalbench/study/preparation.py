"""What happens to training rows before a study's model sees them."""

from dataclasses import replace

import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import Encoding, encode, encoded_names, learn_encoding
from intervalbench.study.entrants import Entrant, make_selector


def prepare(entrant: Entrant, train: Cohort) -> tuple[Cohort, Encoding | None]:
    """The rows after any selection, and for an outside model the encoding that made them numbers.

    Built-in models encode for themselves. Both they and the encoding find their columns by name,
    so new rows need no selecting.
    """
    if entrant.spec.select is not None:
        selector = make_selector(entrant.spec.select).fit(train.X, train.y, groups=train.groups)
        train = replace(train, X=selector.transform(train.X))
    if not entrant.is_outside:
        return train, None
    encoding = learn_encoding(train.X)
    return replace(train, X=as_numbers(train.X, encoding)), encoding


def as_numbers(X: pd.DataFrame, encoding: Encoding) -> pd.DataFrame:
    return pd.DataFrame(encode(X, encoding), columns=encoded_names(encoding))
