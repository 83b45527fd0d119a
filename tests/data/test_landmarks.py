"""A row for each event-free visit, and what then keeps a person's rows together."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import intervalbench as ib
from intervalbench.cli.app import app
from intervalbench.data.landmarks import usual_bands
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.errors import InputError
from support import shared
from visit_cases import landmark_rows, marker_visits

VISITS = marker_visits()
FEW = """who,year,ill,score,apoe,end,dead
A,0,0,30,,9,1
A,1,,28,,9,1
A,2,0,,4,9,1
A,2,0,20,,9,1
A,5,1,10,4,9,1
A,6,0,12,4,9,1
B,-0.5,,50,3,4,0
B,0,0,,3,4,0
B,3,0,25,3,4,0
C,0,1,15,3,2,0
"""


def few(**settings):
    return landmark_rows(pd.read_csv(io.StringIO(FEW)), covariates=["score", "apoe"], **settings)


@pytest.fixture(scope="module")
def table():
    return landmark_rows(VISITS).table


def test_each_event_free_visit_before_onset_is_a_row_with_what_was_known_by_then():
    expected = {
        "who": list("AABB"),
        "left": [2, 0, 3, 0],
        "right": [5, 3, np.inf, np.inf],
        "landmark": [0, 2, 0, 3],
        "score_first": [30, 30, np.nan, 25],
        "score_latest": [30, 20, np.nan, 25],
        "score_slope": [0, np.polyfit([0, 1, 2], [30, 28, 20], 1)[0], np.nan, 0],
        "apoe": [np.nan, 4, 3, 3],
    }
    cohort = few()
    found = cohort.table.drop(columns="prepared_with")
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected), check_dtype=False)
    assert list(cohort.excluded["who"]) == ["C"]
    assert list(cohort.analysed) == [True, True, True, False]


def test_death_and_last_news_count_from_each_visit():
    cohort = few(died="dead", end="end")
    assert cohort.outcomes[["end", "died"]].values.tolist() == [[9, 1], [7, 1], [4, 0], [1, 0]]
    assert cohort.analysed.all()


def test_slopes_are_least_squares_and_only_measures_have_them(table):
    assert list(table.columns[3:-1]) == [
        "landmark",
        *(f"{k}_{end}" for k in ("marker", "platelets") for end in ("first", "latest", "slope")),
        *("smoker_first", "smoker_latest", "age", "sex"),
    ]
    for row in table[table["landmark"] > 0].sample(20, random_state=0).itertuples():
        seen = VISITS[(VISITS["who"] == int(row.who)) & (VISITS["year"] <= row.landmark)]
        assert row.marker_slope == pytest.approx(np.polyfit(seen["year"], seen["marker"], 1)[0])
        assert (row.age, row.smoker_latest) == tuple(seen.iloc[-1][["age", "smoker"]])


@settings(max_examples=5, phases=[Phase.generate])
@given(st.integers(0, 2**31), st.floats(0, 4))
def test_nothing_after_a_visit_changes_its_row_or_whether_it_has_one(seed, cut):
    rng, visits = np.random.default_rng(seed), marker_visits(40, seed % 5)
    for name in ("marker", "smoker", "sex"):
        visits[name] = visits[name].mask(rng.random(len(visits)) < 0.2)
    later, changed = visits["year"] > cut, visits.copy()
    for name in ("ill", "marker", "platelets", "smoker"):
        changed.loc[later, name] = rng.permutation(visits.loc[later, name].to_numpy())
    changed = changed[~later | (rng.random(len(later)) < 0.8)].sample(frac=1, random_state=0)
    # Which columns the table has is decided from all rows, so here they are named.
    keep = ["marker", "platelets", "smoker", "age", "sex"]
    tables = (landmark_rows(each, keep=keep).table for each in (visits, changed))
    rows = [each[each["landmark"] <= cut] for each in tables]
    before, after = (each.drop(columns=["left", "right"]).reset_index(drop=True) for each in rows)
    pd.testing.assert_frame_equal(before, after, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reversions": "exclude"}, "whether the person reverts later"),
        ({"age": "score", "origin": 5}, "times run from each visit"),
        ({"rename": {"apoe": "landmark"}}, "'landmark' would appear twice"),
    ],
)
def test_settings_that_cannot_go_with_landmarks_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        few(**options)


def test_a_missing_code_cannot_get_into_a_slope():
    second = VISITS.index[(VISITS["year"] > 0) & (VISITS["ill"] == 0)][:3]
    coded = VISITS.assign(marker=VISITS["marker"].mask(VISITS.index.isin(second), 99))
    with pytest.raises(InputError, match=r"'marker' looks like a code.*--missing 99"):
        landmark_rows(coded)
    assert landmark_rows(coded, missing=[99]).table["marker_slope"].abs().max() < 3


def test_columns_that_come_from_the_future_are_left_out():
    visits = marker_visits(400)
    by_person = visits.groupby("who")
    future = {
        "ever": by_person["ill"].transform("max"),
        "coming": by_person["ill"].shift(-1),
        "seen": by_person["year"].transform("size"),
        "visit_id": np.random.default_rng(0).permutation(len(visits)),
    }
    assert set(landmark_rows(visits.assign(**future)).dropped) == set(future)


def assert_split_by_person(source, people, **keywords):
    (dataset,) = dataset_spec(source, **keywords).build(Path(), 0)
    cohort = dataset.cohort
    assert len(set(cohort.groups)) == people
    assert {"landmark", "platelets_first", "marker_slope"} < set(cohort.X)
    assert not {"who", "prepared_with"} & set(cohort.X)
    for split in dataset.splits:
        train, test = dataset.load(split)
        assert not set(train.groups) & set(test.groups)
        assert np.array_equal(test.landmarks, test.X["landmark"])
    return dataset


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_prepared_file_keeps_its_people_together_with_no_options(suffix, tmp_path, capsys):
    VISITS.to_csv(tmp_path / "visits.csv", index=False)
    out = tmp_path / f"rows.{suffix}"
    options = "--id who --time year --status ill --event 1 --landmarks --out"
    app(
        ["prepare", str(tmp_path / "visits.csv"), *options.split(), str(out)], standalone_mode=False
    )
    assert "one for each event-free visit" in capsys.readouterr().out
    dataset = assert_split_by_person(out, 150)
    assert dataset.cohort.prepared_with == landmark_rows(VISITS).preparation
    assert not any("is left out" in note for note in dataset.notes)


def test_people_stay_together_however_the_table_is_edited(table):
    assert_split_by_person(table.iloc[::-1, ::-1], 150, left="left", right="right", drop="who")
    assert_split_by_person(table.drop(columns="prepared_with").rename(columns={"who": "id"}), 150)
    assert_split_by_person(table.drop(columns="prepared_with"), 150, group="who")
    assert_split_by_person(table.assign(site=table["who"].str[-1]), 10, group="site")
    for edited in (table.drop(columns="who"), table.drop(columns="prepared_with")):
        with pytest.raises(InputError, match="must stay together"):
            dataset_spec(edited).build(Path(), 0)
    with pytest.raises(InputError, match="not the same in all the rows of one 'who'"):
        dataset_spec(table, group="smoker_latest").build(Path(), 0)
    with pytest.raises(InputError, match="is not as `prepare --landmarks` wrote it"):
        dataset_spec(table.assign(prepared_with='{"id": 3}')).build(Path(), 0)


def test_an_external_cohort_of_late_visits_takes_its_people_out_of_training(table):
    spec = dataset_spec(table, split={"external": {"where": {"smoker_latest": "yes"}}})
    (dataset,) = spec.build(Path(), 0)
    train, test = dataset.load(dataset.splits[0])
    assert not set(train.X["platelets_first"] + train.X["marker_first"]) & set(
        test.X["platelets_first"] + test.X["marker_first"]
    )
    assert np.array_equal(test.landmarks, test.X["landmark"])


def test_a_leak_that_is_added_to_the_table_is_still_found(table):
    cohort, notes, _ = dataset_spec(table.assign(later=np.isfinite(table["right"]))).training(
        Path()
    )
    assert "later" not in cohort.X
    assert any("'later' tells who had the event" in note for note in notes)


@pytest.mark.parametrize(
    ("name", "options", "leaks"),
    [
        ("paquid", {"time": "age", "status": "demented_at_visit"}, {"dem", "agedem"}),
        ("pbc", {"time": "day", "status": "ascites"}, {"futime", "status"}),
    ],
)
def test_real_visits_raise_no_false_alarm(name, options, leaks):
    cohort = ib.prepare(
        shared(f"data/{name}_visits.csv"), id="id", event=1, landmarks=True, **options
    )
    assert set(cohort.dropped) == leaks
    assert list(dataset_spec(cohort.table).training(Path())[0].X) == list(cohort.covariates)


def test_bands_are_round_and_have_enough_people():
    landmarks, person = np.tile(np.arange(0, 21.0), 30), np.arange(30).repeat(21)
    bands = usual_bands(landmarks, person)
    assert [bands.label(k) for k in range(5)] == ["0", "(0, 5]", "(5, 10]", "(10, 15]", "> 15"]
    assert bands.of(np.array([0, 0.1, 5, 5.1, 99])).tolist() == [0, 1, 1, 2, 4]
    assert usual_bands(landmarks[:210], person[:210]).edges.tolist() == [0]
