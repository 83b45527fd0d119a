"""Every public name is documented in full, its examples run, and docs/api.md is current."""

import dataclasses
import doctest
import inspect
import re
from annotationlib import Format
from importlib import import_module

import pytest

import public_api
from public_api import entries, methods, parameters, public_names, sections
from support import ROOT

SOURCE = ROOT / "platform"
MODULES_WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCE.rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


def gaps_in_call(thing):
    """What the docstring of a function, a method or a class's constructor leaves out."""
    parts = sections(thing)
    if not parts[""]:
        yield "has no docstring"
        return
    documented = {
        name.strip("*\\"): (kind, about)
        for names, kind, about in entries(parts.get("Parameters", ""))
        for name in names.split(", ")
    }
    for parameter in parameters(thing):
        kind, about = documented.pop(parameter.name, ("", ""))
        if not about or not (kind or parameter.kind is parameter.VAR_KEYWORD):
            yield f"needs a type and a description for {parameter.name}"
        elif parameter.default is not parameter.empty and not re.search("default|optional", kind):
            yield f"needs the default of {parameter.name}"
    if documented and not any(each.kind is each.VAR_KEYWORD for each in parameters(thing)):
        yield f"describes {', '.join(documented)}, which it doesn't take"
    returns = inspect.isfunction(thing) and public_api.returned(thing) is not None
    if returns and not {"Returns", "Yields"} & set(parts):
        yield "needs Returns"


def gaps_in_result(result):
    """The fields that a result's docstring doesn't mention, and its methods that have none."""
    for name, method in methods(result).items():
        if not method.__doc__:
            yield f"has no docstring for {name}"
    # A dataclass or a named tuple with no docstring is given its signature as one.
    described = "" if (result.__doc__ or "").startswith(f"{result.__name__}(") else result.__doc__
    for field in inspect.get_annotations(result, format=Format.STRING):
        if not field.startswith("_") and not re.search(rf"\b{field}\b", described or ""):
            yield f"doesn't describe {field}"


def test_editors_and_notebooks_can_read_every_public_signature():
    """`inspect.signature` evaluates annotations, and fails on a name that isn't imported."""
    for thing in public_names():
        for each in methods(thing).values() if inspect.isclass(thing) else [thing]:
            assert isinstance(inspect.signature(each), inspect.Signature)


def test_every_public_name_is_documented_in_full():
    gaps = []
    for thing, path in public_names().items():
        is_record = dataclasses.is_dataclass(thing) or hasattr(thing, "_fields")
        is_result = is_record and "Parameters" not in sections(thing)
        found = list(gaps_in_result(thing) if is_result else gaps_in_call(thing))
        found += ["needs Examples"] * (not is_result and "Examples" not in sections(thing))
        gaps += [f"{path} {gap}" for gap in found]
    # The manual shows no method of a class on another import path, such as Roles.
    for owner in [*filter(public_api.is_exported, public_names()), *public_api.base_classes()]:
        for name, method in methods(owner).items():
            gaps += [
                f"{owner.__module__}.{owner.__name__}.{name} {g}" for g in gaps_in_call(method)
            ]
    for result in public_api.result_classes():
        gaps += [f"{result.__module__}.{result.__name__} {gap}" for gap in gaps_in_result(result)]
    assert not gaps, "\n".join(gaps)


def test_a_gap_in_a_docstring_is_found():
    def shift(times, by=1.0, unit="years") -> float:
        """Shift some times.

        Parameters
        ----------
        times : ndarray of shape (n,)
            The times.
        by : float
            How far.
        scale : float
            It was removed.
        """

    assert list(gaps_in_call(shift)) == [
        "needs the default of by",
        "needs a type and a description for unit",
        "describes scale, which it doesn't take",
        "needs Returns",
    ]


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    if module == "intervalbench.models.boosted":
        pytest.importorskip("xgboost")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testmod(import_module(module), optionflags=flags, verbose=False)
    assert not results.failed


def test_the_api_page_is_current():
    is_current = public_api.PAGE.read_text("utf-8") == public_api.page()
    assert is_current, "Run `python tests/public_api.py`, and commit docs/api.md."
