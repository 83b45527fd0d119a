"""Cox-I, Turnbull and ALASSO against icenReg and ALassoSurvIC, on one thread each."""

import argparse
import statistics
import warnings
from collections.abc import Iterator
from functools import partial

from r_peer import require_r, time_r
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.models import AdaptiveLassoCox, IntervalCox, Turnbull

COX_SIZES = [(1000, 20), (1000, 50), (1000, 100), (3000, 50), (10_000, 20), (7803, 162)]
IC_SP = 'ic_sp(cbind(left, right) ~ ., data = d, model = "ph", B = c(0, 1))'
IC_NP = "ic_np(cbind(d$left, d$right), B = c(0, 1))"
ALACOX = "alacoxIC(d$left, d$right, as.matrix(d[-(1:2)]))"


def rows(alasso_limit: int) -> Iterator[list[object]]:
    ratios = []
    for n, p in COX_SIZES:
        cohort, model = ib.simulate("s1", n, p), IntervalCox()
        ours = cpu_seconds(partial(model.fit, cohort.X, cohort.y))
        peer = time_r(["icenReg"], IC_SP, "result$llk", 3 if n * p < 1e5 else 1, d=cohort)
        ratios.append(peer.seconds / ours)
        gain = f"{model.log_likelihood_ - peer.values[0]:+.0e}"
        yield ["Cox-I / ic_sp", n, p, ours, peer.seconds, ratios[-1], gain]
    yield ["Cox-I, geometric mean", "", "", "", "", statistics.geometric_mean(ratios), ""]

    cohort, curve = ib.simulate("s1", 100_000), Turnbull()
    ours = cpu_seconds(partial(curve.fit, None, cohort.y))
    peer = time_r(["icenReg"], IC_NP, "result$llk", 2, d=cohort)
    gain = f"{curve.log_likelihood_ - peer.values[0]:+.0e}"
    yield ["Turnbull / ic_np", 100_000, "", ours, peer.seconds, peer.seconds / ours, gain]

    cohort = ib.simulate("s1", 1000, 20)
    ours = cpu_seconds(partial(AdaptiveLassoCox().fit, cohort.X, cohort.y))
    peer = time_r(["ALassoSurvIC"], ALACOX, limit=alasso_limit, d=cohort)
    over = "" if peer.finished else "> "
    cells = [f"{over}{peer.seconds:.0f}", f"{over}{peer.seconds / ours:.0f}"]
    yield ["ALASSO / alacoxIC", 1000, 20, ours, *cells, ""]

    for name, alone, p, calibrated in [
        ("Cox-I, no maximum", IntervalCox(), 300, False),
        ("ALASSO", AdaptiveLassoCox(), 300, False),
        ("ALASSO, calibrated", AdaptiveLassoCox(), 1497, True),
        ("Ridge, tuned, calibrated", IntervalCox(l2="cv"), 1497, True),
    ]:
        cohort = ib.simulate("s1", 1000, p, calibrated=calibrated)
        yield [name, 1000, p, cpu_seconds(partial(alone.fit, cohort.X, cohort.y), 1), "", "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alasso-limit", type=int, default=40, help="CPU seconds for alacoxIC")
    limit = parser.parse_args().alasso_limit
    require_r("icenReg", "ALassoSurvIC")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        header = ["Job", "n", "p", "Ours (s)", "R (s)", "Ratio", "Log-likelihood, ours - R"]
        print_table(header, rows(limit))
