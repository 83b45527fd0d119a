"""The two papers' published results, and which of a store's results they may be set beside."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

ICODEN = "ICODEN: Ordinary Differential Equation Neural Networks for Interval-Censored Data"
CONVERSION = (
    "Predicting Conversion Time from Mild Cognitive Impairment to Dementia "
    "with Interval-Censored Models"
)
NOT_REPRODUCIBLE = (
    "The published values for S3 and S4 don't follow from the paper's printed formulas, which are "
    "what is simulated here."
)
WHICH_ROWS = "The paper doesn't say whether its d_out is our d_out, or our d_out (all)."

# Mean (SD) of the MSE for ICODEN, IcenReg and ALASSO. None: the method gave no estimate.
TABLE_1 = {
    ("s1", 20): ("0.018 (0.005)", "0.001 (0.0001)", "0.006 (0.001)"),
    ("s1", 50): ("0.048 (0.083)", "0.002 (0.0004)", "0.010 (0.001)"),
    ("s1", 300): ("0.115 (0.014)", "0.049 (0.003)", "0.074 (0.004)"),
    ("s2", 20): ("0.034 (0.009)", "0.020 (0.001)", "0.024 (0.002)"),
    ("s2", 50): ("0.034 (0.014)", "0.023 (0.001)", "0.026 (0.001)"),
    ("s2", 300): ("0.155 (0.010)", "0.234 (0.014)", "0.204 (0.011)"),
    ("s3", 20): ("0.015 (0.002)", "0.008 (0.001)", "0.021 (0.001)"),
    ("s3", 50): ("0.108 (0.006)", "0.144 (0.006)", "0.130 (0.005)"),
    ("s3", 300): ("0.216 (0.008)", "0.435 (0.012)", None),
    ("s4", 20): ("0.046 (0.003)", "0.064 (0.004)", "0.069 (0.004)"),
    ("s4", 50): ("0.187 (0.007)", "0.211 (0.007)", "0.193 (0.006)"),
    ("s4", 300): ("0.207 (0.007)", "0.358 (0.032)", None),
}
TABLE_1_SYNTHETIC = ("0.168 (0.006)", "0.349 (0.009)", "0.270 (0.007)")
# Mean (SD) of IBS, p_out and d_out, by GWAS threshold. None: every threshold.
TABLE_3 = {
    ("apoe", None): ("0.081 (0.00004)", "0.40 (0.002)", "3.79 (0.01)"),
    ("cox-i", 1e-5): ("0.054 (0.0005)", "0.34 (0.005)", "2.58 (0.03)"),
    ("cox-i", 1e-4): ("0.065 (0.002)", "0.34 (0.002)", "3.02 (0.11)"),
    ("icoden", 1e-5): ("0.061 (0.004)", "0.35 (0.003)", "2.80 (0.15)"),
    ("icoden", 1e-4): ("0.060 (0.002)", "0.32 (0.004)", "2.99 (0.08)"),
    ("icoden", 2e-4): ("0.068 (0.007)", "0.32 (0.017)", "3.53 (0.19)"),
}
TABLE_5 = {
    ("non-genetic", None): ("0.122 (0.004)", "0.284 (0.014)", "1.89 (0.12)"),
    ("grs", None): ("0.110 (0.006)", "0.301 (0.013)", "1.68 (0.12)"),
    ("cox-i", 1e-7): ("0.113 (0.004)", "0.296 (0.014)", "1.88 (0.09)"),
    ("cox-i", 1e-6): ("0.111 (0.005)", "0.305 (0.019)", "1.70 (0.12)"),
    ("icoden", 1e-7): ("0.107 (0.005)", "0.308 (0.018)", "1.69 (0.12)"),
    ("icoden", 1e-6): ("0.109 (0.005)", "0.303 (0.022)", "1.75 (0.14)"),
    ("icoden", 1e-5): ("0.103 (0.006)", "0.322 (0.016)", "1.56 (0.12)"),
    ("icoden", 1e-4): ("0.101 (0.008)", "0.317 (0.023)", "1.51 (0.14)"),
}
# IBS, by the size of the external cohort: NACC-v3, and ADNI.
EXTERNAL_IBS = {
    1199: {"cox-i": "0.118", "rf-i": "0.123", "rf-r": "0.124"},
    350: {"cox-i": "0.099", "rf-i": "0.113", "rf-r": "0.110"},
}

SIMULATED_ROWS, ADNI_ROWS, AREDS_ROWS, NACC_ROWS = 1000, 1740, 7803, 3529
_FACTS = [
    *("dataset", "model", "estimator", "params", "columns", "select"),
    *("scenario", "p", "threshold", "synthetic", "design", "n_train", "n_test"),
]
_MEAN_AND_SD = r"(?P<mean>[\d.]+)(?: \((?P<sd>[\d.]+)\))?"


class Published(NamedTuple):
    """One value from a paper, as it is printed there."""

    metric: str
    text: str
    source: str
    caveat: str = ""


def published_values(scores: pd.DataFrame) -> pd.DataFrame:
    """The papers' values, for each data set and model in ``scores`` whose design is theirs.

    A cohort is known by its size and its design. Synthetic stand-ins never match.
    """
    results = scores.dropna(subset=["n_train", "n_test"]).drop_duplicates(["dataset", "model"])
    rows = [
        (result["dataset"], result["model"], *value)
        for result in results[_FACTS].to_dict("records")
        for value in _matches(result)
    ]
    table = pd.DataFrame(rows, columns=["dataset", "model", *Published._fields])
    return table.join(table["text"].str.extract(_MEAN_AND_SD).astype(float))


def _matches(result: dict[str, Any]) -> Iterator[Published]:
    design, n_train, n_test = result["design"], result["n_train"], result["n_test"]
    real = result["synthetic"] is not True
    if design == "replicates" and n_train == SIMULATED_ROWS:
        yield from _simulation(result)
    elif real and design == "folds" and round(n_train / n_test) == 4:
        if n_train + n_test == ADNI_ROWS:
            yield from _cohort(result, TABLE_3, f"{ICODEN}, Table 3")
        if n_train + n_test == AREDS_ROWS:
            yield from _cohort(result, TABLE_5, f"{ICODEN}, Table 5")
    elif real and design == "external" and n_train == NACC_ROWS:
        ibs = EXTERNAL_IBS.get(n_test, {}).get(result["estimator"])
        if ibs:
            yield Published("ibs", ibs, f"{CONVERSION}, external validation")


def _simulation(result: dict[str, Any]) -> Iterator[Published]:
    values = TABLE_1.get((result["scenario"], result["p"]), ())
    caveat = NOT_REPRODUCIBLE if result["scenario"] in ("s3", "s4") else ""
    for method, value in zip(("icoden", "cox-i", "alasso"), values, strict=False):
        if value and _method(result) == method:
            yield Published("mse", value, f"{ICODEN}, Table 1", caveat)


def _cohort(
    result: dict[str, Any], table: Mapping[Any, tuple[str, ...]], source: str
) -> Iterator[Published]:
    values = table.get((result["model"].lower(), None)) or table.get(
        (_method(result), result["threshold"]), ()
    )
    for metric, value in zip(("ibs", "p_out", "d_out"), values, strict=False):
        yield Published(metric, value, source, WHICH_ROWS * (metric == "d_out"))
    if values:
        yield Published("d_out_all", values[-1], source, WHICH_ROWS)


def _method(result: dict[str, Any]) -> str | None:
    """The estimator, if it was used as in the paper: on every predictor, and Cox-I unpenalised."""

    def given(setting: str) -> bool:
        return isinstance(result[setting], str) and result[setting] not in ("null", "{}")

    penalised = result["estimator"] == "cox-i" and given("params") and '"l2"' in result["params"]
    return None if given("columns") or given("select") or penalised else result["estimator"]
