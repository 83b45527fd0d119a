"""Scores by landmark: against first values, and in a study's store."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import intervalbench as ib
from intervalbench.analysis.figures import to_plotly
from intervalbench.analysis.held_out import held_out
from intervalbench.cli.app import app
from intervalbench.data.landmarks import Bands
from intervalbench.errors import InputError
from intervalbench.metrics.by_landmark import scores_by_landmark
from intervalbench.metrics.evaluation import RowScores
from intervalbench.models import WeibullAFT
from intervalbench.results import Notes
from intervalbench.store.files import Store
from intervalbench.store.schema import LANDMARKS
from intervalbench.study.ledger import Ledger
from intervalbench.study.plan import make_plan
from intervalbench.study.progress import StudyProgress
from intervalbench.study.scoring import score
from intervalbench.study.study_file import validate_study
from support import shared
from visit_cases import landmark_rows, marker_visits

VISITS = marker_visits(400)
ROWS = landmark_rows(VISITS, covariates=["marker"])
OPTIONS = {"times": [2], "bands": [2], "folds": 2, "quiet": True}


@pytest.fixture(scope="module")
def found():
    return ib.check_landmarks(ROWS, "weibull", **OPTIONS)


def later(result):
    return result.scores[result.scores["landmark"] == "all later"].set_index("measure")


def test_a_marker_that_drifts_gains_at_later_visits(found):
    assert (later(found).loc[["nll", "brier"], "difference_upper"] < 0).all()
    assert later(found).loc["auc", "difference_lower"] > 0
    assert "On first values, the model has: landmark, marker_first." in found.notes
    counts = found.at_risk.set_index("landmark")
    assert list(counts.index) == ["0", "(0, 2]", "> 2", "all later"]
    assert counts["rows"].iloc[:3].sum() == ROWS.analysed.sum()
    assert counts["people"].tolist()[0] == 400


def test_the_scores_are_those_of_cross_validation_with_the_same_columns(found):
    weights = found.at_risk["rows"].iloc[:3]
    nll = found.scores[found.scores["measure"] == "nll"].iloc[:3]
    for side, columns in {"so_far": None, "first_values": ["landmark", "marker_first"]}.items():
        held = held_out(
            ROWS, "weibull", None, {"folds": 2}, 0, Notes(True), [], {"columns": columns}
        )
        whole = ib.evaluate(held.model, held.test.X, held.test.y, metrics=["nll"])
        assert np.average(nll[side], weights=weights) == pytest.approx(whole["nll"])


def test_a_copy_of_each_row_does_not_narrow_the_intervals(found):
    twice = ib.check_landmarks(pd.concat([ROWS.table] * 2), "weibull", **OPTIONS)
    widths = [later(k)["difference_upper"] - later(k)["difference_lower"] for k in (found, twice)]
    assert widths[1].to_numpy() == pytest.approx(widths[0].to_numpy(), rel=0.15)


def test_the_result_shows_and_plots_with_units_and_numbers_at_risk(found):
    assert "difference (95% interval)" in str(found) and "<table" in found._repr_html_()
    ax = found.plot(Figure().add_subplot())
    assert ax.get_xticklabels()[0].get_text() == "0\nn = 400"
    assert "(years)" in ax.get_xlabel() and "within 2 years" in ax.get_title()
    assert (
        to_plotly(found.charts()["landmarks_2"])[0]["layout"]["xaxis"]["ticktext"][2][:6]
        == "&gt; 2"
    )
    assert "(years)" in ROWS.plot(Figure().add_subplot()).get_xlabel()


def test_named_columns_and_splines_become_first_values():
    options = {"columns": ["marker_latest", "marker_slope"], "splines": ["marker_latest"]}
    notes = ib.check_landmarks(ROWS.table[:400], "weibull", **OPTIONS, **options).notes
    assert "On first values, the model has: marker_first." in notes


def test_with_deaths_the_measures_are_of_absolute_risk():
    rng, last = np.random.default_rng(0), VISITS.groupby("who")["year"].transform("max")
    extra = pd.Series(rng.uniform(0.1, 2, 400), VISITS["who"].unique())[VISITS["who"]].to_numpy()
    visits = VISITS.assign(end=last + extra, dead=(extra < 0.9).astype(int))
    rows = landmark_rows(visits, covariates=["marker"], end="end", died="dead")
    params = {"baseline": "weibull"}
    result = later(ib.check_landmarks(rows.table[:900], "illness-death", params=params, **OPTIONS))
    assert list(result.index) == ["death_nll", "auc", "brier"]
    assert result.loc["auc", "difference"] > 0


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (ROWS.people, {}, "has no landmarks"),
        (ROWS, {"times": [50]}, "by the end of follow-up"),
        (ROWS, {"bands": [-1]}, "bands must be"),
        (ROWS, {"columns": ["marker_first"]}, "no latest value"),
    ],
)
def test_what_cannot_be_compared_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        ib.check_landmarks(table, "weibull", **OPTIONS | options)


def test_later_visits_improve_the_forecast_of_dementia_in_paquid(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("intervalbench.charts.drawing.FORMATS", ())
    monkeypatch.chdir(tmp_path)
    options = "--id id --time age --status demented_at_visit --event 1 --landmarks --out rows.csv"
    app(["prepare", str(shared("data/paquid_visits.csv")), *options.split()], standalone_mode=False)
    app(["landmarks", "rows.csv", "--model", "weibull", "--times", "5"], standalone_mode=False)
    assert "auc for onset within 5 years of the visit" in capsys.readouterr().out
    scores = pd.read_csv("landmarks/landmarks.csv").set_index(["landmark", "measure"])
    assert scores.loc[("all later", "auc"), "difference_lower"] > 0.01


def test_a_study_keeps_its_scores_by_landmark(tmp_path):
    ROWS.table.to_csv(tmp_path / "rows.csv", index=False)
    entry = {"table": str(tmp_path / "rows.csv"), "split": {"folds": 2}}
    plan = make_plan(validate_study({"datasets": [entry], "models": ["weibull"]}))
    (dataset,), store = plan.datasets.values(), Store.for_writing(tmp_path / "store")
    ledger = Ledger(plan, store, StudyProgress(plan))
    with ledger.writer:
        for job in plan.jobs:
            ledger.add_score(job, score(job, dataset, job.configured.make(0, "auto", {})))
    assert not Ledger(plan, store, StudyProgress(plan)).jobs_left
    ib.merge_stores(store, tmp_path / "all")
    kept = ib.load_landmark_scores(tmp_path / "all").query("model == 'weibull' & metric == 'nll'")
    assert kept.groupby("band")["until"].nunique().tolist() == [1] * 5
    train, test = dataset.load("fold 1")
    fold = kept[kept["split"] == "fold 1"]
    expected = ib.evaluate(WeibullAFT().fit(train.X, train.y), test.X, test.y)["nll"]
    assert np.average(fold["value"], weights=fold["rows"]) == pytest.approx(expected)
    assert set(kept["draws"].map(len)) == {512}
    for path in store.files(LANDMARKS):
        store.delete(path)
    assert len(Ledger(plan, store, StudyProgress(plan)).jobs_left) == len(plan.jobs)


def test_a_store_gives_away_no_small_band_even_by_subtraction():
    def kept(sizes):
        times = np.repeat(np.arange(len(sizes)), sizes).astype(float)
        rows = RowScores(ib.intervals(times + 1, times + 2), {"nll": times})
        found = scores_by_landmark(rows, times, Bands(np.arange(3.0)), np.arange(len(times)), 0)
        return [each["band"] for each in found]

    assert kept([9, 8, 7, 5]) == [0, 1, 2, 3]
    assert kept([9, 7, 8, 1]) == [0, 2]
    assert kept([9, 7, 4, 3]) == [0, 1]
