"""A study's search for one model on one cohort, in this process and with no cluster."""

from collections.abc import Callable
from typing import Any

from intervalbench.data.cohort import Cohort
from intervalbench.errors import InputError
from intervalbench.study.entrants import enter
from intervalbench.study.fitting import with_follow_up
from intervalbench.study.search import Search
from intervalbench.study.spec import ModelSpec
from intervalbench.study.trial import Trial, TrialRecord


def tune(
    model: str,
    cohort: Cohort,
    trials: int,
    seed: int = 0,
    params: dict[str, Any] | None = None,
    after_trial: Callable[[], object] = lambda: None,
) -> dict[str, Any]:
    """The best of this many settings from the model's space, beside the fixed ``params``."""
    entrant = enter(ModelSpec(model=model, params=params or {}), float("inf"), trials=trials)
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
