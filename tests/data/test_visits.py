import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from intervalbench.data.outcomes import intervals
from intervalbench.data.settings import validated
from intervalbench.data.tables import read_table
from intervalbench.data.tables.files import from_frame
from intervalbench.data.visits import Recipe, prepare
from intervalbench.data.visits.recipe import parse_recipe, preset_text
from intervalbench.errors import InputError
from intervalbench.models import Turnbull
from support import shared

INF = np.inf
KEYS = {"id": "id", "time": "t", "status": "dx", "event": "dementia", "max_level": 1}


def visits(**histories):
    """One visit a year for each letter: M for MCI, D for dementia, C for normal, - for blank."""
    states = {"M": "MCI", "D": "dementia", "C": "CN", "-": None}
    rows = [
        (who, float(t), states[s]) for who, story in histories.items() for t, s in enumerate(story)
    ]
    return pd.DataFrame(rows, columns=["id", "t", "dx"])


def prepared(frame, folder=None, **keys):
    return prepare(from_frame(frame, "visits"), folder=folder, **KEYS | keys)


def outcomes(result):
    return dict(zip(result.ids["id"], map(tuple, result.outcomes.to_numpy()), strict=True))


def paquid(**keys):
    recipe = Recipe(id="id", time="age", status="demented_at_visit", event=1, **keys)
    return prepare(read_table(shared("data/paquid_visits.csv")), recipe)


def test_the_known_small_case():
    frame = visits(A="MMD", B="M-M", C="M-D")
    frame.loc[2, "t"] = 2.5
    assert outcomes(prepared(frame)) == {"A": (1, 2.5), "B": (2, INF), "C": (0, 2)}


@given(st.lists(st.text("MD-", min_size=1, max_size=6), max_size=6), st.randoms())
def test_intervals_match_a_walk_through_each_history_in_any_row_order(stories, random):
    stories = {f"p{j}": story for j, story in enumerate(["MD", *stories])}
    expected = {}
    for who, story in stories.items():
        story = story.lstrip("-")
        if story.startswith("M"):
            onset = story.index("D") if "D" in story else INF
            expected[who] = (story.partition("D")[0].rindex("M"), onset)
    frame = visits(**stories)
    rows = [*frame.index, *frame.index[:3]]
    random.shuffle(rows)
    assert outcomes(prepared(frame.loc[rows])) == expected


def test_a_spreadsheets_day_numbers_are_dates():
    frame = visits(A="MD").assign(visit_date=[40179, 41640])
    assert outcomes(prepared(frame, time="visit_date")) == {"A": (0, 4)}


def test_each_exclusion_has_its_reason():
    frame = visits(ok="MD", normal="CM", blank="--", back="MDM", clash="MD", undated="MD")
    frame.loc[len(frame) - 1, "t"] = np.nan
    frame.loc[len(frame)] = "clash", 1, "MCI"
    result = prepared(frame, baseline={"dx": "mci"}, event_free=["CN", "MCI"], reversions="exclude")
    reasons = dict(result.excluded.to_numpy())
    assert list(outcomes(result)) == ["ok"]
    words = {"normal": "not mci", "blank": "no visit", "back": "reverted", "clash": "disagree"}
    assert all(word in reasons[who] for who, word in (words | {"undated": "no time"}).items())


def test_other_statuses_are_never_assumed_to_be_event_free():
    with pytest.raises(InputError, match="--event-free"):
        prepared(visits(A="CMD"))
    with pytest.raises(InputError, match=r"Row 1 of visits: 'CN'.*unknown status"):
        prepared(visits(A="CMD"), event_free="MCI")


def test_on_the_age_scale_entry_is_delayed_unless_the_recipe_says_otherwise():
    frame = visits(go="MMD", late="MM", prevalent="DD", refused="D").assign(age=70)
    frame["phase"] = np.where(frame["id"].isin(["go", "refused"]), "GO", "first")
    scale = {"age": "age", "origin": 55, "unit": "years"}
    result = prepared(frame, truncated={"phase": "GO"}, **scale)
    assert outcomes(result) == {"go": (15, 16, 17), "late": (0, 16, INF), "prevalent": (0, 0, 15)}
    with pytest.raises(InputError, match="picks nobody"):
        prepared(frame, truncated={"phase": "ADNI-GO"}, **scale)
    by_status = {"baseline": {"dx": "MCI"}}
    as_in_adni = {"truncated": {"phase": "GO"}, "prevalent": "left-censor"}
    for rule in ({}, {"prevalent": "exclude"}, by_status, as_in_adni | by_status):
        assert prepared(frame, **scale, **rule).outcomes["entry"].tolist() == [15, 15]
    nobody = prepared(frame, prevalent="left-censor", **scale)
    assert list(nobody.outcomes) == ["left", "right"]
    assert outcomes(nobody)["refused"] == (0, 15)


