import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from intervalbench.data.settings import validated
from intervalbench.data.simulations import simulate
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError

TABLE = {"table": "eyes.csv", "left": "left", "right": "right", "group": "id"}


def eyes(n=120, seed=0):
    cohort = simulate("s1", n, seed=seed)
    frame = cohort.X.iloc[:, :3].assign(left=cohort.y["left"], right=cohort.y["right"])
    return frame.assign(id=np.arange(n) // 2, sex=np.resize(["F", "F", "M", "M"], n))


def build(folder, seed=0, **entry):
    return validated(DatasetSpec, entry, "entry").build(folder, seed)


@pytest.fixture
def folder(tmp_path):
    eyes().to_csv(tmp_path / "eyes.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("split", "people"),
    [({"folds": 3, "repeats": 2}, 20), ({"monte_carlo": 6, "test_fraction": 0.1}, 6)],
)
def test_every_split_is_by_person_and_differs(folder, split, people):
    (dataset,) = pickle.loads(pickle.dumps(build(folder, **TABLE, split=split)))
    (folder / "eyes.csv").unlink()
    tested = set()
    for name in dataset.splits:
        train, test = dataset.load(name)
        assert not set(train.groups) & set(test.groups)
        assert (len(train) + len(test), len(set(test.groups))) == (120, people)
        tested.add(frozenset(test.groups))
    assert len(tested) == 6


@pytest.mark.parametrize(
    ("entry", "key"),
    [(TABLE, "monte_carlo"), ({"simulate": {"scenario": "s1", "n": 50}}, "replicates")],
)
def test_more_splits_keep_the_old_ones(folder, entry, key):
    few, many = (build(folder, **entry, split={key: count})[0] for count in (2, 5))
    (cut,) = DatasetSpec(**entry, split={key: 5}).at_most(2).build(folder, 0)
    assert few.fingerprint == many.fingerprint == cut.fingerprint
    assert few.splits == many.splits[:2] == cut.splits
    np.testing.assert_array_equal(few.load(few.splits[1])[1].y, many.load(few.splits[1])[1].y)
    assert build(folder, seed=1, **entry, split={key: 2})[0].fingerprint != few.fingerprint


def test_the_fingerprint_follows_content_and_not_form(folder):
    def of(frame, name, **options):
        frame.to_csv(folder / name, **options)
        return build(folder, **TABLE | {"table": name})[0].fingerprint

    frame = eyes()
    clean = of(frame, "a.csv", index=False)
    assert of(frame, "b.csv", sep=";", decimal=",") == clean
    frame.loc[7, "x1"] += 1e-9
    assert of(frame, "a.csv", index=False) != clean


def test_simulation_lists_multiply_out_with_independent_test_draws():
    datasets = build(Path(), simulate={"scenario": ["s1", "S4"], "p": [20, 50]})
    assert [each.name for each in datasets] == ["s1 p=20", "s1 p=50", "s4 p=20", "s4 p=50"]
    train, test = datasets[0].load("replicate 1", ("X2",))
    assert train.X.shape == test.X.shape == (1000, 1)
    assert not set(train.event_time) & set(test.event_time)


def test_external_cohorts_from_rows_and_from_a_mapped_file(folder):
    # Person 49 has one eye in each version.
    eyes().assign(version=np.where(np.arange(120) < 99, 2, 3)).to_csv(folder / "eyes.csv")
    other = eyes(40, seed=1)
    other.assign(sex=other["sex"].str.lower()).rename(columns={"x1": "z"}).to_csv(folder / "o.csv")
    external = [{"where": {"version": 3}}, {"table": "o.csv", "columns": {"x1": "z"}}]
    (dataset,) = build(folder, **TABLE, split={"external": external})
    assert dataset.splits == ("version=3", "o")
    assert [len(each) for each in dataset.load("version=3")] == [98, 21]
    test = dataset.load("o")[1]
    pd.testing.assert_frame_equal(test.X.astype({"sex": str}), other[["x1", "x2", "x3", "sex"]])


def test_a_copy_of_training_people_is_never_external(folder):
    eyes().head(20).to_csv(folder / "copy.csv")
    train, test = build(folder, **TABLE, split={"external": "copy.csv"})[0].load("copy")
    assert (len(train), len(test)) == (100, 20)


def test_an_external_file_must_code_its_predictors_alike(folder):
    eyes(seed=1).assign(sex=1).to_csv(folder / "o.csv")
    with pytest.raises(InputError, match="not a level of the training cohort"):
        build(folder, **TABLE, split={"external": "o.csv"})
    eyes(seed=1).assign(x3=np.resize([0.5, -99], 120)).to_csv(folder / "o.csv")
    with pytest.raises(InputError, match=r"o\.csv: '-99.0' in column 'x3' looks like a code"):
        build(folder, **TABLE, split={"external": "o.csv"})
    assert build(folder, **TABLE, keep="x3", split={"external": "o.csv"})
    eyes(seed=1).drop(columns="x2").to_csv(folder / "o.csv")
    with pytest.raises(InputError, match=r"lacks the predictor\(s\) x2"):
        build(folder, **TABLE, split={"external": "o.csv"})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "exactly one of"),
        (TABLE | {"splits": {}}, "splits: there is no such key. Did you mean 'split'"),
        (TABLE | {"split": {"folds": 5, "monte_carlo": 2}}, "choose one"),
        (TABLE | {"split": {"replicates": 2}}, "only simulations"),
        (TABLE | {"split": {"folds": 1000, "repeats": 1000}}, "Too many splits"),
        (TABLE | {"split": {"folds": 61}}, "60 people are too few"),
        ({"simulate": {"scenario": "s1"}, "left": "L"}, "`left` goes with `table`"),
        ({"simulate": {"scenario": "s1", "p": 1497, "n": 100}}, "calibrated"),
        ({"public": "ared"}, "Did you mean 'areds'"),
    ],
)
def test_a_bad_entry_is_refused(folder, entry, message):
    with pytest.raises(InputError, match=message):
        build(folder, **entry)


