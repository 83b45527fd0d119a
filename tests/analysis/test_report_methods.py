"""What a report says of landmarks, of a study's winner and of a network."""

import numpy as np
import pytest

import intervalbench as ib
from intervalbench.analysis.report.methods import _network
from intervalbench.models import ICODEN
from intervalbench.store.files import Store
from intervalbench.study.ledger import Ledger
from intervalbench.study.plan import make_plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.scoring import score
from intervalbench.study.study_file import validate_study
from visit_cases import landmark_rows, marker_visits

QUICK = {"folds": 2, "n_groups": 2, "quiet": True}


@pytest.fixture(autouse=True)
def few_bootstrap_draws(monkeypatch):
    monkeypatch.setattr("intervalbench.analysis.calibration.DRAWS", 10)


def test_a_landmark_tables_people_and_onsets_are_counted_once():
    rows = landmark_rows(marker_visits(80), covariates=["marker"])
    first = rows.table[rows.analysed].query("landmark == 0")
    onsets = (first["right"] < float("inf")).sum()
    written = ib.report(rows, "weibull", times=[2], **QUICK)
    assert f"We analysed {len(first)} people, with onset seen in {onsets}." in written.methods
    assert f"their {rows.analysed.sum()} event-free visits" in written.methods
    tables = written.tables()
    assert tables["outcomes"]["Value"][0].startswith(f"{onsets} (")
    assert tables["characteristics"]["Characteristic"].tolist() == ["n", "marker_first, mean (SD)"]


def test_a_winner_keeps_its_studys_splines_and_strata(tmp_path):
    cohort, path = ib.simulate("s1", n=150), tmp_path / "cohort.csv"
    table = cohort.X[["x1", "x2", "x5"]].assign(L=cohort.y["left"], R=cohort.y["right"])
    noise = np.random.default_rng(77).normal(size=150)
    table["x3"] = noise + np.isfinite(cohort.y["right"])  # With it, Cox-I is sure to win.
    table.to_csv(path, index=False)
    roles = {"left": "L", "right": "R"}
    entry = {"table": str(path), "splines": ["x1"], "strata": "x5", "split": {"folds": 2}} | roles
    plan = make_plan(validate_study({"datasets": [entry], "models": ["cox-i"]}))
    (dataset,), store = plan.datasets.values(), tmp_path / "store"
    ledger = Ledger(plan, Store.for_writing(store), StudyProgress(plan))
    with ledger.writer:
        for job in plan.jobs:
            ledger.add_score(job, score(job, dataset, job.configured.make(0, "auto", {})))

    methods = ib.report(path, winner=store, times=[1], **roles, **QUICK).methods
    assert "x1 was a restricted cubic spline" in methods and "x5 had its own baseline" in methods
    assert "in a comparison with no-predictors. That choice was not repeated" in methods
    other = ib.fit(path, winner=store, splines=["x2"], quiet=True, **roles).encoding_
    assert (list(other["knots"]), other["strata"]) == (["x2"], "x5")


def test_a_networks_size_is_reported():
    cohort = ib.simulate("death-linear", n=100, p=6)
    size, training = _network(ICODEN(hidden=(4, 3), max_epochs=2).fit(cohort.X, cohort.y))
    assert "hidden layers of 4 and 3 units, gave the hazards of onset, of death" in size
    assert "stopped after 2 epochs" in training
