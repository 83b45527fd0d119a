"""What a study may use: how many workers, and what the cluster's cards are for."""

from dataclasses import dataclass

from intervalbench.errors import InputError
from intervalbench.fitting.configured import ConfiguredModel
from intervalbench.study.estimate import rough_seconds
from intervalbench.study.plan import Job, Plan

MOST_WORKERS = 4096
SHARE_FOR_A_NAMED_DEVICE = 0.25
"""The share of a GPU for fits whose own ``device`` asks for one, where the study gives no share."""
SECONDS_TO_START_A_CARD = 5
"""A study that the CPUs would finish in this time leaves the cards alone."""


@dataclass(frozen=True)
class Capacity:
    """The workers that a study may have.

    By default the cards are a help: each has one worker, on top of ``workers``, and the CPU
    workers can do anything that it does. Where ``cards_required``, neural fits run on cards only,
    and their workers count among ``workers``.
    """

    workers: int
    card_workers: int = 0
    gpus_each: float = 0.0
    cards_required: bool = False

    def suits_a_card(self, configured: ConfiguredModel) -> bool:
        """Whether this model's jobs are offered to the workers that have a card."""
        if not (self.card_workers and configured.uses_gpu):
            return False
        # One built-in network alone trains faster on a core, so only their searches gain.
        return self.cards_required or configured.trials > 0 or not configured.trains_in_packs


def plan_capacity(
    plan: Plan, jobs: list[Job], workers: int | None, cpus: float, gpus: float
) -> Capacity:
    """Decide how these jobs use a cluster that has, or can grow to, so many CPUs and GPUs."""
    usable, share = usable_workers(workers, cpus), plan.spec.resources.gpus_per_trial
    neural = [job for job in jobs if job.configured.uses_gpu]
    if share and neural and not gpus:
        raise InputError(
            f"Each trial asks for {share:g} of a GPU, but the cluster has none and can't "
            "add any. Use --gpus-per-trial 0."
        )
    if share == 0 or gpus < 1 or not neural:
        return Capacity(usable)
    if share or any("cuda" in str(job.configured.spec.params.get("device")) for job in neural):
        share = share or SHARE_FOR_A_NAMED_DEVICE
        # A share can't span two cards.
        return Capacity(usable, min(usable, int(gpus) * int(1 / share + 1e-9)), share, True)
    helped = Capacity(usable, min(usable, int(gpus)), 1.0)
    suited = [job for job in neural if helped.suits_a_card(job.configured)]
    # Nothing is known of an outside model's cost, and it may be one that needs a card badly.
    if any(job.configured.is_outside for job in suited):
        return helped
    seconds = sum(rough_seconds(job.configured, plan.datasets[job.dataset]) for job in suited)
    return helped if seconds > usable * SECONDS_TO_START_A_CARD else Capacity(usable)


def usable_workers(workers: int | None, cpus: float) -> int:
    """As many workers as were asked for, up to one for each CPU."""
    if cpus < 1:
        raise InputError("The cluster has no CPUs for workers, and no way to add any.")
    return int(min(workers or cpus, cpus, MOST_WORKERS))
