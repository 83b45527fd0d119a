"""Twenty synthetic cohorts, written after the models were frozen and without sight of them.

Tune nothing on these: they measure accuracy on data that shaped no model. A seed draws the
coefficients as well as the rows, so split one draw into training and test rows. Every true curve
depends only on the recorded predictors, with any frailty or hidden class integrated out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from generators import Generator, Law
from scipy.special import expit, gammaincc, ndtr, ndtri

from intervalbench.arrays import Floats
from intervalbench.data.cohort import Cohort
from intervalbench.data.outcomes import intervals

Rng = np.random.Generator
Predictors = Callable[[int, int, Rng], Floats]
Effect = Callable[[Floats, Rng], Floats]
Draw = Callable[[int, int], Cohort]

AGE, EXPOSED = 0, 1
"""Every cohort begins with these two columns: a standardised age and a yes-or-no exposure."""


def standard(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def sizes(k: int, rng: Rng) -> Floats:
    """Coefficients that are clear of zero, half of them of each sign."""
    return rng.permutation(np.resize(rng.permutation([-1, 1]), k)) * rng.uniform(0.5, 1.5, k)


def pick(X: Floats, k: int, rng: Rng) -> Floats:
    return standard(X[:, rng.choice(X.shape[1], k, replace=False)])


def panel(n: int, p: int, rng: Rng) -> Floats:
    """Markers that reflect four latent factors."""
    shared = rng.standard_normal((n, 4)) @ rng.normal(0, 0.5, (4, p))
    return standard(shared + rng.standard_normal((n, p)))


def clinic(n: int, p: int, rng: Rng) -> Floats:
    """Correlated measurements, skewed labs, ordinal scores and rare indicators, in turn."""
    X = panel(n, p, rng)
    X[:, 1::4] = np.exp(0.6 * X[:, 1::4])
    X[:, 2::4] = np.digitize(X[:, 2::4], [-0.5, 0.3, 0.9, 1.5])
    X[:, 3::4] = ndtr(X[:, 3::4]) < rng.uniform(0.04, 0.15, p)[3::4]
    return X


def snps(n: int, p: int, rng: Rng) -> Floats:
    """Allele counts from two haplotypes, in linkage blocks of about eight SNPs."""
    block = np.cumsum(rng.random(p) < 1 / 8)
    linkage = rng.uniform(0.5, 0.95, p + 1)[block]
    frequency = rng.uniform(0.07, 0.42, p + 1)[block] * rng.uniform(0.8, 1.2, p)
    shared = np.sqrt(linkage) * rng.standard_normal((2, n, p + 1))[..., block]
    haplotypes = shared + np.sqrt(1 - linkage) * rng.standard_normal((2, n, p))
    return (haplotypes < ndtri(frequency)).sum(axis=0).astype(float)


def clinic_and_snps(n: int, p: int, rng: Rng) -> Floats:
    return np.hstack([clinic(n, 8, rng), snps(n, p - 8, rng)])


def clusters(n: int, p: int, rng: Rng) -> Floats:
    """Markers from three overlapping subtypes of unequal size."""
    subtype = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return rng.normal(0, 0.8, (3, p))[subtype] + rng.standard_normal((n, p))


def linear(k: int) -> Effect:
    return lambda X, rng: pick(X, k, rng) @ sizes(k, rng)


def polygenic(X: Floats, rng: Rng) -> Floats:
    """Age, and an effect of every other column: mostly small, but with heavy tails."""
    return 0.6 * X[:, AGE] + standard(standard(X[:, 1:]) @ rng.laplace(size=X.shape[1] - 1))


def log_doses(X: Floats, rng: Rng) -> Floats:
    """Each doubling of a lab counts the same, while the other columns act linearly."""
    logged = np.where(X.min(axis=0) > 0, np.log(np.maximum(X, 1e-9)), X)
    return standard(logged) @ sizes(X.shape[1], rng)


def cut_offs(X: Floats, rng: Rng) -> Floats:
    """A points score of six cut-offs, with more for two pairs that are passed together."""
    passed = pick(X, 6, rng) > rng.uniform(-0.2, 0.8, 6)
    return np.hstack([passed, passed[:, :2] & passed[:, 2:4]]) @ sizes(8, rng)


def u_shapes(X: Floats, rng: Rng) -> Floats:
    """Risk rises on both sides of a healthy age and measurement, beside four linear effects."""
    distance = np.hypot(1, standard(X[:, [AGE, 2]]) - rng.uniform(-0.6, 0.6, 2))
    return standard(distance @ rng.uniform(0.5, 1.5, 2)) + 0.8 * standard(linear(4)(X, rng))


def plateaus(X: Floats, rng: Rng) -> Floats:
    """Three effects that level off, and three that begin at a knot."""
    Z = pick(X, 6, rng) - rng.uniform(-0.7, 0.7, 6)
    return standard(np.hstack([np.tanh(1.5 * Z[:, :3]), Z[:, 3:].clip(0, 3)])) @ sizes(6, rng)


def gene_by_environment(X: Floats, rng: Rng) -> Floats:
    """Three SNPs act only in the exposed, and two act more strongly with age."""
    genes = pick(X[:, 10:], 5, rng)
    joint = [2 * genes[:, :3] * X[:, [EXPOSED]], genes[:, 3:] * (1 + 0.7 * X[:, [AGE]])]
    return np.hstack([standard(X[:, :3]), *joint]) @ sizes(8, rng)


def epistasis(X: Floats, rng: Rng) -> Floats:
    """Six dominant SNPs, whose carriers of both in a pair gain or lose more, and a clinic score."""
    carries = pick(X[:, 10:], 6, rng) > 0
    genetic = np.hstack([carries, 2 * (carries[:, :3] & carries[:, 3:])]) @ sizes(9, rng)
    return standard(genetic) + 0.5 * standard(linear(3)(X[:, :10], rng))


def pathways(X: Floats, rng: Rng) -> Floats:
    """Three scores of five columns: one saturates, one has a threshold, and one modifies."""
    a, b, c = (standard(linear(5)(X, rng)) for _ in range(3))
    return 1.3 * np.tanh(1.5 * a) - 1.3 * np.maximum(b, 0) + 0.6 * c * (1 + np.tanh(a))


def network(X: Floats, rng: Rng) -> Floats:
    """A random network with eight inputs and six hidden units."""
    hidden = pick(X, 8, rng) @ rng.normal(0, 0.5, (8, 6)) + rng.normal(0, 0.8, 6)
    return np.logaddexp(0, 2 * hidden) @ sizes(6, rng)


def subtypes(X: Floats, rng: Rng) -> Floats:
    """The nearest of three profiles sets a person's level of risk and which markers matter."""
    profiles = X[rng.choice(len(X), 3), 2:]
    subtype = ((X[:, None, 2:] - profiles) ** 2).sum(axis=2).argmin(axis=1)
    scores = np.column_stack([standard(linear(3)(X, rng)) for _ in range(3)]) + sizes(3, rng)
    return scores[np.arange(len(X)), subtype]


