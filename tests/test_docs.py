"""Runs each page's bash and python blocks in order, in an empty folder, as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# file: (\S+)\n")


def name(page):
    return str(page.relative_to(ROOT))


def steps(page):
    """The page as one script, so that its Python blocks share their variables."""
    for language, code in BLOCK.findall(page.read_text()):
        if named := FILE.match(code):
            yield f"__import__('pathlib').Path({named[1]!r}).write_text({code[named.end() :]!r})"
        elif language == "bash":
            yield f"__import__('subprocess').run(['bash', '-euc', {code!r}], check=True)"
        elif language == "python":
            yield code


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name)
def test_the_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        [sys.executable, "-c", "\n".join(steps(page))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
