import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.analysis.figures.selection import selection_charts
from intervalbench.analysis.selection import select
from intervalbench.data.splits import MonteCarlo
from intervalbench.errors import InputError
from intervalbench.models import IntervalCox
from npmle_support import draw
from support import intervalbench

COHORT = draw("two alike rows a person", 400)


def run(**options):
    return select(COHORT.X, COHORT.y, COHORT.groups, **{"splits": 3, "workers": 1} | options)


def test_nll_chooses_the_size_unless_the_paper_s_protocol_is_asked_for():
    result = run()
    assert (result.metric, result.k) == ("nll", result.means()["nll"]["cox-i"].idxmin())


@pytest.mark.parametrize(
    ("models", "baseline"), [(["cox-i"], "step"), ({"cox-i": IntervalCox()}, "smooth")]
)
def test_scores_are_those_of_plain_fits_on_person_wise_splits(models, baseline):
    result = run(protocol="paper", seed=4, models=models)
    for row in result.scores.itertuples():
        train, test = map(COHORT.take, MonteCarlo(0.1, 4).rows(COHORT, row.split))
        columns = list(result.steps["measure"][: row.k])
        model = IntervalCox(baseline=baseline).fit(train.X[columns], train.y)
        expected = ib.evaluate(model, test.X, test.y)
        assert (row.ibs, row.nll) == pytest.approx((expected["ibs"], expected["nll"]), abs=1e-6)
    assert len(result.scores) == 3 * 5
    assert result.k == result.means()["ibs"]["cox-i"].idxmin() == len(result.measures)


def test_only_the_paper_protocol_finds_signal_in_noise():
    y = draw("irregular visits", 120).y
    noise = np.random.default_rng(0).binomial(2, 0.3, (120, 60))
    options = {"k": 5, "pool": 6, "metric": "concordance", "splits": 12, "test_fraction": 0.3}
    nested, paper = (
        select(noise, y, protocol=name, workers=1, **options).means()["concordance"].iloc[-1]
        for name in ("nested", "paper")
    )
    assert nested < 0.56 < 0.6 < paper


def test_the_default_is_nested_and_the_first_model_chooses():
    seen = []
    result = run(
        models={"ridge": IntervalCox(5), "plain": IntervalCox()},
        metric="concordance",
        progress=lambda *at: seen.append(at),
    )
    assert result.protocol == "nested" and seen[-1] == (3, 3)
    assert result.k == result.means()["concordance"]["ridge"].idxmax()
    assert result.steps["stability"].iloc[0] == 1
    charts = selection_charts(result)
    assert list(charts) == ["ibs", "p_within", "p_before", "concordance"]
    assert [len(chart.panels) for chart in charts.values()] == [1, 3, 1, 1]
    assert list(charts["ibs"].panels[0].marks[1].y) == list(result.means()["ibs"]["plain"])


def test_fits_with_no_maximum_are_scored_and_counted():
    X = COHORT.X[["a"]].assign(rare=np.isinf(COHORT.y["right"]) & (COHORT.X["d"] > 1))
    result = select(X, COHORT.y, demote=["rare"], splits=2, workers=1)
    assert list(result.scores["converged"]) == [True, False] * 2
    assert result.scores["ibs"].notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "papr"}, "Did you mean 'paper'"),
        ({"metric": "mse"}, "Unknown metric"),
        ({"models": ["cox"]}, "Unknown model"),
        ({"test_fraction": 1}, "between 0 and 1"),
        ({"splits": 0}, "1 or more"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_a_model_that_declines_entry_times_is_refused_at_once():
    cohort = draw("delayed entry", 50)
    with pytest.raises(InputError, match="'rf-r' can't take entry"):
        select(cohort.X, cohort.y, models=["cox-i", "rf-r"])


def test_the_command_gives_the_same_scores_in_two_processes(tmp_path):
    table = COHORT.X.assign(id=COHORT.groups, left=COHORT.y["left"], right=COHORT.y["right"])
    table.rename(columns={"c": "=c"}).to_csv(tmp_path / "cohort.csv", index=False)
    options = "--left left --right right --group id --positive b --splits 3 --workers 2"
    done = intervalbench("select", "cohort.csv", *options.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected, out = run(signs={"b": 1}), tmp_path / "selection"
    assert f"K = {expected.k} has the best nll" in done.stdout
    assert list(pd.read_csv(out / "scores.csv")["ibs"]) == pytest.approx(
        list(expected.scores["ibs"])
    )
    assert "'=c" in list(pd.read_csv(out / "ranking.csv")["measure"])
    assert {path.stem for path in out.glob("*.pdf")} == {"ibs", "nll", "p_before", "p_within"}
