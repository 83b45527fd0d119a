"""A study's search for one model on one cohort, in this process and one trial at a time."""

from collections.abc import Callable
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.fitting.configured import Entrant
from intervalbench.fitting.pack import Pack, Trial
from intervalbench.fitting.preparation import with_follow_up
from intervalbench.fitting.search import Search
from intervalbench.fitting.trial import TrialRecord


def run_search(
    entrant: Entrant, cohort: Cohort, seed: int, after_trial: Callable[[], object] = lambda: None
) -> Search:
    """Run the entrant's search to its end, and call ``after_trial`` as each trial ends."""
    search, train = Search(entrant, seed), with_follow_up(cohort)
    for number, candidate in enumerate(search.candidates):
        model = entrant.make(seed, "auto", candidate)
        trial = Trial(TrialRecord(number), entrant, model, train, seed)
        pack = Pack([trial])
        while search.is_due(number):
            pack.train({trial: search.goal(number)})
            search.report(trial.record)
        after_trial()
    return search


def tune(
    entrant: Entrant, cohort: Cohort, seed: int, after_trial: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """The parameters that the entrant's search chooses. With no search, there are none."""
    if not entrant.trials:
        return {}
    search = run_search(entrant, cohort, seed, after_trial)
    if search.winner is None:
        raise InputError(search.why_no_winner()["message"])
    return search.candidates[search.winner.trial]
