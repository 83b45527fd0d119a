import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from intervalbench import simulate
from intervalbench.errors import InputError
from intervalbench.models import WeibullAFT
from intervalbench.models.registry import BUILT_IN
from intervalbench.store import saved_model
from intervalbench.store.saved_model import load_model, save_model
from saved_models import FOLDER, NEW_ROWS, TIMES, example, path_of

WEIBULL = FOLDER / "format-1-weibull-1.model"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_model_comes_back_exactly(name, tmp_path):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    model = example(name)
    expected = model.predict_survival(NEW_ROWS, TIMES)
    save_model(model, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    np.testing.assert_array_equal(loaded.predict_survival(NEW_ROWS, TIMES), expected)
    assert path_of(name).exists(), "Run tests/saved_models.py to add this version's example."


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_files_from_earlier_releases_give_the_curves_they_gave_then(path):
    model = load_model(path)
    curves = model.predict_survival(NEW_ROWS, TIMES)
    np.testing.assert_allclose(curves, model.about_["survival"], atol=1e-5)


plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(st.sampled_from(["array", "dict", "tuple", "é"]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=15)
@given(value=plain)
def test_any_plain_data_survives(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "plain.model"
    save_model(load_model(WEIBULL), path, {"value": value})
    assert load_model(path).about_["value"] == value


def edited(folder, members=(), source=WEIBULL, **changes):
    with zipfile.ZipFile(source) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content["model.json"] = json.dumps(json.loads(content["model.json"]) | changes)
    with zipfile.ZipFile(folder / "edited", "w") as archive:
        for name, data in (content | dict(members)).items():
            archive.writestr(name, data)
    return folder / "edited"


@pytest.mark.parametrize(
    "change", [{"format_version": 2}, {"class_version": 99}, {"class": "collections:Counter"}]
)
def test_a_later_or_foreign_model_is_refused(change, tmp_path):
    with pytest.raises(InputError, match="upgrade"):
        load_model(edited(tmp_path, **change))


def test_a_pickled_array_is_never_unpickled(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{"a": 1}], dtype=object))
    with pytest.raises(InputError, match="allow_pickle=False"):
        load_model(edited(tmp_path, {"0.npy": pickled.getvalue()}))


def test_damaged_and_oversized_files_get_a_message(tmp_path, monkeypatch):
    whole = WEIBULL.read_bytes()
    for content in (b"", b"id,age\n", whole[:-40], whole[:100] + b"?" * 9 + whole[109:]):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match="not a saved model, or is damaged"):
            load_model(tmp_path / "bad")
    with pytest.raises(InputError, match="damaged"):
        load_model(edited(tmp_path, {"model.json": "[" * 100_000}))
    monkeypatch.setattr(saved_model, "LARGEST_BYTES", 100)
    with pytest.raises(InputError, match="more than the limit"):
        load_model(WEIBULL)


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def as_npy(values):
    content = io.BytesIO()
    np.save(content, values)
    return content.getvalue()


def test_an_edit_that_would_change_the_curves_in_silence_is_noticed(tmp_path):
    save_model(model := load_model(WEIBULL), source := tmp_path / "m")
    assert load_model(edited(tmp_path, source=source)).shape_ == model.shape_
    fitted = manifest_of(source)["fitted"]
    coefficients = f"{fitted['dict']['coef_']['array']}.npy"
    fitted["dict"]["shape_"] += 1
    for change in ({"fitted": fitted}, {"members": {coefficients: as_npy(2 * model.coef_)}}):
        with pytest.raises(InputError, match="changed since it was saved"):
            load_model(edited(tmp_path, source=source, **change))


@settings(max_examples=100)
@given(data=st.data(), name=st.sampled_from(["weibull", "cox-i", "rf-r", "turnbull"]))
def test_an_edited_file_with_no_checksum_is_refused_or_predicts(tmp_path_factory, data, name):
    source = FOLDER / f"format-1-{name}-1.model"
    fitted = place = manifest_of(source)["fitted"]
    while isinstance(place, dict) and "dict" in place:
        parent, key = place["dict"], data.draw(st.sampled_from(sorted(place["dict"])))
        place = parent.pop(key)
    if (value := data.draw(st.sampled_from([..., None, "x", -1, [], {"array": 0}]))) is not ...:
        parent[key] = value
    try:
        model = load_model(edited(tmp_path_factory.getbasetemp(), source=source, fitted=fitted))
    except InputError as error:
        assert "is damaged" in str(error)
    else:
        curves = model.predict_survival(NEW_ROWS, TIMES)
        assert ((curves >= 0) & (curves <= 1)).all()


def test_what_fit_kept_is_checked_and_what_a_caller_kept_is_not(tmp_path):
    def with_about(**about):
        return load_model(edited(tmp_path, about=saved_model._pack(about, []))).about_

    kept = {"label": "a", "options": {}, "levels": {}, "panel": None, "outcomes": "0"}
    assert with_about(**kept, limits={"age": [-9.0, 99.0, -3.0, 4.0]})["label"] == "a"
    assert with_about(label=3, outcomes=[1, 2]) == {"label": 3, "outcomes": [1, 2]}
    with pytest.raises(InputError, match=r"damaged \(its entry 'limits.age' is not valid"):
        with_about(**kept, limits={"age": [1.0]})


def test_a_file_cannot_get_round_the_limit_on_size(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="damaged"):
        load_model(edited(tmp_path, about={"dict": {"copies": [{"array": 0}] * 1000}}))
    header = io.BytesIO()
    huge = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, huge)
    with pytest.raises(InputError, match="damaged"):
        load_model(edited(tmp_path, {"0.npy": header.getvalue()}))
    monkeypatch.setattr(saved_model, "LARGEST_MANIFEST_BYTES", 100)
    with pytest.raises(InputError, match=r"model\.json .* more than the limit"):
        load_model(WEIBULL)


def test_a_model_of_unnamed_columns_opens_without_a_checksum(tmp_path):
    cohort = simulate("s1", n=60)
    save_model(WeibullAFT().fit(cohort.X.to_numpy()[:, :2], cohort.y), tmp_path / "m")
    manifest = {k: v for k, v in manifest_of(tmp_path / "m").items() if k != "checksum"}
    path = edited(tmp_path, {"model.json": json.dumps(manifest)}, tmp_path / "m")
    assert load_model(path).n_features_in_ == 2


def test_only_fitted_built_in_models_are_saved(tmp_path):
    with pytest.raises(InputError, match="Only built-in"):
        save_model(type("WeibullAFT", (WeibullAFT,), {})(), tmp_path / "m")
    with pytest.raises(NotFittedError):
        save_model(WeibullAFT(), tmp_path / "m")
    assert not list(tmp_path.iterdir())
