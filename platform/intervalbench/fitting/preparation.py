"""What happens to training rows before a study's model sees them."""

from dataclasses import replace
from typing import Any

import pandas as pd

from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import Encoding, encode, encoded_names, learn_encoding
from intervalbench.data.outcomes import has_follow_up
from intervalbench.fitting.configured import ConfiguredModel, selection_settings, to_json


def prepare(
    configured: ConfiguredModel, train: Cohort, selections: dict[str, Any]
) -> tuple[Cohort, Encoding | None]:
    """The rows after any selection, and for an outside model the encoding that made them numbers.

    Built-in models encode for themselves. Both they and the encoding find their columns by name,
    so new rows need no selecting. ``selections`` lets models with these same rows share that work.
    """
    if configured.spec.select is not None:
        from intervalbench.models.stepwise import ForwardPath

        rules = selection_settings(configured.spec.select)
        k, key = rules.pop("k"), to_json(rules)
        if key not in selections:
            selections[key] = ForwardPath(train.X, train.y, **rules)
        train = replace(train, X=train.X[selections[key].first(k).measures])
    if not configured.is_outside:
        return train, None
    encoding = learn_encoding(train.X)
    return replace(train, X=as_numbers(train.X, encoding)), encoding


def as_numbers(X: pd.DataFrame, encoding: Encoding) -> pd.DataFrame:
    return pd.DataFrame(encode(X, encoding), columns=encoded_names(encoding))


def with_follow_up(cohort: Cohort) -> Cohort:
    """A copy, so that a model which writes to its input can't spoil the next one's."""
    return cohort.take(has_follow_up(cohort.y))
