"""Studies whose outcome records death, from the study file to the leaderboard, without Ray."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.cli.printing import print_leaderboard
from intervalbench.data.outcomes import records_death
from intervalbench.store.schema import BOOTSTRAP, SCORES
from intervalbench.study.plan import make_plan
from intervalbench.study.scoring import score
from intervalbench.study.study_file import validate_study
from made_up import write

MODELS = ["weibull", {"model": "illness-death", "params": {"baseline": "weibull"}}]
ONSET = {"left": "left", "right": "right", "entry": "entry"}
DEATH = {"end": "end", "died": "died"}


@pytest.fixture(scope="module")
def table():
    return ib.load_dataset("death-linear", n=300, p=6)


def planned(*datasets):
    return make_plan(validate_study({"datasets": list(datasets), "models": MODELS}))


def scored(plan):
    """Each job's row of the store, and the rest of its score."""
    for job in plan.jobs:
        found = score(job, plan.datasets[job.dataset], job.configured.make(job.seed, "cpu", {}))
        yield plan.describe(job) | found.columns, found


def test_each_analysis_is_ranked_by_its_own_likelihood(table, tmp_path, capsys):
    both = {"table": table, "split": {"folds": 2}, **ONSET}
    results = list(scored(planned(both | {"name": "censored"}, both | DEATH | {"name": "deaths"})))
    draws = [{"key": row["key"], **draw} for row, found in results for draw in found.bootstrap]
    write(tmp_path, BOOTSTRAP, draws)
    comparison = ib.compare_models(write(tmp_path, SCORES, [row for row, _ in results]))

    board = comparison.table.set_index(["dataset", "model"])
    assert board.loc["deaths", "nll_mean"].isna().all()
    assert board.loc["censored", "death_nll_mean"].isna().all()
    ranked = board.loc["deaths"].dropna(subset="rank")
    assert sorted(ranked.index) == ["illness-death", "no-predictors"]
    assert ranked["death_nll_mean"].is_monotonic_increasing
    assert ranked.loc["illness-death", "against"] == "no-predictors"
    assert board.loc[("deaths", "weibull"), "skipped"] == 2
    verdict = comparison.verdicts.loc["deaths", "detail"]
    assert all(words in verdict for words in ("in nll (with death)", "over people"))
    print_leaderboard(comparison)
    printed = " ".join(capsys.readouterr().out.split())
    assert "weibull, skipped on 2 splits: WeibullAFT can't allow for death" in printed
    assert "The two can't be compared." in printed


def test_a_simulation_keeps_its_error_and_its_curves_of_risk():
    draw = {"simulate": {"scenario": "death-linear", "n": 300, "p": 6}, "split": {"replicates": 1}}
    _, (model, found), (yardstick, _) = scored(planned(draw))
    assert model["risk_mse"] < yardstick["risk_mse"]
    curves = pd.DataFrame(found.curves).query("kind == 'survival' and time <= 85")
    assert set(curves["reference"]) == {"true risk"}
    assert np.allclose(curves["predicted"], curves["observed"], atol=0.05)


def test_deaths_change_the_keys_only_when_they_are_named(table):
    def keys(rows, **roles):
        return {job.key for job in planned({"table": rows, **ONSET, **roles}).jobs}

    assert keys(table) == keys(table.drop(columns=list(DEATH)))
    later = table.assign(end=table["end"] + 0.1)
    assert not keys(table, **DEATH) & (keys(table) | keys(later, **DEATH))


def test_an_external_cohort_has_its_own_names_for_deaths(table, tmp_path):
    theirs = ib.load_dataset("death-linear", n=100, p=6, seed=1)
    theirs.rename(columns={"end": "t", "died": "d"}).to_csv(tmp_path / "other.csv", index=False)
    external = {"table": str(tmp_path / "other.csv"), "columns": {"end": "t", "died": "d"}}
    entry = {"table": table, **ONSET, **DEATH, "split": {"external": [external]}}
    (dataset,) = planned(entry).datasets.values()
    _, test = dataset.load(dataset.splits[0])
    assert records_death(test.y)
    assert test.y["died"].tolist() == theirs["died"].tolist()


def test_a_table_with_deaths_gets_models_that_can_use_them(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("cohort.csv", index=False)
    options = (word for role, name in (ONSET | DEATH).items() for word in (f"--{role}", name))
    app(["run", "cohort.csv", *options, "--dry-run"], standalone_mode=False)
    assert "Models: illness-death, icoden, no-predictors." in capsys.readouterr().out
