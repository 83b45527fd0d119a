"""The verdicts of real studies on the public cohorts."""

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.models import NoPredictors
from intervalbench.store.results import load_table
from intervalbench.store.schema import BOOTSTRAP
from intervalbench.study.plan import make_plan
from intervalbench.study.scoring import score
from intervalbench.study.study_file import validate_study
from studies import write_eyes
from support import in_process, shared

SCORES = "MMSE,BVRT,IST,HIER,CESD"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    visits = ("--id", "id", "--time", "age", "--status", "demented_at_visit", "--event", "1")
    covariates = ("--covariates", f"age,male,CEP,{SCORES}", "--out", folder / "paquid.csv")
    prepared = in_process("prepare", shared("data/paquid_visits.csv"), *visits, *covariates)
    assert prepared.returncode == 0, prepared.stderr
    paq1000 = pd.read_csv(shared("data/paq1000.csv"))[["left", "right", "entry"]]
    noise = np.random.default_rng(0).normal(size=(3, len(paq1000)))
    paq1000.assign(age=noise[0], male=noise[1] > 0, x=noise[2]).to_csv(
        folder / "noise.csv", index=False
    )

    ends = {"left": "left", "right": "right"}
    datasets = [
        {"table": str(folder / "paquid.csv"), "group": "id", **ends},
        {"table": str(folder / "noise.csv"), "entry": "entry", **ends},
    ]
    basic = {"model": "cox-i", "label": "age and sex", "columns": ["age", "male"]}
    study = {"datasets": datasets, "models": ["turnbull", "cox-i", basic]}
    ib.run_study(study, folder / "store", workers=1, quiet=True)
    return folder / "store"


def test_paquid_s_predictors_help_and_noise_does_not(store):
    said = ib.compare_models(store).verdicts["predictors"]
    assert said["paquid"].startswith("The predictors help: cox-i beats using no covariates.")
    assert "over people" in said["paquid"]
    assert said["noise"].startswith("No model is shown to beat using no covariates")


def test_one_command_says_what_the_scores_add_to_age_and_sex(store):
    printed = in_process("leaderboard", store, "--against", "age and sex").stdout
    assert "noise\nNo model is shown to beat age and sex on nll." in printed
    assert "vs age and sex (95% interval)" in printed.partition("paquid\n")[2]


def test_with_entry_times_no_predictors_have_a_concordance_of_one_half(store):
    scores = ib.load_results(store).query("model in ['turnbull', 'no-predictors']")
    assert len(scores) == 20 and (scores["concordance"] == 0.5).all()


def test_the_store_keeps_the_same_few_sums_whatever_the_number_of_people(store):
    rows = load_table(store, BOOTSTRAP)
    assert set(rows["key"]) == set(ib.load_results(store)["key"])
    assert set(rows["draws"].map(len)) == {64, 512}


def test_the_same_fits_get_the_same_draws_in_any_unit_and_beside_any_columns(tmp_path):
    table, found = write_eyes(tmp_path / "eyes.csv"), []
    rows = pd.read_csv(tmp_path / "eyes.csv").drop(columns="smoking")
    rows.assign(left=12 * rows["left"], right=12 * rows["right"]).to_csv(
        tmp_path / "months.csv", index=False
    )
    for entry in (table, table | {"table": str(tmp_path / "months.csv")}):
        plan = make_plan(validate_study({"datasets": [entry], "models": ["no-predictors"]}))
        (dataset,), job = plan.datasets.values(), plan.jobs[0]
        found.append(score(job, dataset, NoPredictors()).bootstrap[0]["draws"])
    assert found[0] == pytest.approx(found[1], abs=1e-5)