def test_covariates_are_joined_recoded_and_filtered(tmp_path):
    frame = visits(a="MD", b="MM", c="MD").assign(
        mmse=[28, 1, 88, 1, -4, 1], moca=[-4, 1, 20, 1, 21, 1], craft=[22, 1, 44, 1, 0, 1]
    )
    frame = frame.assign(rare=[1, 1, None, 1, None, 1], same=1)
    (tmp_path / "walk.csv").write_text("moca,mmse\n20,26\n21,27\n")
    (tmp_path / "veg.csv").write_text("RID,visit,veg\nC,bl,9\nA,m12,1\nA,bl,12\nZ,bl,3\n")
    result = prepared(
        frame,
        tmp_path,
        drop="moca",
        max_level=0.97,
        missing={"*": -4, "mmse": 88},
        join={"table": "veg.csv", "by": {"id": "RID"}, "where": {"visit": "bl"}, "columns": "veg"},
        recode={
            "mmse": {"source": "moca", "lookup": "walk.csv"},
            "craft": {"rescale": {"old": [0, 44], "new": [0, 25]}},
        },
        rename={"craft": "recall"},
    )
    expected = pd.DataFrame({"mmse": [28.0, 26, 27], "recall": [12.5, 25, 0], "veg": [12, None, 9]})
    pd.testing.assert_frame_equal(result.covariates, expected)
    assert list(result.dropped) == ["rare", "same"]
    with pytest.raises(InputError, match="disagrees with another row"):
        prepared(frame, tmp_path, join={"table": "veg.csv", "by": {"id": "RID"}, "columns": "veg"})


def test_the_nacc_preset_knows_which_88_is_missing():
    frame = pd.DataFrame({"NACCID": list("aabbcc"), "VISITYR": [2010, 2011] * 3})
    frame = frame.assign(VISITMO=3, VISITDAY=4, NACCUDSD=[3, 4, 3, 8, 3, 3])
    frame = frame.assign(TRAILB=[88, 1, 996, 1, 70, 1], NACCMMSE=[88, 1, 25, 1, 27, 1])
    recipe = Recipe.model_validate(parse_recipe(preset_text("nacc"), "nacc"))
    result = prepare(from_frame(frame, "nacc"), recipe)
    np.testing.assert_allclose(result.outcomes["right"], [365 / 365.25, INF, INF])
    np.testing.assert_array_equal(result.covariates, [[88, np.nan], [np.nan, 25], [70, 27]])


@pytest.mark.parametrize(
    ("source", "target", "keys"),
    [
        ("cav", "cav", {"time": "years", "status": "state", "event": [2, 3], "ignore": 4}),
        ("pbc", "pbc_ascites", {"time": "day", "status": "ascites", "event": 1}),
    ],
)
def test_public_intervals_are_rebuilt_from_their_visits(source, target, keys):
    recipe = Recipe(id="id", **keys)
    result = prepare(read_table(shared(f"data/{source}_visits.csv")), recipe)
    expected = pd.read_csv(shared(f"data/{target}.csv"))
    columns = ["id", "left", "right", "age"]
    np.testing.assert_allclose(result.table[columns].astype(float), expected[columns], atol=1e-4)

    expected = expected[np.isfinite(expected["right"]) | (expected["left"] > 0)]
    event, p = (
        np.isfinite(expected["right"]),
        result.tables()["characteristics"].set_index("characteristic")["P"],
    )
    welch = stats.ttest_ind(expected["age"][event], expected["age"][~event], equal_var=False)
    chi2 = stats.chi2_contingency(pd.crosstab(event, expected["sex"]), correction=False)
    assert (p["age, mean (SD)"], p["sex, n (%)"]) == (f"{welch.pvalue:.4f}", f"{chi2.pvalue:.4f}")


