"""An outside model's version follows its code, and the code that runs is that version."""

import pickle
import sys

import pytest

from intervalbench.errors import InputError
from intervalbench.fitting import outside
from intervalbench.fitting.configured import configure
from intervalbench.fitting.spec import ModelSpec

MODEL = """
from lab_models import Exponential
{imports}
class Mine(Exponential):
    def answer(self):
        {inside}
        return VALUE
"""
LAYOUTS = {
    "a helper beside it": ("mylab", "from myhelper import VALUE", "", "myhelper.py"),
    "an import in a method": ("mylab", "", "from myhelper import VALUE", "myhelper.py"),
    "a relative import": (
        "mypack.lab",
        "from . import part\nVALUE = part.VALUE",
        "",
        "mypack/part.py",
    ),
    "the package itself": ("mypack.lab", "from mypack import VALUE", "", "mypack/__init__.py"),
}


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)


def write_model(folder, value, layout="a helper beside it"):
    module, imports, inside, helper = LAYOUTS[layout]
    (folder / helper).parent.mkdir(parents=True, exist_ok=True)
    (folder / helper).write_text(f"VALUE = {value}\n")
    source = MODEL.format(imports=imports, inside=inside)
    (folder / f"{module.replace('.', '/')}.py").write_text(source)
    return configure(ModelSpec(model=f"{module}:Mine"), 60, folder)


def answer(configured):
    return configured.make(0, "cpu", {}).estimator.answer()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_to_anything_imported_changes_the_version_and_is_run(tmp_path, layout):
    versions = []
    for value in (1, 2, 1):
        configured = write_model(tmp_path, value, layout)
        assert answer(configured) == value
        versions.append(configured.identity)
        (tmp_path / "unrelated.py").write_text(f"x = {len(versions)}")
    assert versions[0] == versions[2] != versions[1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_folders_with_modules_of_one_name_each_run_their_own(tmp_path, layout, monkeypatch):
    first, second = (write_model(tmp_path / str(value), value, layout) for value in (1, 2))
    monkeypatch.chdir(tmp_path / "1")
    monkeypatch.syspath_prepend(tmp_path / "1")
    assert [answer(each) for each in (first, second, first)] == [1, 2, 1]
    assert write_model(tmp_path / "copy", 1, layout).identity == first.identity != second.identity


def test_a_worker_refuses_code_that_was_edited_after_planning(tmp_path, monkeypatch):
    sent = pickle.loads(pickle.dumps(write_model(tmp_path, 1)))
    (tmp_path / "myhelper.py").write_text("VALUE = 2\n")
    monkeypatch.setattr(outside, "_sources_of", {})
    monkeypatch.setattr(outside, "_in_use", [])
    with pytest.raises(InputError, match="edited since the run started"):
        answer(sent)


def test_code_edited_since_planning_is_refused_on_returning_to_a_study(tmp_path):
    first = write_model(tmp_path, 1)
    assert [answer(first), answer(write_model(tmp_path, 2))] == [1, 2]
    with pytest.raises(InputError, match="edited since the run started"):
        answer(first)


def test_a_helper_in_a_folder_that_the_model_adds_to_the_path_counts(tmp_path):
    imports = f"import sys\nsys.path.insert(0, {str(tmp_path / 'lib')!r})\nfrom far import VALUE"
    (tmp_path / "mylab.py").write_text(MODEL.format(imports=imports, inside=""))
    (tmp_path / "lib").mkdir()
    versions = []
    for value in (1, 2):
        (tmp_path / "lib/far.py").write_text(f"VALUE = {value}\n")
        # Each run of the command starts without the folder on its path.
        sys.path[:] = [folder for folder in sys.path if folder != str(tmp_path / "lib")]
        configured = configure(ModelSpec(model="mylab:Mine"), 60, tmp_path)
        assert answer(configured) == value
        versions.append(configured.version)
    assert versions[0] != versions[1]


def test_a_labs_package_that_is_installed_again_under_its_version_counts(tmp_path, monkeypatch):
    installed = tmp_path / "site-packages"
    about = installed / "labtools-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Name: labtools\nVersion: 1.0\n")
    (about / "direct_url.json").write_text('{"url": "file:///labtools", "dir_info": {}}')
    (installed / "labtools.py").write_text("VALUE = 1\n")
    monkeypatch.syspath_prepend(installed)
    (tmp_path / "mylab.py").write_text(MODEL.format(imports="import labtools", inside=""))
    versions = []
    for content in ("first", "second", "first"):
        (about / "RECORD").write_text(f"labtools.py,sha256={content},10\n")
        outside._release.cache_clear()
        versions.append(outside.OutsideCode.find("mylab:Mine", tmp_path).version)
    assert versions[0] == versions[2] != versions[1]


def test_a_new_release_of_an_imported_library_changes_the_version(tmp_path, monkeypatch):
    before = write_model(tmp_path, 1).identity
    monkeypatch.setattr(outside, "_release", lambda library: ["99"])
    assert write_model(tmp_path, 1).identity != before


def test_helpers_are_shipped_with_the_model_and_no_file_hides_a_library(tmp_path):
    (tmp_path / "numpy.py").write_text("raise RuntimeError")
    write_model(tmp_path, 1)
    shipped = {path.name for path in outside.outside_code("mylab:Mine", tmp_path)}
    assert shipped == {"lab_models.py", "myhelper.py", "mylab.py"}
