"""Every metric: what it means, and which way is better.

To add a metric, add a row to `METRICS`, and a function of the same name to per_row.py. The store,
the leaderboard, the exports and the dashboard follow from this table.
"""

from typing import NamedTuple


class Metric(NamedTuple):
    """What reports need to know about a metric."""

    title: str
    higher_is_better: bool
    meaning: str
    is_likelihood: bool = False
    """Whether it is a held-out likelihood. Only such a metric can show that predictors help."""
    needs_truth: bool = False
    """Whether it needs the true curves, which only a simulation has."""
    with_death: bool = False
    """Whether it scores outcomes that record death. No metric scores both kinds of outcome."""


METRICS = {
    "nll": Metric(
        "nll",
        False,
        "Negative log-likelihood: minus the mean log probability given to the observed intervals.",
        is_likelihood=True,
    ),
    "mse": Metric(
        "MSE",
        False,
        "Mean squared error: the distance to the true curve, where that is known.",
        needs_truth=True,
    ),
    "ibs": Metric(
        "IBS",
        False,
        "Integrated Brier score: the squared distance to the status, which the model fills in "
        "where unseen.",
    ),
    "p_out": Metric("p_out", False, "Share of predicted medians outside the observed interval."),
    "d_out": Metric("d_out", False, "Mean distance to the interval, for medians outside it."),
    "d_out_all": Metric("d_out (all)", False, "As d_out, counting 0 for medians inside."),
    "p_within": Metric("P_within", True, "Share of predicted medians inside the interval."),
    "p_within_event": Metric("P_within (event)", True, "P_within among rows with an event."),
    "p_within_censored": Metric("P_within (censored)", True, "P_within among right-censored rows."),
    "p_before": Metric("P_before", True, "Share of events whose median precedes their interval."),
    "concordance": Metric(
        "Concordance", True, "Share of pairs, at risk together, whose order is predicted rightly."
    ),
    "death_nll": Metric(
        "nll (with death)",
        False,
        "Mean negative log-likelihood of each row's visits and death, in the illness-death model.",
        is_likelihood=True,
        with_death=True,
    ),
    "risk_mse": Metric(
        "MSE of risk",
        False,
        "Mean squared distance to the true absolute risk, where that is known.",
        needs_truth=True,
        with_death=True,
    ),
}
LIKELIHOODS = [name for name, metric in METRICS.items() if metric.is_likelihood]
