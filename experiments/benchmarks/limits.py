"""How often the 95% limits of `predict` hold a new person's true survival, risk and median."""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapes
from generators import GENERATORS
from threadpoolctl import threadpool_limits
from timing import print_table, recorded

import intervalbench as ib
from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import has_event
from intervalbench.data.simulations import WeibullTruth
from intervalbench.data.weights import with_weights
from intervalbench.fitting.configured import configure
from intervalbench.fitting.procedure import fit_model
from intervalbench.fitting.spec import ModelSpec
from intervalbench.metrics.medians import unbounded_median
from intervalbench.models.limits.forecasts import forecast, forecast_limits, why_no_limits

NEW_PEOPLE = 40
Draw = Callable[[int, int], Cohort]


def shaped(name: str, n: int, seed: int) -> Cohort:
    cohort = shapes.draw(name, n, seed)
    truth = WeibullTruth(cohort.X.to_numpy() @ shapes.COEF, np.full(n, shapes.WEIBULL_SHAPE))
    return replace(cohort, truth=truth)


def simulated(name: str, p: int, n: int, seed: int) -> Cohort:
    return ib.simulate(name, n, p, seed)


def weighted(draw: Draw, n: int, seed: int) -> Cohort:
    """A sample that takes every person with an event, and a third of the others."""
    everyone = draw(4 * n, seed)
    chance = np.where(has_event(everyone.y), 1, 1 / 3)
    taken = np.flatnonzero(np.random.default_rng(seed + 1).random(4 * n) < chance)[:n]
    cohort = everyone.take(taken)
    return replace(cohort, y=with_weights(cohort.y, 1 / chance[taken], "sampling"))


def with_gaps(draw: Draw, n: int, seed: int) -> Cohort:
    """Two predictors are each missing in a fifth of the training rows."""
    cohort = draw(n, seed)
    gaps = np.random.default_rng(seed + 1).random(cohort.X.shape) < 0.2
    gaps[:, 2:] = False
    gaps[-NEW_PEOPLE:] = False
    return replace(cohort, X=cohort.X.mask(gaps))


def with_terms(n: int, seed: int) -> Cohort:
    """Two groups with different baselines, fitted as strata, and a spline that isn't needed."""
    return replace(GENERATORS["crossing baselines"].draw(n, seed), strata="x5", splines=("x1",))


def two_eyes_with_death(n: int, seed: int) -> Cohort:
    """Each person's two rows are the same, which is the most that they can be correlated."""
    people = np.arange(n) // 2
    return replace(simulated("death-linear", 6, n, seed).take(people), groups=people)


DESIGNS: dict[str, Draw] = {
    "S1, p = 20": partial(simulated, "s1", 20),
    "S2, p = 20": partial(simulated, "s2", 20),
    "S3, p = 20": partial(simulated, "s3", 20),
    "example": partial(simulated, "example", 20),
    **{name: partial(shaped, name) for name in shapes.SHAPES},
    **{name: generator.draw for name, generator in GENERATORS.items()},
    "sampling weights": partial(weighted, partial(shaped, "irregular visits")),
    "missing predictors": partial(with_gaps, partial(shaped, "irregular visits")),
    "strata and a spline": with_terms,
    "death, p = 6": partial(simulated, "death-linear", 6),
    "death, p = 20": partial(simulated, "death-linear", 20),
    "death, two alike rows": two_eyes_with_death,
    "death, sampling weights": partial(weighted, partial(simulated, "death-linear", 6)),
    "death, missing predictors": partial(with_gaps, partial(simulated, "death-linear", 6)),
}
WEIBULL = ["S1, p = 20", "irregular visits", "current status", "delayed entry"]
WEIBULL += ["two alike rows a person"]
COMPARED = [name for name in WEIBULL if name != "irregular visits"]
OTHER_BASELINES = ["bathtub, delayed entry", "two peaks", "cure, proportional"]
DEATH = [name for name in DESIGNS if name.startswith("death")]
MODELS = {
    "cox-i": [
        *WEIBULL,
        *OTHER_BASELINES,
        "heavy ties",
        "95% censored",
        "sampling weights",
        "missing predictors",
        "strata and a spline",
    ],
    "cox-i step": COMPARED,
    "weibull": [*COMPARED, "sampling weights", "missing predictors"],
    "illness-death": DEATH,
    "illness-death weibull": DEATH[:1],
    "icoden-plus": [
        *WEIBULL,
        *OTHER_BASELINES,
        "S2, p = 20",
        "S3, p = 20",
        "sparse, p = 100",
        "log-normal, accelerated",
        "thresholds",
        "smooth effects",
    ],
}


