"""Data and half-trained networks for the tests of the neural models."""

import numpy as np

import intervalbench as ib


def mixed_cohort(n=200, shape=6, p=3):
    """Steep hazards, every kind of censoring, and delayed entry in half the rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    time = rng.weibull(shape, n) * np.exp(X[:, 0] / shape)
    entry = time * rng.uniform(0, 0.7, n) * (rng.random(n) < 0.5)
    kind = np.arange(n) % 4
    left = np.select([kind == 0, kind == 1], [time, entry], time * rng.uniform(0.8, 1, n))
    right = np.select([kind == 0, kind == 2], [time, np.inf], time * rng.uniform(1, 1.2, n))
    return X, ib.intervals(left, right, entry)


def task_for(model, X, y):
    return model._task(model._standardised(*model._training_rows(X, y, None)))


def trainer_for(model, X, y):
    return model._trainer([task_for(model, X, y)])
