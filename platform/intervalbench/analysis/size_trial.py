"""One split's scores for each model and number of measures: the work that a process is sent."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from intervalbench.arrays import Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.splits import MonteCarlo
from intervalbench.errors import InputError, NotIdentifiedWarning
from intervalbench.metrics.evaluation import evaluate
from intervalbench.models.cox import IntervalCox
from intervalbench.models.npmle.growing import Measures
from intervalbench.models.smooth_baseline import is_smooth
from intervalbench.models.stepwise import Selection
from intervalbench.models.threads import threads_for
from intervalbench.models.training import fitted_copy


@dataclass(frozen=True, eq=False)
class SizeTrial:
    cohort: Cohort
    splitter: MonteCarlo
    selector: Callable[[Predictors, Outcomes], Selection] | None
    """None if the cohort's columns are already the selected ones, in order."""
    largest: int
    estimators: dict[str, Any]
    metrics: list[str]

    @threads_for()
    def run(self, split: int) -> tuple[list[str], list[dict[str, Any]]]:
        """The order of the measures in this split, and a row of scores for each model and k."""
        train, test = map(self.cohort.take, self.splitter.rows(self.cohort, split))
        try:
            with warnings.catch_warnings():
                # Thousands of fits would each repeat these.
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.simplefilter("ignore", NotIdentifiedWarning)
                order = self.selector(train.X, train.y).measures if self.selector else list(train.X)
                return order, [
                    {"model": label, "k": k, "split": split} | scores
                    for label, model in self.estimators.items()
                    for k, scores in enumerate(self._by_size(model, train, test, order), start=1)
                ]
        except InputError as error:
            raise InputError(f"In the training rows of split {split + 1}: {error}") from None

    def _by_size(
        self, model: Any, train: Cohort, test: Cohort, order: list[str]
    ) -> list[dict[str, Any]]:
        """Where selection ended early, the larger sizes score as its last."""
        scores = [
            evaluate(fitted, X, test.y, metrics=self.metrics)
            | {"converged": bool(getattr(fitted, "converged_", True))}
            for fitted, X in _fits(model, train, test, order[: self.largest])
        ]
        return scores + scores[-1:] * (self.largest - len(scores))


def _fits(
    model: Any, train: Cohort, test: Cohort, order: list[str]
) -> Iterator[tuple[Any, pd.DataFrame]]:
    """The model on the first measure, the first two and so on, each with its test predictors."""
    quick = []
    if type(model) is IntervalCox and model.l2 == 0:
        # The same fits, three times faster for sharing their encoding and warm starts.
        quick = Measures(train.X[order], train.y).predictions(test.X, is_smooth(model.baseline))
    yield from ((fitted, test.X) for fitted in quick)
    for k in range(len(quick) + 1, len(order) + 1):
        rows = Cohort(train.X[order[:k]], train.y, train.groups)
        yield fitted_copy(model, rows), test.X[order[:k]]
