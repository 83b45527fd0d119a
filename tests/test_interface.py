"""The Python interface: a function for each command, with the command's checks."""

import importlib
import inspect
import pickle
import pydoc
import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest
import typer
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import intervalbench as ib
from intervalbench.analysis.held_out import held_out
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from intervalbench.models import WeibullAFT
from intervalbench.results import Notes
from intervalbench.store.schema import SCORES
from intervalbench.study.plan import make_plan
from intervalbench.study.scoring import score
from intervalbench.study.study_file import validate_study
from lab_models import Exponential
from made_up import score_rows, write
from support import ROOT

ROLES = {"left": "L", "right": "R", "quiet": True}
FUNCTIONS = [name for name in ib.__all__ if name[0].islower() and name != "models"]
# The import paths that the manual of release 0.1.0 shows.
RELEASED = [
    "analysis.calibration:calibration",
    "analysis.checks:brier_over_time",
    "analysis.checks:permutation_importance",
    "analysis.cross_fitting:cross_fit",
    "analysis.figures:save_chart",
    "analysis.figures:to_plotly",
    "analysis.figures.calibration:calibration_chart",
    "analysis.figures.selection:selection_charts",
    "analysis.figures.subgroups:subgroups_chart",
    "analysis.leaderboard:leaderboard",
    "analysis.logrank:logrank_test",
    "analysis.prediction:predict",
    "analysis.selection:select",
    "analysis.subgroups:find_subgroups",
    "analysis.tables:export",
    "data.cohort:Cohort",
    "data.roles:Roles",
    "data.roles:to_cohort",
    "data.tables:read_table",
    "errors:UnsupportedDataError",
    "models.score_scan:score_scan",
    "models.selection:ForwardSelector",
    "models.spaces:LogUniform",
    "models.stepwise:forward_selection",
    "testing:check_model",
]


def made_up_table(seed=0):
    cohort = ib.simulate("s1", n=150, seed=seed)
    table = cohort.X[["x1", "x2"]].assign(L=cohort.y["left"], R=cohort.y["right"])
    table.loc[::10, "x2"] = np.nan
    return table.assign(sex=np.resize(["F", "M", "M"], 150))


TABLE = made_up_table()


@pytest.fixture(scope="module")
def fitted():
    return ib.fit(TABLE, "weibull", **ROLES)


def imputing_pipeline():
    return make_pipeline(SimpleImputer(strategy="median"), WeibullAFT())


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_every_command_has_its_function_in_the_manual(command):
    lines = (ROOT / "docs/python.md").read_text().splitlines()
    rows = [line.split("|") for line in lines if line.startswith("|")]
    (row,) = [row for row in rows if f"`{command}`" in row[1]]
    place = re.findall(r"`(\w+)`", row[1]).index(command)
    assert inspect.isfunction(getattr(ib, re.findall(r"`ib\.(\w+)`", row[2])[place]))


def test_help_and_dir_show_the_functions():
    shown = pydoc.render_doc(ib, renderer=pydoc.plaintext)
    assert {"fit", "check", "run_study"} < set(FUNCTIONS) <= set(dir(ib))
    assert [name for name in FUNCTIONS if f"\n    {name}(" not in shown] == []


def test_the_import_and_the_help_load_no_scientific_library():
    code = (
        "import sys, intervalbench; dir(intervalbench); from intervalbench.cli.app import app;"
        "app(['--help'], standalone_mode=False);"
        "assert not (found := {'numpy', 'pandas', 'pydantic', 'ray'} & set(sys.modules)), found"
    )
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)


def test_the_leaderboard_and_dashboard_load_no_slow_library():
    code = (
        "import sys, intervalbench_dashboards.content, intervalbench_dashboards.page;"
        "assert not (found := {'scipy.stats', 'sklearn', 'matplotlib'} & set(sys.modules)), found"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_import_path_still_works(path):
    module, name = path.split(":")
    assert callable(getattr(importlib.import_module(f"intervalbench.{module}"), name))


def test_one_patient_may_be_a_dict_a_series_or_a_row(fitted):
    row = TABLE.iloc[[1]]
    expected = fitted.predict_survival(row, [1])[0, 0]
    reordered = {"SEX": "m", "x2": row["x2"].item(), "x1": row["x1"].item()}
    for patient in (row, row.iloc[0], row.iloc[0].to_dict(), reordered):
        answer = ib.predict(fitted, patient, [1], quiet=True)
        assert answer["survival_1"].item() == pytest.approx(expected)
    backwards = row.iloc[0, ::-1].to_dict()
    assert fitted.predict_survival(backwards, [1]).item() == pytest.approx(expected)
    assert fitted.predict([backwards]) == pytest.approx(fitted.predict(row))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"sex": "X"}, "not one of F, M"), ({"x1": 999}, "999"), ({"x1": "high"}, "not a number")],
)
def test_python_callers_get_the_checks_on_new_rows(fitted, change, message):
    with pytest.raises(InputError, match=message):
        ib.predict(fitted, {"x1": 0, "x2": 0, "sex": "F"} | change, [1])