@pytest.mark.parametrize("scale", [{}, {"age": "age", "origin": 65}])
def test_paquid_loses_its_outcome_columns_and_is_described_as_analysed(scale):
    result = paquid(**scale)
    assert list(result.dropped) == ["agedem", "dem"]
    assert ("age" in result.covariates) == (not scale)
    assert any(note.startswith("'age'") for note in result.notes)
    described = result.tables()["characteristics"].set_index("characteristic")
    assert (len(result.table), described.loc["n", "Overall"]) == (497, "422")


def risk_by(time, result):
    y = intervals(**result.outcomes)
    return 1 - Turnbull().fit(None, y).predict_survival(None, [time])[0, 0]


def test_default_risks_are_not_lowered_by_who_enrolled_or_who_reverted():
    assert risk_by(15, paquid(age="age", origin=65)) == pytest.approx(0.087, abs=0.002)
    recipe = Recipe(id="id", time="day", unit="days", status="ascites", event=1)
    ascites = prepare(read_table(shared("data/pbc_visits.csv")), recipe)
    assert risk_by(5, ascites) == pytest.approx(0.29, abs=0.01)


@pytest.mark.parametrize(
    ("name", "starts", "is_covariate"),
    [
        ("Age", [70, 70, 70, 71], True),
        ("since_diagnosis", [0.5, 2, 3, 9], True),
        ("month", [0, 0, 0, 6], False),
        ("day", [-14, -3, -20, 0], False),
        ("year", [2001, 2003, 2004, 2009], False),
    ],
)
def test_only_a_persons_own_clock_is_a_covariate(name, starts, is_covariate):
    frame = visits(a="MD", b="MM", c="MD", d="MM")
    frame[name] = frame.pop("t") + np.repeat(starts, 2)
    expected = {name: starts} if is_covariate else {}
    assert prepared(frame, time=name).covariates.to_dict("list") == expected


def test_summaries_of_later_visits_are_no_covariates():
    rng = np.random.default_rng(0)
    stories = ["M" * rng.integers(1, 9) + "D" * rng.integers(1, 9) * (j % 2) for j in range(200)]
    frame = visits(**{f"p{j}": story for j, story in enumerate(stories)})
    person = frame["id"].factorize()[0]
    frame["t"] *= rng.uniform(0.5, 2, 200)[person]
    ill, age = person % 2, rng.uniform(60, 90, 200)[person]
    later = {
        "ever": ill | (person == 0),
        "seen_at": age + frame.groupby("id")["t"].transform("max"),
        "forms": np.bincount(person)[person],
        "cause": np.where(ill | (person == 2), rng.normal(size=len(frame)), np.nan),
        "futime": rng.normal(size=200)[person],
    }
    frame = frame.assign(age=age, strong=ill ^ (person % 5 == 0), **later)
    result = prepared(frame)
    assert (list(result.covariates), list(result.dropped)) == (["age", "strong"], list(later))
    assert "ever" in prepared(frame, keep="ever").covariates
    assert "futime" in prepared(frame, covariates="futime").covariates


@pytest.mark.parametrize("preset", ["nacc", "adnimerge"])
def test_the_mci_presets_exclude_reversions_as_their_paper_does(preset):
    assert parse_recipe(preset_text(preset), preset)["reversions"] == "exclude"


def test_an_age_is_carried_forward_from_a_visit_with_no_status():
    frame = visits(a="-MM", b="MD").assign(age=75)
    result = prepared(frame, age="age", origin=55, unit="years")
    assert outcomes(result) == {"a": (21, 22, INF), "b": (20, 20, 21)}


@pytest.mark.parametrize("code", ["1900-01-01", "9999-12-31", "9999", "-4"])
def test_a_placeholder_time_needs_a_decision(code):
    frame = visits(a="MMM", b="MD", c="MM")
    frame["t"] = [f"{2010 + t:.0f}-03-01" if len(code) > 4 else str(t) for t in frame["t"]]
    frame.loc[1, "t"] = code
    with pytest.raises(InputError, match=f"Row 2 .*--missing {code}"):
        prepared(frame)
    assert outcomes(prepared(frame, missing={"*": code}))["a"][0] == pytest.approx(2, abs=0.01)
    assert outcomes(prepared(frame, real_times=code))["a"][0] > 5


