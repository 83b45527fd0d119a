"""How often `subgroups` finds groups in synthetic scores that have one peak, and that have more."""

import numpy as np
from timing import print_table

from intervalbench.analysis.subgroups.mixtures import MOST_PEAKS, smallest_peak
from intervalbench.analysis.subgroups.peaks import find_valleys

SAMPLES, SIZES = 400, (100, 400, 2000)


def apart(shares, gap, draw=np.random.Generator.standard_normal):
    return lambda rng, n: gap * rng.choice(len(shares), n, p=shares) + draw(rng, n)


def skewed(rng, n):
    return rng.gamma(4, 0.5, n)


SCORES = {
    "Normal": (1, lambda rng, n: rng.normal(size=n)),
    "Skewed (gamma, shape 4)": (1, skewed),
    "Exponential": (1, lambda rng, n: rng.exponential(size=n)),
    "Log-normal": (1, lambda rng, n: rng.lognormal(size=n)),
    "Heavy tails (t, 3 df)": (1, lambda rng, n: rng.standard_t(3, n)),
    "Flat": (1, lambda rng, n: rng.random(n)),
    "Whole numbers, skewed": (1, lambda rng, n: 1.0 * rng.poisson(3, n)),
    "Halves, 2 SD apart": (1, apart([0.5, 0.5], 2)),
    "Halves, 3 SD apart": (2, apart([0.5, 0.5], 3)),
    "Halves, 4 SD apart": (2, apart([0.5, 0.5], 4)),
    "Halves, 5 SD apart": (2, apart([0.5, 0.5], 5)),
    "80% and 20%, 5 SD apart": (2, apart([0.8, 0.2], 5)),
    "Skewed halves, 4 SD apart": (2, apart([0.5, 0.5], 4, skewed)),
    "Thirds, 5 SD apart": (3, apart([1 / 3] * 3, 5)),
}


def main():
    rng, rows = np.random.default_rng(0), []
    for name, (peaks, draw) in SCORES.items():
        cells = []
        for n in SIZES:
            how = np.arange(n), smallest_peak(n), MOST_PEAKS
            found = np.array([1 + len(find_valleys(draw(rng, n), *how)) for _ in range(SAMPLES)])
            cells.append(f"{np.mean(found > peaks):.1%} / {np.mean(found < peaks):.1%}")
        rows.append([name, peaks, *cells])
    print_table(["Score: too many / too few", "Peaks", *(f"n = {n:,}" for n in SIZES)], rows)


if __name__ == "__main__":
    main()
