"""Runs a page's bash and python blocks in order, as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# file: (\S+)\n")


def steps(page):
    """The page as one script, so that its Python blocks share their variables."""
    for language, code in BLOCK.findall(page.read_text()):
        if named := FILE.match(code):
            yield f"__import__('pathlib').Path({named[1]!r}).write_text({code[named.end() :]!r})"
        elif language == "bash":
            yield f"__import__('subprocess').run(['bash', '-euc', {code!r}], check=True)"
        elif language == "python":
            yield code


def follow(page, folder, env=os.environ):
    path = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    ran = subprocess.run(
        [sys.executable, "-c", "\n".join(steps(page))],
        cwd=folder,
        env=env | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert not re.search("(Deprecation|Future|Syntax)Warning", ran.stderr), ran.stderr
    return ran.stdout
