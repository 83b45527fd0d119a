"""Fit, tune and compare prediction models for interval-censored survival data."""

from typing import TYPE_CHECKING

from intervalbench.lazy import exports

if TYPE_CHECKING:
    from intervalbench.data.outcomes import intervals
    from intervalbench.data.simulations import simulate
    from intervalbench.metrics.evaluation import evaluate
    from intervalbench.store.results import load_results
    from intervalbench.study.run import run_study

__all__ = ["evaluate", "intervals", "load_results", "run_study", "simulate"]

__getattr__ = exports(
    __name__,
    intervals="data.outcomes",
    simulate="data.simulations",
    evaluate="metrics.evaluation",
    load_results="store.results",
    run_study="study.run",
)
