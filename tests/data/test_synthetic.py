"""The stand-ins against the papers' tables, read by the study files that users run."""

import numpy as np
import pandas as pd
import pytest
import yaml

from intervalbench.data.outcomes import has_event
from intervalbench.data.synthetic import stand_in_file
from intervalbench.datasets import DatasetSpec
from support import ROOT, shared


def built(study):
    (entry,) = yaml.safe_load((ROOT / "experiments" / f"{study}.yaml").read_text())["datasets"]
    datasets = DatasetSpec(**entry).at_most(2).build(ROOT, 0)
    assert all(each.synthetic and "synthetic" in each.name for each in datasets)
    return datasets


def test_adni_like():
    datasets = built("icoden-table3")
    assert [each.p - 3 for each in datasets] == [71, 371, 623]
    y = datasets[0].cohort.y
    assert (len(y), (y["entry"] > 0).sum(), (y["left"] == 0).sum()) == (1740, 114, 300)
    assert (~has_event(y)).sum() == 1098
    snps = datasets[2].load("fold 1")[0].X.iloc[:, 3:].fillna(1).to_numpy()
    assert np.median(np.diag(np.corrcoef(snps.T), 1)) > 0.4


def test_areds_like():
    datasets = built("icoden-table5")
    assert [each.p - 4 for each in datasets] == [89, 162, 663, 1497]
    cohort = datasets[0].cohort
    assert (len(cohort), len(set(cohort.groups)), has_event(cohort.y).sum()) == (7803, 4394, 2080)
    assert (cohort.X["sex"] == "Female").sum() == pytest.approx(4466, abs=1)
    _, test = datasets[0].load("fold 1", ("grs",))
    assert np.corrcoef(test.X["grs"], has_event(test.y))[0, 1] > 0.15


def test_nacc_like():
    (dataset,) = built("mci-external-validation")
    cohorts = [*dataset.load("version 3"), dataset.load("ADNI MCI")[1]]
    assert [(len(c), has_event(c.y).sum()) for c in cohorts] == [
        (3529, 2076),
        (1199, 500),
        (350, 198),
    ]
    months = [12 * np.where(has_event(c.y), c.y["right"], c.y["left"]).mean() for c in cohorts]
    assert months == pytest.approx([34.1, 30.0, 41.7], rel=0.05)
    table = pd.read_csv(stand_in_file("synthetic:nacc.csv"))
    assert len(table.columns.difference(["NACCID", "left", "right", "FORMVER"])) == 195
    assert table["MEMUNITS"].max() <= 25


def assert_truth_is_calibrated(cohort):
    at_onset = cohort.true_survival(cohort.event_time[:, None])[:, 0]
    assert np.quantile(at_onset, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.06)


def test_known_outcomes_on_the_adni_like_covariates():
    (dataset,) = built("icoden-table1-synthetic")
    train, test = dataset.load("replicate 1")
    assert (train.X.shape, test.X.shape) == ((1000, 375), (740, 375))
    assert (train.truth.shape == np.where(train.X["APOE4"] > 0, 10, 5)).all()
    assert not set(train.groups) & set(test.groups)
    assert set(train.groups) != set(dataset.load("replicate 2")[0].groups)
    assert_truth_is_calibrated(train)


def test_known_outcomes_on_real_genotypes():
    spec = DatasetSpec(table=str(shared("data/genotypes_mice.csv")), known_outcomes={})
    train, test = spec.build(ROOT, 0)[0].load("replicate 1")
    assert (train.X.shape, len(test)) == ((1000, 1500), 814)
    assert_truth_is_calibrated(train)
