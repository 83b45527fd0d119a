import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from death_cases import ConstantHazards, every_kind_of_row, paq1000
from intervalbench.cli.app import app
from intervalbench.models import IllnessDeath, WeibullAFT
from intervalbench.models.adapter import adapted


class KnownHazards(ConstantHazards):
    takes_death = True

    def fit(self, X, y):
        return self


@pytest.fixture(scope="module")
def paquid_model():
    return IllnessDeath("weibull").fit(*paq1000())


def test_states_and_risk_match_the_closed_form_from_each_rows_start():
    X, start = pd.DataFrame({"x": np.arange(12.0)}), np.linspace(0, 1.5, 12)
    model = adapted(KnownHazards(0.3, 0.2, 0.9)).fit(X, every_kind_of_row())
    found = ib.predict(model, X, [2], start, quiet=True)
    healthy = np.exp(-0.5 * (2 - start))
    ill = 0.3 / 0.4 * (healthy - np.exp(-0.9 * (2 - start)))
    expected = {"survival": healthy, "risk": 0.6 * (1 - healthy), "healthy": healthy, "ill": ill}
    expected["dead"] = 1 - healthy - ill
    assert list(found) == [*(f"{name}_2" for name in expected), "median", "flag"]
    np.testing.assert_allclose(found.iloc[:, :5].T, list(expected.values()))
    np.testing.assert_allclose(found["median"], start + np.log(2) / 0.5, rtol=1e-6)


def test_the_command_gives_a_mans_risk_in_paq1000_and_draws_it(paquid_model, tmp_path, capsys):
    ib.save_model(paquid_model, tmp_path / "m")
    (tmp_path / "new.csv").write_text("id,certif,gender,age\na,1,1,70\n")
    line = f"predict {tmp_path}/m {tmp_path}/new.csv --times 90 --event-free-at age"
    app([*line.split(), "--plot", str(tmp_path / "states.svg")], standalone_mode=False)
    out, err = capsys.readouterr()
    row = dict(zip(*(text.split(",") for text in out.splitlines()), strict=True))
    risk = paquid_model.predict_risk(pd.DataFrame({"certif": [1], "gender": [1]}), [90], 70)
    assert float(row["risk_90"]) == pytest.approx(risk[0, 0]) == pytest.approx(0.195, abs=0.005)
    assert "allows for death" in err and "time 0" not in err
    assert "Dead after onset" in (tmp_path / "states.svg").read_text()


def test_the_stack_fills_the_panel_and_its_line_is_the_risk(paquid_model):
    found = ib.predict(paquid_model, paq1000()[0][:9], [paquid_model.horizon_], 70, quiet=True)
    panels = found._chart().panels
    *bands, line, low, high = panels[0].marks
    assert len(panels) == 6 and all((band.high - band.low > -1e-12).all() for band in bands)
    np.testing.assert_allclose(sum(band.high - band.low for band in bands), 1)
    drawn = [each.y[-1] for each in (line, low, high)]
    assert drawn == pytest.approx(found.filter(like="risk").iloc[0].tolist(), abs=1e-3)


def test_notes_say_what_the_risk_supposes(paquid_model):
    from_birth = ib.predict(paquid_model, {"certif": 0, "gender": 1}, [90], quiet=True)
    assert any("count from time 0" in note for note in from_birth.attrs["notes"])
    cohort = ib.simulate("example", n=100)
    without = ib.predict(WeibullAFT().fit(cohort.X, cohort.y), cohort.X, [1], quiet=True)
    assert "supposes that nobody dies" in without.attrs["notes"][0]


def test_times_before_the_event_free_time_are_flagged(paquid_model):
    people = {"certif": [1, 0], "gender": [1, 0]}
    waits = ib.predict(paquid_model, people, [5, 10], [70, 85], quiet=True)
    assert waits.filter(like="risk").to_numpy() == pytest.approx(0, abs=1e-12)
    assert any("for 5 more after 70, ask for 75" in note for note in waits.attrs["notes"])
    ages = ib.predict(paquid_model, people, [80, 90], [80, 85], quiet=True)
    assert ages["flag"].tolist() == ["", "time 80 is not after the event-free time, 85"]
