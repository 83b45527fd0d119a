"""One of a study's models, fitted in this process: its selection, its search, then the fit."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from intervalbench.analysis.cross_fitting import Progress, fitted_copy, silent
from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.data.encoding import Encoding, encode, encoded_names, learn_encoding
from intervalbench.errors import InputError
from intervalbench.study.entrants import Entrant, make_selector
from intervalbench.study.tuning import tune


@dataclass(frozen=True, eq=False)
class OnNumbers:
    """An outside model, behind the encoding that built-in models do for themselves."""

    model: Any
    encoding_: Encoding

    def numbers(self, X: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(encode(X, self.encoding_), columns=encoded_names(self.encoding_))

    def predict_survival(self, X: pd.DataFrame, times: ArrayLike) -> Floats:
        return self.model.predict_survival(self.numbers(X), times)


def refit(entrant: Entrant, train: Cohort, seed: int = 0, progress: Progress = silent) -> Any:
    """The fitted model. It finds its own predictors by name, so new rows need no selecting."""
    spec, trials_done = entrant.spec, count(1)
    if spec.select is not None:
        selector = make_selector(spec.select).fit(train.X, train.y, groups=train.groups)
        train = replace(train, X=selector.transform(train.X))
    wrapper = OnNumbers(None, learn_encoding(train.X)) if entrant.is_outside else None
    if wrapper:
        train = replace(train, X=wrapper.numbers(train.X))
    chosen = tune(entrant, train, seed, lambda: progress(next(trials_done), entrant.trials + 1))
    try:
        model = fitted_copy(entrant.make(seed, "auto", chosen), train)
    except FloatingPointError as error:
        raise InputError(f"Fitting {spec.name} failed: {error}") from None
    return replace(wrapper, model=model) if wrapper else model
