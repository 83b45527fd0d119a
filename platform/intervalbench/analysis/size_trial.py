"""One split's scores for each model and number of measures: the work that a process is sent."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from intervalbench.arrays import Outcomes, Predictors
from intervalbench.data.cohort import Cohort
from intervalbench.data.splits import MonteCarlo
from intervalbench.errors import InputError, NotIdentifiedWarning
from intervalbench.fitting.scoring import fit_and_score
from intervalbench.models.cox import IntervalCox
from intervalbench.models.npmle.growing import Measures
from intervalbench.models.smooth_baseline import is_smooth
from intervalbench.models.stepwise import Selection
from intervalbench.models.threads import threads_for


@dataclass(frozen=True, eq=False)
class SizeTrial:
    """All that a process needs to select measures and score models in any one split."""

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
        """The scores of the model on the first measure, the first two, and so on."""
        order, quick = order[: self.largest], []
        if type(model) is IntervalCox and model.l2 == 0:
            # These are the same fits, but three times faster, as each starts from the one before.
            quick = Measures(train.X[order], train.y).predictions(test.X, is_smooth(model.baseline))
        found = [fit_and_score(each, train, test, self.metrics, fit_seconds=0) for each in quick]
        for k in range(len(quick) + 1, len(order) + 1):
            rows = replace(train, X=train.X[order[:k]])
            found.append(fit_and_score(clone(model), rows, test, self.metrics))
        scores = [each.rows.scores | {"converged": each.converged} for each in found]
        # If selection ended early, the larger sizes get the scores of its last size.
        return scores + scores[-1:] * (self.largest - len(scores))
