import pandas as pd

import intervalbench as ib
from intervalbench.models import ICODEN
from intervalbench.study.estimate import trial_bytes
from intervalbench.study.plan import make_plan
from intervalbench.study.study_file import validate_study


def test_a_trials_memory_allows_for_deaths(tmp_path):
    cohort = ib.simulate("death-linear", n=200, p=6)
    pd.DataFrame(cohort.y).join(cohort.X).to_csv(tmp_path / "rows.csv", index=False)
    table = {"table": "rows.csv", **{name: name for name in cohort.y.dtype.names}}
    simulated = {"simulate": {"scenario": ["death-linear", "s1"], "n": 200, "p": 20}}
    study = {
        "datasets": [table, simulated],
        "models": [{"model": "icoden", "search": {"trials": 1}}],
    }
    plan = make_plan(validate_study(study), tmp_path)
    for dataset, deaths in zip(plan.datasets.values(), [True, True, False], strict=True):
        expected = ICODEN(n_folds=1).pack_bytes(dataset.n, dataset.p, deaths)
        assert trial_bytes(plan.configured_models[0], dataset) == expected