def test_the_example_says_that_its_visits_are_simulated():
    (dataset,) = build(Path(), example="gbsg2")
    assert "simulated visits" in dataset.name
    assert np.isfinite(dataset.cohort.y["right"]).sum() == 299


def people_numbered_from_1(n, seed):
    return eyes(n, seed).assign(id=np.arange(n) + 1)


def training_rows(folder, training, other, **external):
    training.to_csv(folder / "eyes.csv", index=False)
    other.to_csv(folder / "o.csv", index=False)
    return build(folder, **TABLE, split={"external": [{"table": "o.csv", **external}]})[0].n


@pytest.mark.parametrize("columns", [["x1", "x2", "x3", "sex"], ["sex"]])
def test_people_are_recognised_by_number_though_the_files_round_differently(folder, columns):
    training = people_numbered_from_1(300, 0)[["id", "left", "right", *columns]]
    new = people_numbered_from_1(100, 1)[training.columns]
    other = pd.concat([training.head(60), new.assign(id=new["id"] + 1000)]).round(2)
    assert training_rows(folder, training, other) == 240


@pytest.mark.parametrize("order", ["id", "x1", "left"])
def test_two_studies_that_both_number_people_from_1_share_nobody(folder, order):
    training, other = (
        people_numbered_from_1(300, seed).sort_values(order).assign(id=np.arange(300) + 1)
        for seed in (0, 1)
    )
    assert training_rows(folder, training, other) == 300


def test_the_user_is_asked_when_only_some_shared_numbers_look_like_one_person(folder):
    training = people_numbered_from_1(300, 0)
    other = pd.concat([training.head(40).round(2), people_numbered_from_1(200, 1).tail(160)])
    with pytest.raises(InputError, match=r"200 id numbers .* `same_ids: true`"):
        training_rows(folder, training, other)
    kept = [training_rows(folder, training, other, same_ids=each) for each in (True, False)]
    assert kept == [100, 300]
