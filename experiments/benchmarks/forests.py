"""Both forests against their R peers: fit, then a curve for each of as many new rows.

Both sides give step curves, so that they do the same work.

The cohorts are synthetic. MSE is the distance to the true curves at nine times, so that a gain in
speed can be seen not to cost accuracy.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from r_peer import require_r, time_r
from sklearn.base import clone
from timing import cpu_seconds, print_table

from intervalbench import simulate
from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.models import IntervalForest, IntervalModel, RightCensoredForest

TIMES = np.linspace(0.5, 1.3, 9)
R_TIMES = f"c({', '.join(map(str, TIMES))})"

# Out-of-bag scoring is switched off, as we do none.
RFSRC = """
    event <- is.finite(train$right)
    rows <- cbind(time = ifelse(event, train$right, train$left), event = 1 * event, train[-(1:2)])
    forest <- rfsrc(Surv(time, event) ~ ., rows, ntree = 500, nodesize = 15, perf.type = "none")
    predict(forest, test[-(1:2)], perf.type = "none")
"""
RFSRC_CURVES = f"cbind(1, result$survival)[, 1 + findInterval({R_TIMES}, result$time.interest)]"
ICCFOREST = """
    train$right <- pmin(train$right, 9999999)
    forest <- ICcforest(Surv(left, right, type = "interval2") ~ ., train, trace = FALSE,
                        mtry = ceiling(sqrt(ncol(train) - 2)))
    predict(forest, newdata = test, type = "prob")
"""
ICCFOREST_CURVES = f"t(sapply(result, function(curve) 1 - getFitEsts(curve, q = {R_TIMES})))"

PEERS = {
    "RF-R": (RightCensoredForest(500, baseline="step"), ["randomForestSRC"], RFSRC, RFSRC_CURVES),
    "RF-I": (
        IntervalForest(baseline="step"),
        ["ICcforest", "survival", "icenReg"],
        ICCFOREST,
        ICCFOREST_CURVES,
    ),
}
SETTINGS = [("s1", 1000, 20), ("s4", 1000, 300), ("s2", 3000, 20)]


def curves(model: IntervalModel, train: Cohort, test: Cohort) -> Floats:
    return clone(model).fit(train.X, train.y).predict_survival(test.X, TIMES)


def rows() -> Iterator[list[object]]:
    for name, (model, packages, job, value) in PEERS.items():
        for scenario, n, p in SETTINGS:
            train, test = (simulate(scenario, n, p, seed, calibrated=True) for seed in (0, 1))
            truth = test.true_survival(TIMES)
            our_error = np.mean((curves(model, train, test) - truth) ** 2)
            ours = cpu_seconds(partial(curves, model, train, test), repeats=2)
            peer = time_r(packages, job, value, train=train, test=test)
            peer_error = np.mean((np.reshape(peer.values, truth.shape, order="F") - truth) ** 2)
            speed = [ours, peer.seconds, peer.seconds / ours]
            yield [name, packages[0], scenario, n, p, *speed, our_error, peer_error]


if __name__ == "__main__":
    require_r("randomForestSRC", "ICcforest")
    titles = ["Ours (s)", "Peer (s)", "Ratio", "Our MSE", "Peer's MSE"]
    print_table(["Model", "Peer", "Scenario", "n", "p", *titles], rows())
