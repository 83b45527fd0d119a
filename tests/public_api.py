"""Finds the public names, and writes docs/api.md from their docstrings.

Run `python tests/public_api.py` after changing a public docstring.
"""

import inspect
import pkgutil
import re
from annotationlib import Format
from functools import cache
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "api.md"
PACKAGES = ("intervalbench", "intervalbench.models", "intervalbench.testing")
IMPORT = re.compile(r"from (intervalbench[\w.]*) import (?:\(([^)]+)\)|([\w, ]+))")
DOTTED_NAME = re.compile(r"`(intervalbench(?:\.\w+){2,})")
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*?)(?: : (.*))?$((?:\n(?: .*)?$)*)", re.MULTILINE)
INTRODUCTION = """\
# API reference

Every public function and class, in brief. `help(name)` gives the whole docstring, with each
parameter's type and meaning, an example and the reference. [Python](python.md) shows them in use.

`python tests/public_api.py` makes this page from the docstrings. A test checks that it is current.
"""


def is_ours(thing):
    """Whether this is a function or a class of the package."""
    is_definition = inspect.isclass(thing) or inspect.isfunction(thing)
    return is_definition and thing.__module__.startswith("intervalbench")


@cache
def public_names():
    """Map each exported function or class, and each that the manual imports, to its import path."""
    paths = [f"{name}.{each}" for name in PACKAGES for each in sorted(import_module(name).__all__)]
    pages = [DOCS.parent / "README.md", *DOCS.rglob("*.md")]
    manual = "\n".join(page.read_text("utf-8") for page in pages if page != PAGE)
    shown = set(DOTTED_NAME.findall(manual))
    for module, bracketed, plain in IMPORT.findall(manual):
        shown |= {
            f"{module}.{name}" for name in re.findall(r"(?<!as )\b(?!as\b)\w+", bracketed + plain)
        }
    found = {}
    for path in [*paths, *sorted(shown)]:
        module, _, name = path.rpartition(".")
        thing = getattr(import_module(module), name, None) or pkgutil.resolve_name(path)
        if is_ours(thing):
            found.setdefault(thing, path)
    return found


def is_exported(thing):
    """Whether one of the ``PACKAGES`` exports this public name."""
    return public_names()[thing].rpartition(".")[0] in PACKAGES


def base_classes():
    """The classes from which the public classes inherit methods."""
    bases = {base for thing in public_names() for base in getattr(thing, "__mro__", ())}
    return _in_order(filter(methods, bases))


def result_classes():
    """The classes that public functions and methods return, with the bases of those."""
    owners = [*public_names(), *base_classes()]
    calls = [*filter(inspect.isfunction, owners), *(m for o in owners for m in methods(o).values())]
    results = set(filter(is_ours, map(returned, calls)))
    bases = {base for result in results for base in result.__mro__ if methods(base)}
    return _in_order((results | bases) - set(owners))


def _in_order(classes):
    return sorted(set(classes) - set(public_names()), key=lambda each: each.__name__)


def methods(thing):
    """The public methods that a class of ours defines, but for overrides with no docstring."""
    if not (inspect.isclass(thing) and is_ours(thing)):
        return {}
    own = {name: getattr(value, "__func__", value) for name, value in vars(thing).items()}
    return {
        name: method
        for name, method in own.items()
        if not name.startswith("_") and inspect.isfunction(method)
        if method.__doc__ or not any(hasattr(base, name) for base in thing.__bases__)
    }


def returned(function):
    """A function's return annotation. A name that only type checkers import stays unresolved."""
    return inspect.get_annotations(function, format=Format.FORWARDREF).get("return")


def parameters(thing):
    """The parameters that a caller passes to a function, a method or a class."""
    if inspect.isclass(thing) and (issubclass(thing, BaseException) or inspect.isabstract(thing)):
        return []
    every = inspect.signature(thing, annotation_format=Format.STRING).parameters.values()
    return [each for each in every if each.name not in ("self", "cls")]


def sections(thing):
    """A docstring's sections by heading. The text before the first is under ""."""
    summary, *rest = HEADING.split(inspect.cleandoc(thing.__doc__ or ""))
    return {"": summary} | dict(zip(rest[::2], rest[1::2], strict=True))


def entries(section):
    """The name, the type and the description of each entry in a section such as Parameters."""
    return [(name, kind, " ".join(text.split())) for name, kind, text in ENTRY.findall(section)]


def page():
    """The text of docs/api.md."""
    names = public_names()
    blocks = [INTRODUCTION.strip()]
    for package in PACKAGES:
        blocks.append(f"## `{package}`")
        for thing, path in names.items():
            if path.rpartition(".")[0] == package:
                blocks += _describe(thing)
    blocks += ["## Other import paths", "The manual's examples import these from where they live."]
    rows = [
        (f"`{path.removeprefix('intervalbench.')}`", _summary(thing))
        for thing, path in names.items()
        if not is_exported(thing)
    ]
    blocks.append(_table(("Under `intervalbench`", "What it does"), rows))
    blocks += ["## Results and base classes", "These are returned or inherited, and not called."]
    rows = [
        (f"`{each.__name__}`", _summary(each), ", ".join(f"`{name}`" for name in methods(each)))
        for each in _in_order([*result_classes(), *base_classes()])
    ]
    blocks.append(_table(("Class", "What it is", "Its own methods"), rows))
    # Docstrings mark code with two backticks, where Markdown needs one.
    return "\n\n".join(blocks).replace("``", "`") + "\n"


def _describe(thing):
    """The paragraphs on one function or class."""
    blocks = [f"### {thing.__name__}", _summary(thing), f"`{thing.__name__}{_signature(thing)}`"]
    # The manual's other pages describe the functions' keywords, but not the estimators' parameters.
    if hasattr(thing, "get_params") and (text := sections(thing).get("Parameters")):
        rows = [(f"`{name}`", about) for name, _, about in entries(text)]
        blocks.append(_table(("Parameter", "Meaning"), rows))
    if rows := [(f"`{k}{_signature(v)}`", _summary(v)) for k, v in methods(thing).items()]:
        blocks.append(_table(("Method", "What it does"), rows))
    return blocks


def _summary(thing):
    return " ".join(sections(thing)[""].split("\n\n")[0].split())


def _table(headings, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in [headings, *rows]]
    return "\n".join(
        [f"| {lines[0]} |", "|---" * len(headings) + "|", *(f"| {x} |" for x in lines[1:])]
    )


def _signature(thing):
    """The signature without annotations, whose spelling depends on the libraries' versions."""
    plain = [each.replace(annotation=each.empty) for each in parameters(thing)]
    text = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(plain)))
    return re.sub(r"<[^<>]+>", "...", text)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
