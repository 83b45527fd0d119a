"""Every metric: what it means, and which way is better."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    higher_is_better: bool
    meaning: str


METRICS = {
    "nll": Metric("nll", False, "Mean negative log probability given to each observed interval."),
    "mse": Metric("MSE", False, "Mean squared distance to the true curve, where that is known."),
    "ibs": Metric(
        "IBS", False, "Mean squared distance to the status, which the model fills in where unseen."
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
}
