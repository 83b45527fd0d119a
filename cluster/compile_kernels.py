"""Fit and score each model that has Numba kernels, so that Numba compiles them into its cache."""

import intervalbench as ib
from intervalbench.models.registry import make_model

MODELS = [
    make_model("icoden", max_epochs=1),
    *(
        make_model(forest, n_estimators=2, baseline=baseline)
        for forest in ("rf-i", "rf-r")
        for baseline in ("smooth", "step")
    ),
]

cohort = ib.simulate("s1", n=200, seed=0)
for model in MODELS:
    ib.evaluate(model.fit(cohort.X, cohort.y), cohort.X, cohort.y)
