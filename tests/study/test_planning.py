"""Everything that is settled before Ray starts."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intervalbench.errors import InputError
from intervalbench.models.spaces import Choice, LogUniform, RandInt, sample
from intervalbench.study.plan import make_plan
from intervalbench.study.study_file import read_study, validate_study
from studies import lab, simulated, write_eyes
from support import ROOT, intervalbench

DATA = "datasets: [{simulate: {scenario: s1, n: 50}, split: {replicates: 1}}]\n"
LAUGHS = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)


def plan(models, datasets=None, trials=None, **settings):
    study = {"datasets": datasets or [simulated()], "models": models, **settings}
    return make_plan(validate_study(study), trials=trials)


def keys(*arguments, **settings):
    return {job.key for job in plan(*arguments, **settings).jobs if job.configured.is_outside}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "modles: [cox-i]", "modles"),
        (DATA + "models: [cox]", "Unknown model 'cox'. Did you mean 'cox-i'"),
        (DATA + "models: [{model: cox-i, serach: {}}]", "serach"),
        (DATA + "models: [{model: cox-i, params: {l3: 1}}]", "parameter 'l3'"),
        (DATA + "models: [{model: rf-r, params: {n_estimators: many}}]", "n_estimators='many'"),
        (DATA + "models: [{model: cox-i, columns: [x99]}]", "'x99'"),
        (DATA + "models: [{model: cox-i, search: {trials: 2}}]", "nothing to search"),
        (DATA + "models: [{model: cox-i, select: {kk: 2}}]", "'kk'"),
        (DATA + "models: [{model: cox-i, search: {space: {l2: {loguniform: [0, 1]}}}}]", "'l2'"),
        (DATA + "models: [cox-i, COX-I]", "listed twice"),
        (DATA + "models: ['no_such_lab:Model']", "no_such_lab"),
        (DATA + "models: [cox-i]\nmodels: [alasso]", "line 3: the key 'models' appears twice"),
        (DATA + "models: [cox-i", "isn't valid YAML"),
        (DATA + "models: !!python/object/apply:os.getcwd []", "isn't valid YAML"),
        ("", "must hold the keys"),
        pytest.param("[" * 5000, "limits", id="deep"),
        pytest.param(LAUGHS, "limits", id="aliases"),
        (
            DATA.replace("replicates: 1", "replicates: 2000")
            + "models: [{model: rf-r, search: {trials: 9000}}]",
            "limits",
        ),
    ],
)
def test_a_bad_study_file_gets_one_message_that_names_the_fault(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        make_plan(read_study(tmp_path / "study.yaml"))


def test_scientific_notation_is_a_number(tmp_path):
    (tmp_path / "study.yaml").write_text(DATA + "models: [{model: cox-i, params: {l2: 1e-3}}]")
    assert read_study(tmp_path / "study.yaml").models[0].params == {"l2": 0.001}


def test_keys_follow_whatever_changes_a_result_and_nothing_else():
    usual = keys([lab()])
    assert keys([lab(label="other", timeout=5)]) == usual
    assert keys([lab()], [simulated(3)]) > usual
    for changed in (
        keys([lab(factor=2.0)]),
        keys([lab(trials=2)]),
        keys([lab() | {"columns": ["x1"]}]),
        keys([lab()], seed=1),
    ):
        assert not changed & usual


def test_editing_an_outside_model_changes_its_keys(tmp_path, monkeypatch):
    source = tmp_path / "edited_lab.py"
    source.write_text("from lab_models import Exponential\nclass Mine(Exponential): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    before = keys(["edited_lab:Mine"])
    source.write_text(source.read_text() + "Mine.extra = 1\n")
    assert not keys(["edited_lab:Mine"]) & before


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (["cox-i"], ["cox-i", "no-predictors"]),
        ([{"model": "no-predictors", "label": "null"}, "cox-i"], ["null", "cox-i"]),
        (
            [{"model": "turnbull", "label": "no-predictors"}],
            ["no-predictors", "smooth no-predictors"],
        ),
    ],
)
def test_every_study_has_the_yardstick_once(models, names):
    assert [configured.spec.name for configured in plan(models).configured_models] == names


def test_trials_tune_only_what_has_a_space_and_leave_fixed_parameters_alone():
    models = ["cox-i", {"model": "icoden", "params": {"l1": 0.0}}]
    cox, icoden, _ = plan(models, trials=8).configured_models
    assert (cox.trials, icoden.trials) == (0, 8)
    assert set(icoden.space) >= {"hidden", "sparsity", "learning_rate"}
    assert "l1" not in icoden.space
    assert icoden.candidates(0)[0] == {"hidden": None, "learning_rate": None, "sparsity": 1.0}


@given(st.integers(1, 40), st.integers(0, 99))
def test_samples_cover_each_range(count, seed):
    space = {"a": RandInt(1, count), "b": LogUniform(1e-3, 10), "c": Choice(("x", "y"))}
    drawn = sample(space, count, seed)
    assert sorted(each["a"] for each in drawn) == list(range(1, count + 1))
    assert all(1e-3 <= each["b"] <= 10 and each["c"] in "xy" for each in drawn)
    assert drawn == sample(dict(reversed(space.items())), count, seed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--left", "lft"], "lft"),
        (["--left", "left", "--models", "coxx"], "coxx"),
        (["--left", "right", "--right", "left"], "may be swapped"),
    ],
)
def test_bad_input_stops_the_command_before_it_touches_the_store(tmp_path, options, message):
    write_eyes(tmp_path / "eyes.csv")
    usual = ["--right", "right", "--group", "person", "--models", "cox-i"]
    refused = intervalbench("run", "eyes.csv", *usual, *options, cwd=tmp_path)
    assert refused.returncode == 2
    assert message in refused.stderr.lower()
    assert len(refused.stderr.splitlines()) == 1
    assert not (tmp_path / "results").exists()


def test_help_imports_no_scientific_library():
    code = "import sys, intervalbench.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic", "ray", "torch"} & set(loaded)


@pytest.mark.parametrize("path", sorted(ROOT.glob("experiments/**/*.yaml")), ids=lambda p: p.name)
def test_every_example_study_can_be_planned_offline(path):
    assert make_plan(read_study(path), path.parent, dry_run=True).n_splits
