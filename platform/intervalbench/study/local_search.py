"""A study's search for one model on one cohort, in this process and with no cluster."""

from collections.abc import Callable
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.study.entrants import Entrant
from intervalbench.study.fitting import with_follow_up
from intervalbench.study.search import Search
from intervalbench.study.trial import Trial, TrialRecord


def tune(
    entrant: Entrant, cohort: Cohort, seed: int, after_trial: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """The parameters that the entrant's search chooses. With no search, there are none."""
    if not entrant.trials:
        return {}
    search, train = Search(entrant, seed), with_follow_up(cohort)
    for number, candidate in enumerate(search.candidates):
        record = TrialRecord(number)
        trial = Trial(record, entrant, entrant.make(seed, "auto", candidate), train, seed)
        trial.run_to_next_rung()
        while record.status == "stopped" and not search.should_stop(record):
            trial.run_to_next_rung()
        search.finish(record)
        after_trial()
    if (winner := search.winner()) is None:
        raise InputError(search.why_no_winner()["message"])
    return search.candidates[winner.trial]
