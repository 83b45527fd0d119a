"""What is recorded of a search's trial, and the steps at which it may be stopped."""

from dataclasses import dataclass, field

from intervalbench.fitting.configured import ConfiguredModel

FIRST_CUT_EPOCH = 4
REDUCTION = 3
"""ASHA keeps one trial in this many at each rung, and rungs are this many times apart."""


def rungs(configured: ConfiguredModel) -> list[int]:
    """The steps after which ASHA may stop a trial."""
    if configured.spec.search and not configured.spec.search.asha:
        return []
    if not configured.trains_in_epochs:
        return [1]
    return [FIRST_CUT_EPOCH * REDUCTION**rung for rung in range(6)]


@dataclass
class TrialRecord:
    """A trial's own columns in the store."""

    trial: int
    status: str = "stopped"
    """What it would be if nothing more were run."""
    message: str | None = None
    curve: list[float] = field(default_factory=list)
    max_steps: int | None = None
    seconds: float = 0.0
    device: str | None = None
    gpus: float | None = None

    @property
    def can_go_on(self) -> bool:
        """Whether it has steps left, which it runs unless ASHA stops it."""
        return self.status == "stopped"

    def loss(self, configured: ConfiguredModel, steps: int | None = None) -> float:
        """After this many steps: the best epoch's loss, or the mean over folds."""
        curve = self.curve[:steps]
        return min(curve) if configured.trains_in_epochs else curve[-1]


def timed_out(configured: ConfiguredModel) -> dict[str, str]:
    """The status and message of a trial or fit that ran past its time limit."""
    return {
        "status": "timeout",
        "message": f"Stopped at the time limit of {configured.timeout:g} s.",
    }
