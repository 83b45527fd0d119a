"""Each command that reads a table gives the same results however the outcome is laid out."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from intervalbench.cli.app import app

N = 120
RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=N), "z": RNG.normal(size=N)})
EXAMINED = RNG.integers(200, 3000, N)
ILL = 1500 * RNG.weibull(2, N) * np.exp(-X["x"] / 2) <= EXAMINED
CLEAR = np.where(ILL, 0, EXAMINED)
ENROLLED = pd.Timestamp("2005-01-01") + pd.to_timedelta(RNG.integers(2000, size=N), "D")


def dates(days):
    return (ENROLLED + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y")


DATED = X.assign(start=dates(0), seen=dates(EXAMINED), dx=np.where(ILL, "AD", "CN"))
LAYOUTS = {
    "--left L --right R": X.assign(L=CLEAR / 365.25, R=np.where(ILL, EXAMINED / 365.25, np.inf)),
    "--left clear --right seen --origin start --event dx=AD": DATED.assign(clear=dates(CLEAR)),
    "--left seen --origin start --event dx=AD --current-status": DATED,
}


@pytest.mark.parametrize(
    "command",
    [
        "check --model weibull --times 4 --folds 2 --repeats 0",
        "select --k 2 --splits 2 --workers 1",
        "subgroups --model weibull --time 4 --n-groups 2",
    ],
)
def test_dates_and_a_status_give_the_report_that_two_times_do(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Drawing the figures would take most of the test's time.
    monkeypatch.setattr("intervalbench.charts.drawing.FORMATS", ())
    reports = []
    for options, table in LAYOUTS.items():
        table.to_csv("cohort.csv", index=False)
        result = CliRunner().invoke(app, f"{command} cohort.csv {options}", catch_exceptions=False)
        assert f"{ILL.sum()} left-censored" in result.stderr
        reports.append(result.stdout)
    assert reports[0] and reports[0] == reports[1] == reports[2]
