"""The report: its numbers, its equation, what it keeps back, and what it never overwrites."""

import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import intervalbench as ib
from intervalbench.analysis.report import files
from intervalbench.analysis.report.wording import p_text, ratio_text
from intervalbench.cli.app import app
from intervalbench.errors import InputError
from known_onsets import known_onsets

HOSTILE = r"=<script>$\frac{$ & 5%_"
QUICK = {"folds": 2, "n_groups": 2, "quiet": True}
ROLES = {"left": "L", "right": "R"}


@pytest.fixture(scope="module", autouse=True)
def few_bootstrap_draws():
    """The calibration plot's intervals take much of a small report's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("intervalbench.analysis.calibration.DRAWS", 10)
        yield


def made_up_table(n=160, delayed=False):
    cohort = known_onsets(n, delayed=delayed)
    y, size = cohort.y, len(cohort)
    table = pd.DataFrame({"age": 70 + 5 * cohort.X["a"], "b": cohort.X["b"]})
    table["site"] = np.resize(["north", "south", "south"], size)
    return table.assign(L=y["left"], R=y["right"], **{"E": y["entry"]} if delayed else {})


def eyes():
    """Two eyes a person, with hostile names, and with values that only one person has."""
    table = made_up_table().head(130).rename(columns={"b": HOSTILE})
    table["id"] = [f"PT{7000 + row // 2}" for row in range(len(table))]
    table["remark"] = [f"phoned Mrs Quibble {row}" for row in range(len(table))]
    table["job"] = np.resize(["clerk", HOSTILE, "clerk", "nurse", "nurse"], len(table))
    table.loc[[2, 3, 4, 5], "job"] = "zookeeper"
    table.loc[5, "age"], table.loc[::9, HOSTILE] = 93.217, np.nan
    table.loc[[0, 1, 7], ["L", "R"]] = 0, np.inf
    table.loc[[10, 11], "site"] = "east"
    return table


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    eyes().to_csv(folder / "eyes.csv", index=False)
    arguments = "--left L --right R --group id --model cox-i --where site=north,south --times 8,99"
    arguments += " --folds 2 --n-groups 2 --time-unit years --splines age --label age=Age"
    paths = [str(folder / "eyes.csv"), "--out", str(folder / "r.html")]
    words = ["report", *paths, "--title", HOSTILE, *arguments.split()]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0 and "Hazard ratio (95% CI)" in done.stdout
    return folder / "r.html", folder / "r_files"


def test_the_numbers_are_those_of_fit_and_check(written):
    options = ROLES | {"group": "id", "where": {"site": ["north", "south"]}, "splines": ["age"]}
    summary = ib.fit(eyes(), "cox-i", quiet=True, **options).summary()
    checked = ib.check(eyes(), "cox-i", times=[8], repeats=0, **QUICK, **options)
    tables = {path.stem: pd.read_csv(path) for path in written[1].glob("*.csv")}
    ratios, limits = tables["hazard_ratios"].set_index("comparison"), ["lower", "upper"]
    assert [*ratios.loc["south vs north", limits]] == pytest.approx(
        [*summary.loc["site=south", limits]]
    )
    assert np.allclose(tables["performance"][limits], checked.performance[limits])
    assert np.allclose(tables["calibration"]["low"], 1 - checked.calibration["high"])
    assert list(tables["joint_tests"]["df"]) == [3, 2, 3]
    assert tables["flow"].to_numpy().tolist() == [
        ["In the table", 130, 65],
        ["Excluded: outside the selection site=north/south", 2, 1],
        ["Excluded: no follow-up", 3, 1],
        ["Analysed", 125, 63],
    ]
    assert tables["missing"]["missing"].tolist() == [14]
    assert tables["incidence"].query("time == 0")["at_risk"].astype(int).sum() == 125


def test_the_methods_say_what_was_run(written):
    text = (written[1] / "methods.txt").read_text()
    for words in (
        "125 observations of 63 people",
        "Age was a restricted cubic spline",
        "Rubin's rules",
        "clustered by person",
        "2-fold cross-validation",
        "by 8 years",
    ):
        assert words in text
    assert not re.search("weights|ridge|Entry|strat|search", text)


def test_nothing_of_one_person_is_in_any_file(written):
    page, folder = written
    paths = [page, *(path for path in folder.iterdir() if path.suffix not in (".pdf", ".png"))]
    text = re.sub(r"base64,[^\"]*", "", "".join(path.read_text() for path in paths))
    longest = eyes()[["L", "R"]].replace(np.inf, 0).max(axis=None)
    for private in ("PT70", "Quibble", "zookeeper", "93.217", str(longest)[:7]):
        assert private not in text
    assert pd.read_csv(folder / "decision_curve.csv")["rows_treated"].min() >= 5
    assert pd.read_csv(folder / "calibration.csv")["rows"].min() >= 20
    assert (pd.read_csv(folder / "incidence.csv")["time"] % 0.5 == 0).all()


def test_users_text_stays_text(written):
    page, folder = written
    text = page.read_text()
    assert "<script" not in text and f"<h1>{html.escape(HOSTILE)}</h1>" in text
    for image in re.findall(r"base64,([^\"]*)", text):
        tags = {each.tag for each in ElementTree.fromstring(base64.b64decode(image)).iter()}
        assert not any(tag.endswith("script") for tag in tags)
    # Matplotlib would raise on the unfinished fraction, if it read the text as a formula.
    assert r"$\frac{$" in (folder / "forest.svg").read_text()
    for name in ("hazard_ratios", "characteristics", "missing", "proportional_hazards"):
        cells = pd.read_csv(folder / f"{name}.csv", dtype=str).fillna("").to_numpy().ravel()
        assert not any(cell.strip().startswith("=") for cell in cells)
        latex = (folder / f"{name}.tex").read_text()
        assert r"\$\textbackslash{}frac\{\$ \& 5\%\_" in latex and not re.search(r"[^\\]%", latex)


def evaluate(report, X, name):
    """The printed linear predictor, read as a reader would read it."""
    (formula,) = re.findall(rf"^{name} = (.*?)\n\n", report.equation, re.MULTILINE | re.DOTALL)
    formula = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", formula).replace("^", "**")
    fills = report.equation.partition("missing value:")[2]
    X = X.fillna({name: float(value) for name, value in re.findall(r"(\w+) = (\S+)", fills)})
    return eval(f"({formula})", {"max": np.maximum}, dict(X.items())).to_numpy()


def printed_baseline(report):
    parts = report.contents["Equation"]
    return parts[-1].shown.astype(float).set_index(parts[-1].shown.columns[0])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("cox-i", {"entry": "E", "strata": "site", "splines": ["age"]}),
        ("weibull", {"splines": ["age"], "weights": "n", "params": {"imputations": 2}}),
        ("alasso", {"params": {"baseline": "step", "theta": 1.0}}),
    ],
)
def test_the_printed_equation_reproduces_predict(model, options):
    table = made_up_table(120, delayed="entry" in options)
    table.loc[::11, "b"] = np.nan
    if "weights" in options:
        table["n"] = np.resize([1, 2], len(table))
    report = ib.report(table, model, times=[9], **QUICK, **ROLES, **options)
    baseline, start = printed_baseline(report), 4 * ("entry" in options)
    columns = ("H, site = " + table["site"]) if "strata" in options else ["H"] * len(table)
    hazard = baseline.loc[[8, 9, 12], columns] - (
        baseline.loc[start, columns].to_numpy() if start else 0
    )
    risk = 1 - np.exp(-hazard.to_numpy().T * np.exp(evaluate(report, table, "LP"))[:, None])
    fitted = ib.fit(table, model, quiet=True, **ROLES, **options)
    predicted = ib.predict(fitted, table, [8, 9, 12], event_free_at=start, quiet=True)
    survival = predicted[["survival_8", "survival_9", "survival_12"]].to_numpy()
    assert risk == pytest.approx(1 - survival, abs=1e-5)
    if model == "weibull":
        scale, shape = map(float, re.findall(r"\(t / (\S+)\)\^(\S+)", report.equation)[0])
        assert (9 / scale) ** shape == pytest.approx(baseline.loc[9, "H"], rel=1e-5)
        assert f"{table['n'].sum()} people" in report.methods


def test_with_deaths_each_transition_has_ratios_and_the_equation_gives_absolute_risk():
    drawn = ib.simulate("death-linear", n=250, p=6)
    table = drawn.X[["x1", "x2"]].assign(**pd.DataFrame(drawn.y), w=np.resize([1, 2.5], len(drawn)))
    table.loc[::20, "x2"] = np.nan
    options = {name: name for name in ("left", "right", "entry", "end", "died")}
    options |= {"weights": "w", "splines": ["x1"], "params": {"imputations": 2}, "quiet": True}
    report = ib.report(table, "illness-death", times=[88], **QUICK | options)
    fitted = ib.fit(table, "illness-death", **options)
    ratios = report.tables()["hazard_ratios"].query("predictor == 'x2'").set_index("transition")
    expected = fitted.summary().xs("x2", level="predictor")["upper"]
    assert len(ratios) == 3 and ratios["upper"].to_dict() == pytest.approx(expected.to_dict())
    assert "absolute risk" in report.methods and "Sampling weights" in report.methods
    assert len(report.tables()["joint_tests"]) == 6

    steps = printed_baseline(report).loc[70:88].diff().dropna()
    risk, healthy = 0, 1
    for onset, death in steps.to_numpy():
        a = onset * np.exp(evaluate(report, table, "LP"))
        d = death * np.exp(evaluate(report, table, "LPd"))
        risk, healthy = (
            risk + healthy * (1 - np.exp(-a - d)) * a / (a + d),
            healthy * np.exp(-a - d),
        )
    assert risk == pytest.approx(fitted.predict_risk(table, [88], 70)[:, 0], abs=1e-3)


def test_a_forest_says_that_it_has_no_ratios_and_prepared_visits_bring_their_exclusions():
    onset = np.random.default_rng(0).exponential(4, 60) - 0.4
    visits = pd.DataFrame(
        {"id": f"PT{i}", "year": t, "ill": int(t > onset[i]), "a": i % 7}
        for i in range(60)
        for t in range(5)
    )
    cohort = ib.prepare(visits, id="id", time="year", status="ill", event=1)
    report = ib.report(cohort, "rf-r", params={"n_estimators": 3}, times=[2], **QUICK)
    assert "has no hazard ratios" in report.contents["Predictors"][0] and report.equation is None
    assert "importance" in report.charts() and "n_estimators = 3" in report.methods
    assert report.tables()["flow"].to_numpy().tolist() == [
        ["In the table of visits", 60],
        ["Excluded: already had the event at the first visit", (onset < 0).sum()],
        ["Analysed", (onset >= 0).sum()],
    ]


@pytest.mark.filterwarnings("ignore:The strata")
def test_a_rare_reference_level_stratum_or_value_is_never_named():
    table = made_up_table(80).assign(dose=0.0, kind=lambda t: np.resize(["x", "y\x01"], len(t)))
    table.loc[0, ["kind", "site", "dose"]] = "Astronaut", "Atlantis", 73.21
    options = {"strata": "site", "times": [9], "params": {"l2": 1.0}}
    report = ib.report(table, "cox-i", **options, **QUICK, **ROLES)
    text = report.equation + report.methods + "".join(t.to_csv() for t in report.tables().values())
    assert "x vs a rare level" in text and "H, site = north" in text
    assert not re.search("Astronaut|Atlantis|73.21|\x01", text)


def test_only_an_untouched_report_is_replaced(tmp_path):
    page, folder = tmp_path / "r.html", tmp_path / "r_files"
    files.write_page(page, "<p>First</p>")
    files.write_folder(folder, {"a.csv": b"1", "stale.pdf": b"2"})
    (folder / "mine.csv").write_text("mine")
    files.check_page(page)
    files.write_folder(folder, {"a.csv": b"3"})
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["a.csv", "mine.csv"]
    with pytest.raises(InputError, match=r"mine\.csv' exists"):
        files.write_folder(folder, {"a.csv": b"4", "mine.csv": b"5"})
    assert (folder / "a.csv").read_text() == "3"

    # These are refused before the table, which doesn't exist, is read.
    for edited in (folder / "a.csv", page):
        edited.write_text(edited.read_text() + "my edit")
        with pytest.raises(InputError, match=f"{edited.name}' exists"):
            ib.report("absent.csv", "cox-i", out=page, **ROLES)
    (tmp_path / "s_files").mkdir()
    (tmp_path / "s_files/photo.png").write_text("mine")
    for name, message in {"s.html": "s_files' exists", "s.pdf": r"end in \.html"}.items():
        with pytest.raises(InputError, match=message):
            ib.report("absent.csv", "cox-i", out=tmp_path / name, **ROLES)


def test_small_effects_and_p_values_keep_their_digits():
    assert ratio_text(1.00004, 1.00002, 1.00006) == "1.000040 (1.000020 to 1.000060)"
    assert ratio_text(1.0004, np.nan, np.nan) == "1.00040"
    assert ratio_text(2e-9, 0, np.inf) == "2e-09 (0 to inf)"
    assert list(map(p_text, [0.0004, 0.0496, 0.2, np.nan])) == ["<0.001", "0.0496", "0.20", ""]


@given(st.floats(-4, 4), st.floats(-7, 0))
def test_a_printed_ratio_lies_strictly_between_its_printed_limits(coef, log_margin):
    exact = np.exp(coef + np.array([0, -1, 1]) * 10**log_margin)
    ratio, lower, upper = map(float, re.findall(r"[\d.]+", ratio_text(*exact)))
    assert 0 < lower < ratio < upper and ratio == pytest.approx(exact[0], rel=0.05)