@pytest.mark.parametrize("screening", [(-4, -4, -4), (-4, -13, 0), (-14, 0, 0)])
def test_screening_visits_may_have_negative_times(screening):
    frame = visits(a="MM", b="MD", c="MM")
    frame.loc[[0, 2, 4], "t"] = screening
    assert outcomes(prepared(frame))["a"] == (1 - screening[0], INF)


def test_statuses_with_decimal_commas_match_as_numbers(tmp_path):
    frame = visits(A="MMD", B="MMM", C="MD").assign(dx=[0, 0, 0.5, 0, 0, 0, 0, 1.0])
    frame.to_csv(tmp_path / "v.csv", sep=";", decimal=",", index=False)
    recipe = validated(Recipe, KEYS | {"event": ["0.5", "1"]}, "recipe")
    found = outcomes(prepare(read_table(tmp_path / "v.csv"), recipe))
    assert found == {"A": (1, 2), "B": (2, INF), "C": (0, 1)}


def test_a_comparison_does_not_take_a_code_for_an_event():
    frame = visits(A="MMM", B="MMM", C="MM").assign(dx=[0, 0, 1, 0, 9, 0, 0, 9])
    with pytest.raises(InputError, match="List 9 under"):
        prepared(frame, event=">=1")
    assert outcomes(prepared(frame, event=">=1", ignore="9"))["B"] == (2, INF)
    assert outcomes(prepared(frame, event=[">=1", "9"]))["C"] == (0, 1)


def test_a_recoded_status_is_recoded_at_every_visit():
    frame = pd.DataFrame({"id": list("AAAABBBB"), "t": [0, 1, 2, 5, 0, 1, 3, 4]})
    frame["old_dx"] = [2, 2, 3, None, 2, 2, None, None]
    frame["dx"] = [None, None, None, 3, None, None, 2, 3]
    recode = {"dx": {"source": "old_dx", "lookup": {1: 1, 2: 2, 3: 3}}}
    result = prepared(frame, event=3, event_free=[1, 2], recode=recode)
    assert outcomes(result) == {"A": (1, 2), "B": (3, 4)}
    assert not list(result.covariates)

    words = {"dx": {"lookup": {"MCI": "no", "dementia": "yes"}}}
    for event in ("yes", "dementia"):
        assert outcomes(prepared(visits(A="MMD"), event=event, recode=words)) == {"A": (1, 2)}


@pytest.mark.parametrize(
    "sex",
    [{"SEX": [1, 2]}, {"NACCSEX": [1, 2]}, {"SEX": [1, -4], "NACCSEX": [1, 2]}],
    ids=["version 3", "version 4", "both"],
)
def test_the_nacc_preset_finds_sex_in_every_version_of_the_forms(sex):
    frame = pd.DataFrame({"NACCID": list("abab"), "VISITYR": [2024, 2024, 2025, 2025]})
    frame = frame.assign(VISITMO=3, VISITDAY=4, NACCUDSD=[3, 3, 4, 8])
    result = prepare(frame.assign(**{k: 2 * v for k, v in sex.items()}), preset="nacc")
    assert result.covariates.to_dict("list") == {"SEX": ["Male", "Female"]}


def test_python_callers_get_the_commands_checks_and_a_result_that_draws(tmp_path):
    from matplotlib.figure import Figure

    frame = visits(A="MMD", B="MM", C="D").assign(ill=lambda each: each["dx"] == "dementia")
    keys = KEYS | {"status": "ill", "event": True, "covariates": []}
    frame.to_csv(path := tmp_path / "visits.csv", index=False)
    result = prepare(frame, out=tmp_path / "out.csv", **keys)
    assert (tmp_path / "out.csv").read_text() == "id,left,right\nA,1,2\nB,1,Inf\n"
    assert result.table.equals(prepare(str(path), keys).table)
    assert result.tables()["flow"]["people"].tolist() == [3, -1, 2]
    onsets = result.plot(Figure().subplots()).lines[1].get_xdata()
    np.testing.assert_array_equal(onsets, [1, 2, np.nan])
    assert "<td>kept</td>" in result._repr_html_()
    with pytest.raises(InputError, match="one of the inputs"):
        prepare(path, out=path, **keys)
    with pytest.raises(InputError, match="Did you mean 'event_free'"):
        prepare(frame, eventfree=False, **keys)