def test_python_callers_get_the_checks_on_tables(fitted):
    with pytest.raises(InputError, match="these very rows"):
        ib.check(TABLE[::-1], fitted, quiet=True)
    leaky = ib.fit(TABLE.assign(ill=np.isfinite(TABLE["R"]) * 1), "weibull", **ROLES)
    assert "ill" not in leaky.cohort.X and any("ill" in note for note in leaky.notes)


def test_a_fitted_model_survives_a_file_and_pickle(fitted, tmp_path):
    ib.save_model(fitted, tmp_path / "m")
    expected = ib.predict(fitted, TABLE, [1], quiet=True)
    for copy in (tmp_path / "m", pickle.loads(pickle.dumps(fitted))):
        assert ib.predict(copy, TABLE, [1], quiet=True).equals(expected)


def test_the_result_of_prepare_names_its_own_columns():
    onset = np.random.default_rng(0).exponential(3, 80)
    visits = pd.DataFrame(
        {"id": i // 2, "eye": i % 2, "year": t, "ill": int(t > onset[i]), "a": i % 7, "b": i % 3}
        for i in range(80)
        for t in range(5)
    )
    cohort = ib.prepare(visits, id=["id", "eye"], time="year", status="ill", event=1)
    model = ib.fit(cohort, "weibull", drop=["b"], quiet=True)
    assert list(model.cohort.X) == ["a"] and len(set(model.cohort.groups)) == 40
    answers = [ib.predict(model, people, [1], quiet=True) for people in (cohort, cohort.table)]
    assert answers[0].equals(answers[1])


def test_a_pipeline_gives_the_answers_of_the_model_that_it_equals():
    table, pair = TABLE.drop(columns="sex"), (imputing_pipeline(), "weibull")

    def answers(model):
        fitted = ib.fit(table, model, **ROLES)
        chosen = ib.select(table, models=[model], k=2, splits=2, workers=1, **ROLES)
        found = ib.subgroups(table, model, time=1, n_groups=2, **ROLES)
        predicted = ib.predict(fitted, table, [1], quiet=True)["survival_1"]
        return [*predicted, *chosen.scores["nll"], *found.rows["log_cumulative_hazard"]]

    assert answers(pair[0]) == pytest.approx(answers(pair[1]), abs=1e-5)
    assert not hasattr(pair[0][-1], "coef_")


def test_a_pipelines_summary_names_its_predictors():
    table = TABLE.rename(columns={"x1": "age", "x2": "score"})
    fitted = ib.fit(table, imputing_pipeline(), columns=["score", "age"], **ROLES)
    assert fitted.tables()["summary"]["predictor"].tolist() == ["score", "age"]


def test_a_pipelines_step_may_give_a_sparse_matrix():
    coded = make_pipeline(OneHotEncoder(drop="first"), WeibullAFT())
    fits = [ib.fit(TABLE, model, columns="sex", **ROLES) for model in (coded, "weibull")]
    ours, usual = (ib.predict(each, TABLE, [1], quiet=True)["survival_1"] for each in fits)
    assert list(ours) == pytest.approx(list(usual))


def test_a_ratio_for_a_small_unit_is_not_printed_as_1():
    fitted = ib.fit(TABLE.assign(x1=TABLE["x1"] * 1e4), "weibull", columns="x1", **ROLES)
    exact = fitted.summary().loc["x1", ["hazard_ratio", "lower", "upper"]]
    printed = re.search(r"^ *x1 .*", str(fitted), re.MULTILINE)[0].split()[-5:-2]
    assert np.log(list(map(float, printed))) == pytest.approx(
        np.log(exact), abs=0.1 * np.ptp(exact)
    )
    assert all(cell in fitted._repr_html_() for cell in printed)
    assert "lack some predictor" not in fitted.notes[0]  # Only x2 has blanks.


def test_whole_ids_from_a_file_of_floats_stay_whole(fitted, tmp_path):
    TABLE[:2].drop(columns="R").assign(id=[11.0, 12.0]).to_stata(tmp_path / "new.dta")
    answers = ib.predict(fitted, tmp_path / "new.dta", quiet=True)
    assert answers["id"].astype(str).tolist() == ["11", "12"]


def test_a_study_and_check_fit_a_pipeline_alike():
    table = TABLE.drop(columns="sex")
    entry = {"table": table, "left": "L", "right": "R", "split": {"folds": 2}}
    plan = make_plan(validate_study({"datasets": [entry], "models": [imputing_pipeline()]}), ROOT)
    jobs = [job for job in plan.jobs if job.configured.is_outside]
    scores = pd.DataFrame(
        score(job, plan.datasets[job.dataset], job.configured.make(job.seed, "cpu", {})).columns
        for job in jobs
    )
    roles = {"left": "L", "right": "R"}
    held = held_out(table, imputing_pipeline(), None, {"folds": 2}, 0, Notes(True), [], roles)
    folds = [held.test.take(held.model.fold == k) for k in range(2)]
    pairs = zip(held.model.models, folds, strict=True)
    assert list(scores["status"]) == ["ok", "ok"]
    assert [ib.evaluate(m, f.X, f.y)["nll"] for m, f in pairs] == pytest.approx(list(scores["nll"]))


def test_a_pipeline_that_the_user_fitted_gets_its_text_columns():
    coded = make_column_transformer((OneHotEncoder(drop="first"), ["sex"]), remainder="passthrough")
    X, y = TABLE[["x1", "sex"]], ib.intervals(TABLE["L"], TABLE["R"])
    pipeline = make_pipeline(coded, WeibullAFT()).fit(X, y)
    answer = ib.predict(pipeline, X.iloc[1], [1], quiet=True)["survival_1"].item()
    assert answer == pytest.approx(WeibullAFT().fit(X, y).predict_survival(X, [1])[1, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (ib.fit, {"model": WeibullAFT}, r"not its class: write WeibullAFT\(\)\.$"),
        (ib.fit, {"model": np.ones(150)}, "Cohort"),
        (ib.check, {"model": TABLE}, "table first"),
        (ib.fit, {"model": "cox-i", "l2": 3}, "no keyword 'l2'.*`params`"),
        (ib.fit, {"model": "cox-i", "gruop": "sex"}, "Did you mean 'group'"),
        (ib.fit, {"model": "cox-i", "group": TABLE["sex"]}, "name of a column"),
        (ib.fit, {"model": "cox-i", "gwas": "gwas.tsv"}, "`gwas` needs .*--genotypes"),
        (ib.fit, {"model": "cox-i", "genotypes": "a.bed", "threshold": 7.3}, "its logarithm"),
        (ib.fit, {"model": "cox-i", "left": "R", "right": "L"}, "'L' is never after 'R'"),
        (ib.fit, {"model": "weibull", "seed": -1}, "seed must"),
        (ib.check, {"model": "weibull", "seed": 0.5}, "seed must"),
        (ib.subgroups, {"model": "weibull", "time": "1"}, "positive number"),
        (ib.subgroups, {"model": "weibull", "time": 1, "n_groups": 2.5}, "from 1 to 8"),
        (ib.select, {"splits": 2.5}, "splits must"),
    ],
)
def test_a_wrong_keyword_is_named(function, keywords, message):
    with pytest.raises(InputError, match=message):
        function(TABLE, **ROLES | keywords)


class NeedsNumbers(Exponential):
    def fit(self, X, y, groups=None):
        assert np.isfinite(np.asarray(X, dtype=float)).all()
        return super().fit(X, y, groups)


def test_a_users_own_model_gets_finite_numbers_on_every_path():
    own = ib.fit(TABLE, NeedsNumbers(), **ROLES)
    assert 0 < ib.predict(own, {"x1": 0, "x2": None, "sex": "F"}, [1])["survival_1"].item() < 1
    chosen = ib.select(TABLE, models=[NeedsNumbers()], k=3, splits=1, workers=1, **ROLES)
    assert np.isfinite(chosen.scores["nll"]).sum() == 3


def test_results_show_as_tables_and_plot_on_given_axes(fitted):
    others = made_up_table(seed=1)
    for result in (
        fitted,
        ib.predict(fitted, others.head(2), [1], quiet=True),
        ib.check(others, fitted, times=[1], repeats=1, quiet=True),
        ib.subgroups(others, fitted, time=1, n_groups=2, quiet=True),
        ib.select(TABLE, k=2, splits=1, workers=1, **ROLES),
    ):
        ax = Figure().subplots()
        assert "<table" in result._repr_html_()
        assert result.plot(ax) is ax and ax.lines and ax.get_xlabel()


def test_a_dashboard_serves_in_the_background_until_it_is_closed(tmp_path):
    write(tmp_path, SCORES, score_rows({"a": [1]}))
    fetch = build_opener(ProxyHandler({})).open
    with ib.dashboard(tmp_path) as served, fetch(served.url) as reply:
        assert reply.status == 200 and served.url in served._repr_html_()
    served.wait()
    with pytest.raises(OSError, match="refused"):
        fetch(served.url)
