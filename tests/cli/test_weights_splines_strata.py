import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import intervalbench as ib
from inference_cases import cohort
from intervalbench.cli.app import app
from intervalbench.datasets.keywords import dataset_spec
from intervalbench.errors import InputError
from intervalbench.fitting.faults import fault
from intervalbench.fitting.scoring import fit_and_score
from intervalbench.models.registry import make_model

OUTCOME = {"left": "left", "right": "right"}
LIFE_TABLE = pd.DataFrame(
    {"left": range(9), "right": [*range(1, 9), None], "weight": [3, 8, 14, 22, 30, 27, 25, 18, 153]}
)


@pytest.fixture(scope="module")
def survey():
    X, y = cohort(300)
    weights = np.random.default_rng(0).uniform(1, 9, len(y))
    site = X["site"].map({"a": 11, "b": 12, "c": 13})
    return X.assign(site=site, left=y["left"], right=y["right"], w=weights)


def dataset(table, tmp_path, **keywords):
    return dataset_spec(table, **OUTCOME, **keywords).build(tmp_path, 0)[0]


def test_a_life_table_is_fitted_with_its_counts_or_not_at_all():
    fitted = ib.fit(LIFE_TABLE, "turnbull", weights="weight", quiet=True, **OUTCOME)
    assert fitted.predict_survival(None, [5])[0, 0] == pytest.approx(0.743, abs=5e-4)
    assert any("300 people" in note for note in fitted.notes)
    with pytest.raises(InputError, match="--weights weight"):
        ib.fit(LIFE_TABLE, "turnbull", quiet=True, **OUTCOME)
    with pytest.raises(InputError, match="column 'weight': the weight is missing"):
        ib.fit(LIFE_TABLE.replace(153, np.nan), "turnbull", weights="weight", **OUTCOME)


def test_whole_numbers_of_no_clear_kind_are_asked_about(survey):
    table = survey.drop(columns="x").assign(w=(1000 * survey["w"]).round())
    with pytest.raises(InputError, match="--weights-are"):
        ib.fit(table, "weibull", weights="w", quiet=True, **OUTCOME)
    fitted = ib.fit(table, "weibull", weights="w", weights_are="sampling", quiet=True, **OUTCOME)
    assert fitted.weights_are_ == "sampling"


def test_a_study_splits_counted_people_as_it_would_their_rows(tmp_path):
    repeated = LIFE_TABLE.loc[LIFE_TABLE.index.repeat(LIFE_TABLE["weight"]), ["left", "right"]]
    counted = dataset(LIFE_TABLE, tmp_path, weights="weight")
    assert counted.fingerprint == dataset(repeated, tmp_path).fingerprint


def test_a_study_weighs_its_scores_and_skips_what_cannot(survey, tmp_path):
    options = [{"drop": "w"}, {"weights": "w"}, {"weights": "w", "strata": "site"}]
    options.append({"weights": "w", "splines": "x", "strata": "site"})
    built = [dataset(survey, tmp_path, **each) for each in options]
    assert len({each.fingerprint for each in built}) == 4
    train, test = built[-1].load("fold 1", ("x",))
    rows = fit_and_score(model := make_model("cox-i"), train, test, ["nll"]).rows
    assert (model.splines, list(model.strata_)) == (["x"], ["11", "12", "13"])
    weighted = np.average(rows.values["nll"], weights=test.y["sampling_weight"])
    assert rows.scores["nll"] == pytest.approx(weighted)
    with pytest.raises(InputError) as declined:
        fit_and_score(make_model("rf-i"), train, test)
    row = fault(declined.value)
    assert row["status"] == "skipped" and "can't take sampling weights" in row["message"]


def test_the_fit_command_prints_and_saves_what_a_reviewer_asks_for(survey, tmp_path):
    survey.to_csv(table := tmp_path / "survey.csv", index=False)
    options = "--left left --right right --weights w --splines x --strata site --model cox-i"
    files = ["--out", str(saved := tmp_path / "cox.model")]
    result = CliRunner().invoke(app, ["fit", str(table), *options.split(), *files])
    for said in ("sandwich errors", "nonlinear", "hazard ratios at the knots", "(all)"):
        assert said in result.output
    y = ib.intervals(survey["left"], survey["right"])
    direct = ib.models.IntervalCox(splines="x", strata="site")
    direct.fit(survey[["x", "site", "z"]], y, sample_weight=survey["w"])
    pd.testing.assert_frame_equal(ib.load_model(saved).summary(), direct.summary(), rtol=1e-4)
    new = survey[["x", "site", "z"]].head()
    found = ib.predict(saved, new, times=[1], quiet=True)["survival_1"]
    np.testing.assert_allclose(found, direct.predict_survival(new, [1])[:, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("terms", "message"),
    [({"strata": "x1,x2"}, "takes one column"), ({"strata": "x1", "splines": ["x1"]}, "not both")],
)
def test_slips_with_strata_are_named(terms, message):
    with pytest.raises(InputError, match=message):
        ib.fit(ib.simulate("s1", n=50), "cox-i", quiet=True, **terms)
