import numpy as np
import pandas as pd
import pytest

from intervalbench.data.roles import Roles, to_cohort
from intervalbench.data.simulations import simulate
from intervalbench.data.tables.files import from_frame
from intervalbench.errors import InputError

N = 200
COHORT = simulate("s1", N)
LEFT, RIGHT = COHORT.y["left"], COHORT.y["right"]
EVENT = np.isfinite(RIGHT)
RNG = np.random.default_rng(0)


def read(columns, **roles):
    table = from_frame(COHORT.X.assign(left=LEFT, right=RIGHT).assign(**columns), "t")
    return to_cohort(table, Roles(left="left", right="right", **roles)), table.notes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", RNG.random(N)),
        ("nr", RNG.permutation(N) + 1),
        ("code", [f"P{j}" for j in range(N)]),
        ("barcode", RNG.choice(90_000, N, replace=False) + 100_000),
        ("amd", EVENT.astype(int)),
        ("kind", np.where(EVENT, "interval", "right")),
        ("diagnosed", np.where(EVENT, RNG.random(N), np.nan)),
        ("status", RNG.integers(3, size=N)),
        ("l", LEFT),
        ("r", RIGHT),
        ("months", np.round(12 * np.where(EVENT, RIGHT, LEFT), 1)),
        ("truth", COHORT.event_time),
        ("seen", ["2010-03-04", "2011-01-01"] * (N // 2)),
    ],
)
def test_an_identifier_or_outcome_is_left_out_with_a_note(name, values):
    cohort, notes = read({name: values})
    assert list(cohort.X) == list(COHORT.X)
    assert f"'{name}'" in notes[0]


def test_ordinary_predictors_stay():
    columns = {
        "lipid": RNG.random(N),
        "age": np.sort(RNG.integers(50, 90, N)),
        "platelets": RNG.integers(100, 600, N),
        "age_at_entry": RNG.uniform(50, 90, N),
        "marital_status": RNG.choice(["single", "married"], N),
        "marker": COHORT.event_time + RNG.normal(0, 0.1, N),
    }
    cohort, notes = read(columns)
    assert set(columns) < set(cohort.X) and not notes


def test_keep_overrides():
    assert "status" in read({"status": RNG.integers(3, size=N)}, keep="STATUS")[0].X


@pytest.mark.parametrize("name", ["id", "who"])
def test_repeated_ids_need_a_decision(name):
    ids = {name: np.arange(N) // 2}
    with pytest.raises(InputError, match=f"--group {name}"):
        read(ids)
    assert pd.unique(read(ids, group=name)[0].groups).size == N // 2


def test_an_unnamed_entry_column_needs_a_decision():
    with pytest.raises(InputError, match="--entry entry"):
        read({"entry": LEFT / 2})
    assert read({"entry": LEFT / 2}, entry="entry")[0].y["entry"].any()


def test_a_status_column_with_no_open_right_end_is_refused():
    with pytest.raises(InputError, match="every row counts as an event"):
        read({"right": np.where(EVENT, RIGHT, LEFT + 0.1), "event": EVENT})