def weibull(t: Floats, effect: Floats, X: Floats) -> Floats:
    return np.exp(-((t / 1.9) ** 1.8) * np.exp(effect))


def gompertz(t: Floats, effect: Floats, X: Floats) -> Floats:
    return np.exp(-0.2 * np.expm1(0.9 * t) * np.exp(effect))


def stepped(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Proportional hazards, with a rate that is high, then low, then high again."""
    baseline = 0.5 * t - 0.3 * np.maximum(t - 0.5, 0) + 0.5 * np.maximum(t - 1.5, 0)
    return np.exp(-baseline * np.exp(effect))


def gamma_times(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Onset follows three hits, whose pace the effect accelerates."""
    return gammaincc(3, 2 * t * np.exp(0.55 * effect))


def proportional_odds(t: Floats, effect: Floats, X: Floats) -> Floats:
    return 1 / (1 + (t / 1.4) ** 2.5 * np.exp(1.5 * effect))


def uneven_spread(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Log-normal times, which vary less among older people."""
    return ndtr(-(np.log(t / 1.2) + 0.55 * effect) / (0.35 + 0.6 * expit(-1.5 * X[:, [AGE]])))


def frailty(t: Floats, effect: Floats, X: Floats) -> Floats:
    """Weibull hazards times an unrecorded inverse Gaussian frailty of variance 1.5."""
    return np.exp((1 - np.sqrt(1 + 3 * (t / 1.3) ** 2 * np.exp(1.3 * effect))) / 1.5)


def cure(t: Floats, effect: Floats, X: Floats) -> Floats:
    """The effect decides who is susceptible, and age and exposure how soon they fall ill."""
    pace = np.exp(0.3 * X[:, [AGE]] - 0.4 * X[:, [EXPOSED]])
    return 1 - expit(0.6 + 1.6 * effect) * (1 - gammaincc(2, 2.5 * t * pace))


def fading(t: Floats, effect: Floats, X: Floats) -> Floats:
    """The effect fades over three periods, while exposure turns from harm to protection."""
    spent = np.minimum(t, 0.6), (t - 0.6).clip(0, 0.9), np.maximum(t - 1.5, 0)
    periods = zip(spent, (1.4, 0.8, 0.3), (0.6, 0, -0.6), strict=True)
    return np.exp(-0.45 * sum(s * np.exp(a * effect + b * X[:, [EXPOSED]]) for s, a, b in periods))


def early_or_late(t: Floats, effect: Floats, X: Floats) -> Floats:
    """The effect favours an early form of the disease, and age hastens the late form."""
    early, late = expit(1.8 * effect - 0.6), weibull(t**2 / 2.8, 0.7 * X[:, [AGE]], X)
    return early * gammaincc(3, 6 * t * np.exp(0.2 * effect)) + (1 - early) * late


def scheduled(n: int, rng: Rng) -> Floats:
    """Six visits about 0.5 apart, of which a fifth are missed (NaN), until the person drops out."""
    times = 0.5 * np.arange(1, 7) + rng.uniform(-0.08, 0.08, (n, 6))
    attended = (rng.random((n, 6)) > 0.2) & (times < rng.exponential(8, (n, 1)))
    attended[:, 0] |= ~attended.any(axis=1)
    return np.where(attended, times, np.nan)


SCHEDULES: dict[str, Callable[[int, Rng], Floats]] = {
    "scheduled": scheduled,
    "three waves": lambda n, rng: rng.uniform(0.3, 1.1, (n, 3)).cumsum(axis=1),
    "once": lambda n, rng: rng.uniform(0.2, 3, (n, 1)),
}


def study(
    predictors: Predictors, p: int, effect: Effect, spread: float, law: Law, observed: str
) -> Draw:
    """``spread`` is the effect's standard deviation, and ``p`` counts age and exposure."""

    def draw(n: int, seed: int) -> Cohort:
        rng = np.random.default_rng(seed)
        age, exposed = rng.uniform(-1, 1, n) * np.sqrt(3), rng.random(n) < 0.4
        X = np.column_stack([age, exposed, predictors(n, p - 2, rng)]).astype(float)
        score = spread * standard(effect(X, rng))
        cohort = Generator(law, p=p, observed=observed).follow(X, score, rng)
        if observed not in SCHEDULES:
            return cohort
        assert cohort.event_time is not None
        visits, onset = SCHEDULES[observed](n, rng), cohort.event_time[:, None]
        left = np.where(visits < onset, visits, 0).max(axis=1)
        right = np.where(visits >= onset, visits, np.inf).min(axis=1)
        return replace(cohort, y=intervals(left, right))

    return draw


UNSEEN: dict[str, Callable[[int, int], Cohort]] = {
    "small clinical score": study(clinic, 6, linear(5), 0.9, gompertz, "scheduled"),
    "skewed labs": study(clinic, 12, log_doses, 1.0, gamma_times, "visits"),
    "one examination": study(clinic, 10, linear(6), 1.1, proportional_odds, "once"),
    "frail registry": study(clinic, 25, linear(12), 1.1, frailty, "entry"),
    "fading biomarkers": study(panel, 15, linear(6), 1.0, fading, "exact"),
    "few risk genes": study(snps, 300, linear(8), 1.1, weibull, "visits"),
    "polygenic risk": study(clinic_and_snps, 300, polygenic, 1.2, gompertz, "entry"),
    "susceptible genotypes": study(snps, 100, linear(20), 1.1, cure, "scheduled"),
    "clinical cut-offs": study(clinic, 20, cut_offs, 1.1, stepped, "visits"),
    "cut-offs with a cure": study(panel, 10, cut_offs, 1.1, cure, "exact"),
    "U-shaped risks": study(clinic, 8, u_shapes, 1.0, weibull, "three waves"),
    "plateaus and knots": study(panel, 30, plateaus, 1.0, uneven_spread, "scheduled"),
    "genes by environment": study(clinic_and_snps, 60, gene_by_environment, 1.2, stepped, "entry"),
    "interacting genes": study(clinic_and_snps, 40, epistasis, 1.2, frailty, "scheduled"),
    "genetic pathways": study(clinic_and_snps, 80, pathways, 1.2, gamma_times, "visits"),
    "wide protein panel": study(panel, 300, pathways, 1.3, proportional_odds, "exact"),
    "random network": study(panel, 12, network, 1.2, gompertz, "visits"),
    "network that fades": study(clinic, 24, network, 1.2, fading, "three waves"),
    "disease subtypes": study(clusters, 16, subtypes, 1.2, uneven_spread, "entry"),
    "early and late forms": study(clusters, 50, linear(10), 1.0, early_or_late, "visits"),
}
"""Each name's ``draw(n, seed)``."""