def replicate(model: str, design: str, n: int, seed: int, bootstrap: int) -> Floats | None:
    """The shares of new people whose truth is held: survival thrice, risk thrice, the median."""
    cohort = DESIGNS[design](n + NEW_PEOPLE, seed)
    train, new = cohort.take(np.arange(n)), cohort.take(np.arange(n, n + NEW_PEOPLE))
    name, _, baseline = model.partition(" ")
    spec = ModelSpec(model=name, params={"baseline": baseline} if baseline else {})
    fitted = fit_model(configure(spec, np.inf), train, seed, bootstrap=bootstrap)
    if why_no_limits(fitted):
        return None
    events = train.y[has_event(train.y)]
    start = np.full(NEW_PEOPLE, np.quantile(train.y["entry"], 0.25))
    times = np.quantile((events["left"] + events["right"]) / 2, [0.1, 0.5, 0.9])
    limits = forecast_limits(fitted, new.X, times, start, forecast(fitted, new.X, times, start))

    def survival(t: Floats) -> Floats:
        return new.true_survival(t) / new.true_survival(start[:, None])

    risk = new.true_risk(times, start) if fitted.allows_for_death_ else 1 - survival(times)
    truth = survival(times), risk, unbounded_median(survival, start, fitted.horizon_)[:, None]
    held = [
        (low <= t + 1e-12) & (t <= high + 1e-12)
        for (low, high), t in zip(limits, truth, strict=True)
    ]
    return np.append(np.hstack(held).mean(axis=0), np.diff(limits.survival, axis=0).mean())


def coverage(model: str, design: str, n: int, replicates: int, bootstrap: int) -> list[object]:
    # Designs that share a generator get their own seeds, so that their luck is independent.
    seeds = 100_000 * (1 + list(DESIGNS).index(design)) + np.arange(replicates)
    found = [replicate(model, design, n, int(seed), bootstrap) for seed in seeds]
    percent = 100 * np.array([each for each in found if each is not None])
    means, error = percent.mean(axis=0), percent[:, :3].mean(axis=1).std() / len(percent) ** 0.5
    shown = [*means[:3], means[3:6].mean(), means[6], error]
    return [
        f"{model}, bootstrap" if bootstrap else model,
        design,
        len(percent),
        *(f"{each:.1f}" for each in shown),
        f"{means[7] / 100:.2f}",
    ]


def cost(model: str) -> list[object]:
    """CPU seconds to predict at two times for 10,000 people, without the limits and with them."""
    cohort = DESIGNS[MODELS[model][0]](400, 0)
    fitted, rows = ib.fit(cohort, model, quiet=True), cohort.X.sample(10_000, replace=True)
    times, seconds = np.quantile(cohort.y["left"], [0.5, 0.9]), []
    for limits in (False, True):
        began = time.process_time()
        ib.predict(fitted, rows, times, cohort.y["entry"].min(), limits=limits, quiet=True)
        seconds.append(time.process_time() - began)
    return [model, *seconds]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, metavar="DESIGN")
    parser.add_argument("--n", type=int, default=400)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--bootstrap", type=int, default=0)
    parser.add_argument("--cost", action="store_true", help="Time the limits instead.")
    parser.add_argument("--out", type=Path, help="A CSV file of coverage; its other rows are kept.")
    options = vars(parser.parse_args())
    models, designs, out = (options.pop(name) for name in ("models", "designs", "out"))
    warnings.simplefilter("ignore")
    header = ["Model", "Design", "Fits", "Early", "Middle", "Late", "Risk", "Median", "SE", "Width"]
    with threadpool_limits(1):
        if options.pop("cost"):
            print_table(["Model", "Without", "With"], (cost(m) for m in models if " " not in m))
        else:
            pairs = [(model, design) for model in models for design in designs or MODELS[model]]
            found = (coverage(*pair, **options) for pair in pairs)
            print_table(header, recorded(out, header, found, keys=2))
