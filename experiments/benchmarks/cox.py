"""Cox-I, Turnbull and ALASSO against icenReg and ALassoSurvIC, on one thread each."""

import argparse
import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

from r_peer import require_r, time_r
from shapes import draw
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, print_table

import intervalbench as ib
from intervalbench.data.cohort import Cohort
from intervalbench.models import AdaptiveLassoCox, IntervalCox, Turnbull

COX_SIZES = [(1000, 20), (1000, 50), (1000, 100), (3000, 50), (10_000, 20), (7803, 162)]
HARD_SHAPES = ["heavy ties", "current status", "narrow intervals", "80% exact", "95% censored"]
IC_SP = 'ic_sp(cbind(left, right) ~ ., data = d, model = "ph", B = c(0, 1))'
IC_NP = "ic_np(cbind(d$left, d$right), B = c(0, 1))"
ALACOX = "alacoxIC(d$left, d$right, as.matrix(d[-(1:2)]))"


def side_by_side(name: str, model: Any, job: str, cohort: Cohort) -> list[Any]:
    ours = cpu_seconds(partial(model.fit, cohort.X, cohort.y))
    peer = time_r(["icenReg"], job, "result$llk", 3 if ours < 0.03 else 1, d=cohort)
    gain = f"{model.log_likelihood_ - peer.values[0]:+.0e}"
    p = "" if job == IC_NP else cohort.X.shape[1]
    return [name, len(cohort), p, ours, peer.seconds, peer.seconds / ours, gain]


def rows(alasso_limit: int) -> Iterator[list[object]]:
    cox = [
        side_by_side("Cox-I / ic_sp, S1", IntervalCox(), IC_SP, ib.simulate("s1", n, p))
        for n, p in COX_SIZES
    ]
    yield from cox
    yield ["Geometric mean", "", "", "", "", statistics.geometric_mean(row[5] for row in cox), ""]
    for shape in HARD_SHAPES:
        yield side_by_side(f"Cox-I / ic_sp, {shape}", IntervalCox(), IC_SP, draw(shape, 3000))
    yield side_by_side("Turnbull / ic_np, S1", Turnbull(), IC_NP, ib.simulate("s1", 100_000))
    for shape in HARD_SHAPES:
        yield side_by_side(f"Turnbull / ic_np, {shape}", Turnbull(), IC_NP, draw(shape, 100_000))

    cohort = ib.simulate("s1", 1000, 20)
    ours = cpu_seconds(partial(AdaptiveLassoCox().fit, cohort.X, cohort.y))
    peer = time_r(["ALassoSurvIC"], ALACOX, limit=alasso_limit, d=cohort)
    over = "" if peer.finished else "> "
    cells = [f"{over}{peer.seconds:.0f}", f"{over}{peer.seconds / ours:.0f}"]
    yield ["ALASSO / alacoxIC, S1", 1000, 20, ours, *cells, ""]

    for name, alone, p, calibrated in [
        ("Cox-I, S1, no maximum", IntervalCox(), 300, False),
        ("ALASSO, S1", AdaptiveLassoCox(), 300, False),
        ("ALASSO, S1 calibrated", AdaptiveLassoCox(), 1497, True),
        ("Ridge, tuned, S1 calibrated", IntervalCox(l2="cv"), 1497, True),
    ]:
        cohort = ib.simulate("s1", 1000, p, calibrated=calibrated)
        yield [name, 1000, p, cpu_seconds(partial(alone.fit, cohort.X, cohort.y), 1), "", "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alasso-limit", type=int, default=30, help="CPU seconds for alacoxIC")
    limit = parser.parse_args().alasso_limit
    require_r("icenReg", "ALassoSurvIC")
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        header = ["Job", "n", "p", "Ours (s)", "R (s)", "Ratio", "Log-likelihood, ours - R"]
        print_table(header, rows(limit))
