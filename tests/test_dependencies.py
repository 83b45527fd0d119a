"""The lowest versions that can be installed are the ones that the tests run on."""

import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]


def versions(lines, operator):
    """For each library, the versions that its line gives after this operator."""
    for each in map(Requirement, lines):
        # XGBoost's build without CUDA has a name of its own, and the same version numbers.
        name = canonicalize_name(each.name).removesuffix("-cpu")
        yield name, [bound.version for bound in each.specifier if bound.operator == operator]


def test_each_library_s_lowest_version_is_the_tested_one():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    tested = dict(versions((line for line in lines if not line.startswith("#")), "=="))
    declared = chain(
        PYPROJECT["build-system"]["requires"],
        PROJECT["dependencies"],
        *PROJECT["optional-dependencies"].values(),
    )
    lowest = [(name, floor) for name, floor in versions(declared, ">=") if name != PROJECT["name"]]
    assert lowest == [(name, tested.get(name)) for name, _ in lowest]


def test_the_lowest_python_is_the_tested_one_everywhere():
    tested = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"] == f">={tested}"
    assert f"Python {tested}" in (ROOT / "README.md").read_text()
    assert f"FROM python:{tested}-" in (ROOT / "cluster/Containerfile").read_text()
