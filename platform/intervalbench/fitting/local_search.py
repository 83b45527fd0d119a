"""A study's search for one model on one cohort, in this process and one trial at a time."""

from collections.abc import Callable
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel
from intervalbench.fitting.pack import Trial, TrialPack
from intervalbench.fitting.procedure import with_follow_up
from intervalbench.fitting.search import Search
from intervalbench.fitting.trial import TrialRecord


def run_search(
    configured: ConfiguredModel,
    cohort: Cohort,
    seed: int,
    after_trial: Callable[[], object] = lambda: None,
) -> Search:
    """Run the model's search to its end, and call ``after_trial`` as each trial ends."""
    search, train = Search(configured, seed), with_follow_up(cohort)
    for number, candidate in enumerate(search.candidates):
        model = configured.make(seed, "auto", candidate)
        trial = Trial(TrialRecord(number), configured, model, train, seed)
        pack = TrialPack([trial])
        while search.is_due(number):
            pack.train({trial: search.goal(number)})
            search.report(trial.record)
        after_trial()
    return search


def tune(
    configured: ConfiguredModel,
    cohort: Cohort,
    seed: int,
    after_trial: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """The parameters that the model's search chooses. With no search, there are none."""
    if not configured.trials:
        return {}
    search = run_search(configured, cohort, seed, after_trial)
    if search.winner is None:
        raise InputError(search.why_no_winner()["message"])
    return search.candidates[search.winner.trial]
