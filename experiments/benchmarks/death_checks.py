"""How near `check`'s measures of absolute risk come to those from the true onset times.

    python experiments/benchmarks/death_checks.py [REPLICATES] [ROWS]

Every cohort is synthetic, with delayed entry, and with onsets that no visit sees before a death.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import intervalbench as ib
from intervalbench.analysis.calibration import risk_groups
from intervalbench.analysis.risk_calibration import risk_calibration
from intervalbench.analysis.validation.performance import performance
from intervalbench.analysis.validation.reference import fit_reference
from intervalbench.data.outcomes import bracket, has_follow_up, without_death
from intervalbench.data.states import integration_grid, state_probabilities
from intervalbench.metrics.death_scores import held_out_risk
from intervalbench.models import IllnessDeath, WeibullAFT

TIMES = [80.0, 85.0, 90.0]


class Truth:
    """The true hazards, with the log of the onset hazard's effect multiplied by ``sharpness``."""

    def __init__(self, cohort: ib.Cohort, sharpness: float = 1.0) -> None:
        effects = cohort.truth.effects * np.array([sharpness, 1, 1])[:, None]
        self.hazards = type(cohort.truth)(effects).transition_hazards

    def predict_transition_hazards(self, X, times):
        return self.hazards(np.atleast_2d(times))

    def predict_risk(self, X, times, start):
        return state_probabilities(self.hazards, times, start, integration_grid(65, 105)).risk


def with_drop_out(cohort: ib.Cohort, rng: np.random.Generator) -> ib.Cohort:
    """The same people with visits four years apart, which those at high risk stop much sooner."""
    y = cohort.y
    visits = y["entry"][:, None] + rng.uniform(3, 5, (len(y), 7)).cumsum(axis=1)
    stay = rng.exponential(15 * np.exp(-0.8 * cohort.X["x1"].to_numpy()))
    attended = visits < np.minimum(y["end"], y["entry"] + stay)[:, None]
    ends = bracket(cohort.event_time, visits, attended)
    y = ib.intervals(*ends, y["entry"], y["end"], y["died"])
    return ib.Cohort(cohort.X, y, event_time=cohort.event_time, truth=cohort.truth)


def errors(scenario: str, n: int, seed: int) -> Iterator[dict]:
    name, _, harder = scenario.partition(", ")
    train, test = (
        ib.simulate(name, n=rows, p=8, seed=2 * seed + k) for k, rows in enumerate([1000, n])
    )
    test = with_drop_out(test, np.random.default_rng(seed)) if harder else test
    test = test.take(has_follow_up(test.y))
    X, y = test.X, test.y
    models = {
        "true": Truth(test),
        "too extreme": Truth(test, 2.0),
        "linear": IllnessDeath("weibull").fit(train.X, train.y),
        "ignores death": WeibullAFT().fit(train.X, without_death(train.y)),
        "noise only": IllnessDeath("weibull").fit(train.X[["x7", "x8"]], train.y),
    }
    reference = fit_reference(X, y)
    for label, model in models.items():
        table = performance(model, X, y, TIMES, reference=reference).set_index(["time", "measure"])
        groups = risk_calibration(model, X, y, TIMES, reference=reference).groupby("time")
        risks = held_out_risk(model, X, np.array(TIMES), y["entry"])
        for at, risk in zip(TIMES, risks.T, strict=True):
            risk, onset = risk[y["entry"] < at], (test.event_time <= at)[y["entry"] < at]
            rows = {k: table.loc[at, k].to_numpy(float) for k in ("brier", "auc")}
            rows["mean risk"] = table.loc[at, "observed_expected"].to_numpy(float) * risk.mean()
            truths = [np.mean((onset - risk) ** 2), roc_auc_score(onset, risk), onset.mean()]
            found = list(zip(rows, rows.values(), truths, strict=True))
            observed = groups.get_group(at)[["observed", "low", "high"]].to_numpy()
            for number, members in enumerate(risk_groups(-risk, 5)):
                found.append(("risk in a fifth", observed[number], onset[members].mean()))
            for place, (measure, (estimate, low, high), truth) in enumerate(found):
                yield {
                    **{"scenario": scenario, "model": label, "time": at, "measure": measure},
                    **{"place": place, "error": estimate - truth, "inside": low <= truth <= high},
                }


def main(replicates: int = 10, n: int = 4000) -> None:
    started = time.process_time()
    scenarios = ["death-linear", "death-nonlinear", "death-nonlinear, drop-out"]
    table = pd.DataFrame(
        row for name in scenarios for seed in range(replicates) for row in errors(name, n, seed)
    )
    keys = ["scenario", "measure"]
    bias = table.groupby([*keys, "model", "time", "place"])["error"].mean().abs()
    size = table.assign(error=table["error"].abs()).groupby(keys)
    summary = {
        "largest bias": bias.groupby(keys).max(),
        "for the model": bias.groupby(keys).idxmax().str[2],
        "mean |error|": size["error"].mean(),
        "largest |error|": size["error"].max(),
        "inside the limits": size["inside"].mean(),
    }
    print(pd.DataFrame(summary).round(4).to_string())
    print(f"{replicates} x {n:,} rows; {time.process_time() - started:.0f} CPU seconds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
