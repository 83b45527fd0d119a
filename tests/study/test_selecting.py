import pytest

from intervalbench.errors import InputError
from intervalbench.models import stepwise
from intervalbench.study.plan import make_plan
from intervalbench.study.scoring import prepared_split
from intervalbench.study.study_file import validate_study
from studies import write_eyes


def plan_of(*models, dataset=None):
    simulated = {"simulate": {"scenario": "s1", "n": 200}, "split": {"replicates": 2}}
    return make_plan(validate_study({"datasets": [dataset or simulated], "models": list(models)}))


def test_sizes_multiply_out_and_share_each_split_s_selection(monkeypatch):
    rankings, rank = [], stepwise._rank
    plan = plan_of(*({"model": m, "select": {"k": [4, 1, 6]}} for m in ("cox-i", "weibull")))
    (dataset,) = plan.datasets.values()
    assert [e.spec.name for e in plan.configured_models[:3]] == [
        "cox-i K=4",
        "cox-i K=1",
        "cox-i K=6",
    ]

    monkeypatch.setattr(stepwise, "_rank", lambda *given: rankings.append(1) or rank(*given))
    jobs = [job for job in plan.jobs if job.configured.spec.select]
    columns = [list(prepared_split(job, dataset)[0].X) for job in jobs]
    assert len(rankings) == 2
    for job, found in zip(jobs, columns, strict=True):
        train, k = dataset.load(job.split)[0], job.configured.spec.select["k"]
        assert found == stepwise.forward_selection(train.X, train.y, k).measures


@pytest.mark.parametrize("k", [0, [], [2, "three"], 1.5])
def test_a_bad_size_is_refused_before_any_fit(k):
    with pytest.raises(InputError, match="k must be a whole number"):
        plan_of({"model": "cox-i", "select": {"k": k}})


def test_where_keeps_only_some_rows_of_a_table(tmp_path):
    table = write_eyes(tmp_path / "eyes.csv")
    plan = plan_of("cox-i", dataset=table | {"where": {"Smoking": ["never", "FORMER"]}})
    assert set(plan.datasets["eyes Smoking=never/FORMER"].cohort.X["smoking"]) == {
        "never",
        "former",
    }
    with pytest.raises(InputError, match=r"No row of eyes\.csv has smoking=pipe"):
        plan_of("cox-i", dataset=table | {"where": {"smoking": "pipe"}})
