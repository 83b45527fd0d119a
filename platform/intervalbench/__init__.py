"""Fit, tune and compare prediction models for interval-censored survival data.

Each command of the ``intervalbench`` program is one function here. It takes a DataFrame wherever
the command takes a file, and makes the same checks. The estimators are in `intervalbench.models`.

Start with `fit` and `predict`. `prepare` makes a cohort from visits, `check` tests a model on
people it hasn't seen, `run_study` compares models, and `report` writes one up for a paper.

Examples
--------
>>> import intervalbench as ib
>>> cohort = ib.simulate("s1", n=200)  # synthetic
>>> table = cohort.X[["x1", "x2"]].assign(L=cohort.y["left"], R=cohort.y["right"])
>>> fitted = ib.fit(table, "cox-i", left="L", right="R", quiet=True)
>>> ib.predict(fitted, {"x1": 0.2, "x2": 0}, times=[1], limits=False, quiet=True).columns.tolist()
['survival_1', 'median', 'flag']
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that this import is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
