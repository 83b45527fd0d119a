"""Fit, tune and compare prediction models for interval-censored survival data."""

from typing import TYPE_CHECKING

from intervalbench.lazy import exports

if TYPE_CHECKING:
    from intervalbench.analysis.leaderboard.model_comparison import compare_models
    from intervalbench.data.outcomes import intervals
    from intervalbench.data.simulations import simulate
    from intervalbench.metrics.evaluation import evaluate
    from intervalbench.store.results import load_results
    from intervalbench.store.saved_model import load_model, save_model
    from intervalbench.study.run import run_study

__all__ = [
    "compare_models",
    "evaluate",
    "intervals",
    "load_model",
    "load_results",
    "run_study",
    "save_model",
    "simulate",
]

__getattr__ = exports(
    __name__,
    intervals="data.outcomes",
    simulate="data.simulations",
    evaluate="metrics.evaluation",
    compare_models="analysis.leaderboard.model_comparison",
    load_results="store.results",
    load_model="store.saved_model",
    save_model="store.saved_model",
    run_study="study.run",
)
