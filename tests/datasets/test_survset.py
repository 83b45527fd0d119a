"""Only sets whose names begin with A to M are opened. The others are kept for validation."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intervalbench as ib
from intervalbench.cli.commands.datasets import datasets
from intervalbench.data.outcomes import has_event
from intervalbench.data.settings import validated
from intervalbench.data.survset import survset_cohort
from intervalbench.datasets import DatasetSpec
from intervalbench.errors import InputError

LOADER = pytest.importorskip("SurvSet.data").SurvLoader()


def original(name):
    with warnings.catch_warnings(action="ignore"):
        return LOADER.load_dataset(name)["df"]


def build(seed=0, **entry):
    return validated(DatasetSpec, entry, "entry").build(Path(), seed)


@pytest.mark.parametrize("name", ["Aids2", "follic", "grace"])
def test_each_real_time_lies_in_its_interval_and_censored_rows_keep_theirs(name):
    source, y = original(name), survset_cohort(name, 0).cohort.y
    time, event = source["time"].to_numpy(), source["event"].to_numpy() > 0
    assert (has_event(y) == event).all() and y["left"][~event] == pytest.approx(time[~event])
    assert ((y["left"] <= time) & (time <= y["right"]) & (y["left"] < y["right"]))[event].all()


def test_the_width_of_an_interval_says_nothing_of_the_person():
    _, cohort, _ = survset_cohort("Framingham", 0)
    source = original("Framingham")
    gap = source["time"][source["event"] == 1].median() / 2
    later = has_event(cohort.y) & (source["time"].to_numpy() > 1.5 * gap)
    width = (cohort.y["right"] - cohort.y["left"])[later] / gap
    assert [width.min(), width.max()] == pytest.approx([0.5, 1.5], abs=0.02)
    assert abs(np.corrcoef(width, cohort.X["num_age"][later])[0, 1]) < 0.1


def test_the_seed_decides_the_visits_whatever_the_letter_case():
    one, same, other = (
        survset_cohort(*each) for each in [("GBSG2", 1), ("gbsg2", 1), ("GBSG2", 2)]
    )
    assert (one.cohort.y == same.cohort.y).all() and (one.cohort.y != other.cohort.y).any()


def test_a_data_set_is_labelled_and_credited_whatever_it_is_called():
    (plain,) = build(survset="melanoma")
    assert plain.name == "SurvSet Melanoma (simulated visits)" and not plain.synthetic
    assert "Drysdale" in plain.notes[1] and "MASS/html/Melanoma" in plain.notes[1]
    names = [each.name for each in build(survset=["burn", "cgd"], name="small")]
    assert names == ["small burn (simulated visits)", "small cgd (simulated visits)"]


def test_both_eyes_stay_together_and_dropped_columns_go():
    (dataset,) = build(survset="diabetes", drop="fac_adult")
    train, test = dataset.load(dataset.splits[0])
    assert not set(train.groups) & set(test.groups) and len(test) == 2 * len(set(test.groups))
    assert list(train.X) == ["num_agedx", "fac_trteye", "fac_treat"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"survset": "heart"}, "vary over time"),
        ({"survset": "colom"}, "Did you mean 'colon'"),
        ({"survset": ["cancr", "Melanoma"]}, r"mean 'cancer'\? `intervalbench datasets` lists"),
        ({"survset": "colon", "drop": "height"}, "height"),
        ({"survset": "colon", "left": "time"}, "goes with `table`"),
    ],
)
def test_what_cannot_be_used_is_refused(entry, words):
    with pytest.raises(InputError, match=words):
        build(**entry)


def test_a_written_file_is_the_study_s_cohort_and_says_that_visits_are_simulated(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    datasets("survset-diabetes", seed=3)
    written = pd.read_csv("survset-diabetes_simulated_visits.csv")
    assert list(written)[:3] == ["id", "left", "right"]
    assert written["right"].to_numpy() == pytest.approx(
        build(3, survset="diabetes")[0].cohort.y["right"]
    )


def test_without_the_extra_the_list_and_the_error_say_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "SurvSet.data", None)
    datasets()
    assert "intervalbench[survset]" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"pip install 'intervalbench\[survset\]'"):
        ib.load_dataset("survset-colon")
