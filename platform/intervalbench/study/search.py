"""One job's search: which trial comes next, which to stop, and which won."""

from collections import deque
from collections.abc import Iterable
from dataclasses import asdict
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from intervalbench.study.entrants import Entrant, to_json
from intervalbench.study.trial import REDUCTION, TrialRecord, rungs


class Search:
    """Has an ASHA of its own, because losses on different rows can't be compared."""

    def __init__(self, entrant: Entrant, seed: int, stored: Iterable[TrialRecord] = ()) -> None:
        self.entrant = entrant
        self.candidates = entrant.candidates(seed)
        self.finished: dict[int, TrialRecord] = {}
        self._rungs = rungs(entrant)
        self._asha = self._rungs and ASHAScheduler(
            time_attr="step",
            metric="loss",
            mode="min",
            grace_period=self._rungs[0],
            max_t=self._rungs[-1] + 1,
            reduction_factor=REDUCTION,
            stop_last_trials=False,
        )
        # Replaying stored trials refills the rungs, so a resumed search decides as it would have.
        for record in sorted(stored, key=lambda record: record.trial):
            self.finish(record)
        self.waiting = deque(i for i in range(len(self.candidates)) if i not in self.finished)

    @property
    def is_over(self) -> bool:
        return len(self.finished) == len(self.candidates)

    def should_stop(self, record: TrialRecord, rung: int | None = None) -> bool:
        """ASHA's decision on a trial at a rung: by default, the one it has just reached."""
        rung = rung or len(record.curve)
        # ASHA needs only an id. Ours outlasts a retry or a resumed run, unlike Tune's.
        trial: Any = SimpleNamespace(trial_id=record.trial)
        controller: Any = None
        result = {"step": rung, "loss": record.loss(self.entrant, rung)}
        assert isinstance(self._asha, ASHAScheduler)
        self._asha.on_trial_add(controller, trial)
        return self._asha.on_trial_result(controller, trial, result) == TrialScheduler.STOP

    def finish(self, record: TrialRecord) -> None:
        self.finished[record.trial] = record
        for rung in self._rungs:
            # A trial that converged early still sets the bar at the rungs it had no need to reach.
            if rung <= len(record.curve) or record.status == "completed":
                self.should_stop(record, rung)

    def winner(self) -> TrialRecord | None:
        """The best trial that ran to its end or, failing that, the best that went furthest."""
        usable = [r for r in self.finished.values() if r.status in ("completed", "stopped")]
        return min(
            usable,
            key=lambda r: (
                0 if r.status == "completed" else 1 / len(r.curve),
                r.loss(self.entrant),
                r.trial,
            ),
            default=None,
        )

    def why_no_winner(self) -> dict[str, Any]:
        first = self.finished[0]
        prefix = "" if first.status == "skipped" else "No trial finished. The first: "
        return {"status": first.status, "message": f"{prefix}{first.message}"}

    def trial_columns(self, record: TrialRecord) -> dict[str, Any]:
        return asdict(record) | {
            "params": to_json(self.candidates[record.trial]),
            "loss": record.loss(self.entrant) if record.curve and not record.message else None,
            "step": "epoch" if self.entrant.trains_in_epochs else "fold",
            "steps": len(record.curve),
        }

    def score_columns(self, final_seconds: float) -> dict[str, Any]:
        seconds, winner = sum(record.seconds for record in self.finished.values()), self.winner()
        return {
            "seconds": seconds + final_seconds,
            "search_seconds": seconds,
            "trials": len(self.candidates),
            "chosen_trial": winner and winner.trial,
            "chosen": winner and to_json(self.candidates[winner.trial]),
        }
