"""One job's search: which trials go on, which are stopped, and which won."""

import math
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from intervalbench.fitting.configured import ConfiguredModel, to_json
from intervalbench.fitting.trial import REDUCTION, TrialRecord, rungs


class Search:
    """A search whose trials may report in any order, and are judged as if they ran one by one.

    ASHA compares a trial at a rung with those that got there before it. Here a trial waits at a
    rung until every trial with a lower number has been judged there or has ended, so the decisions
    don't depend on which worker was quickest. Each search has an ASHA of its own, because losses
    on different rows can't be compared.

    Parameters
    ----------
    configured, seed
        The model and the job's seed, which together give the candidates.
    stored
        Trials that an earlier run finished. They refill the rungs, so that a resumed search
        decides as it would have.
    """

    def __init__(
        self, configured: ConfiguredModel, seed: int, stored: Iterable[TrialRecord] = ()
    ) -> None:
        self.configured = configured
        self.candidates = configured.candidates(seed)
        self.records: dict[int, TrialRecord] = {}
        """The latest report of each trial."""
        self.finished: set[int] = set()
        self.winner: TrialRecord | None = None
        """The best trial that ran to its end or, failing that, the best that went furthest."""
        self._rungs = rungs(configured)
        self._passed: dict[int, int] = {}
        self._next_to_judge = dict.fromkeys(self._rungs, 0)
        self._next_to_enter = dict.fromkeys(self._rungs, 0)
        self._asha = self._rungs and ASHAScheduler(
            time_attr="step",
            metric="loss",
            mode="min",
            grace_period=self._rungs[0],
            max_t=self._rungs[-1] + 1,
            reduction_factor=REDUCTION,
            stop_last_trials=False,
        )
        for record in stored:
            self._finish(record)

    @property
    def is_over(self) -> bool:
        return len(self.finished) == len(self.candidates)

    def goal(self, trial: int) -> float:
        """The number of steps that a trial may run before ASHA must judge it."""
        passed = self._passed.get(trial, 0)
        return next((rung for rung in self._rungs if rung > passed), math.inf)

    def is_due(self, trial: int) -> bool:
        """Whether a trial needs training, which it doesn't while it waits at a rung."""
        steps = len(self.records[trial].curve) if trial in self.records else 0
        return trial not in self.finished and steps < self.goal(trial)

    def report(self, record: TrialRecord) -> list[int]:
        """Take a trial that has reached its goal or ended, and judge all that can be judged.

        Returns
        -------
        The trials that this has finished or made due.
        """
        self.records[record.trial] = record
        changed = []
        if not record.can_go_on:
            self._finish(record)
            changed.append(record.trial)
        for rung in self._rungs:
            changed += self._judge(rung)
        return changed

    def why_no_winner(self) -> dict[str, Any]:
        first = self.records[0]
        prefix = "" if first.status == "skipped" else "No trial finished. The first: "
        return {"status": first.status, "message": f"{prefix}{first.message}"}

    def trial_columns(self, record: TrialRecord) -> dict[str, Any]:
        return vars(record) | {
            "params": to_json(self.candidates[record.trial]),
            "loss": record.loss(self.configured) if record.curve and not record.message else None,
            "step": "epoch" if self.configured.trains_in_epochs else "fold",
            "steps": len(record.curve),
        }

    def score_columns(self, final_seconds: float) -> dict[str, Any]:
        seconds = sum(record.seconds for record in self.records.values())
        return {
            "seconds": seconds + final_seconds,
            "search_seconds": seconds,
            "trials": len(self.candidates),
            "chosen_trial": self.winner and self.winner.trial,
            "chosen": self.winner and to_json(self.candidates[self.winner.trial]),
        }

    def _judge(self, rung: int) -> list[int]:
        """Judge the trials that wait at this rung, up to the first that may yet get there."""
        judged = []
        while (trial := self._next_to_judge[rung]) < len(self.candidates):
            if trial not in self.finished:
                if self.is_due(trial) or self.goal(trial) != rung:
                    break
                if self._asha_stops(trial, rung):
                    self._finish(self.records[trial])
                else:
                    self._passed[trial] = rung
                judged.append(trial)
            self._next_to_judge[rung] += 1
        return judged

    def _asha_stops(self, trial: int, rung: int) -> bool:
        # Trials that needed no decision here still set the bar, even those that converged before
        # this rung. They are entered only now, because most searches never use the high rungs.
        for earlier in map(self.records.__getitem__, range(self._next_to_enter[rung], trial)):
            if rung <= len(earlier.curve) or earlier.status == "completed":
                self._enter(earlier, rung)
        self._next_to_enter[rung] = trial + 1
        return self._enter(self.records[trial], rung) == TrialScheduler.STOP

    def _enter(self, record: TrialRecord, rung: int) -> str:
        # ASHA needs nothing of a trial but an id, and nothing of Tune's controller.
        trial: Any = SimpleNamespace(trial_id=record.trial)
        controller: Any = None
        result = {"step": rung, "loss": record.loss(self.configured, rung)}
        assert isinstance(self._asha, ASHAScheduler)
        self._asha.on_trial_add(controller, trial)
        return self._asha.on_trial_result(controller, trial, result)

    def _finish(self, record: TrialRecord) -> None:
        self.records[record.trial] = record
        self.finished.add(record.trial)
        if record.status in ("completed", "stopped"):
            self.winner = min(record, self.winner or record, key=self._rank)

    def _rank(self, record: TrialRecord) -> tuple[float, float, int]:
        shortfall = 0 if record.status == "completed" else 1 / len(record.curve)
        return shortfall, record.loss(self.configured), record.trial
