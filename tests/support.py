"""Helpers for tests: the public data beside the checkout, and the command line."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from intervalbench.cli.app import main

ROOT = Path(__file__).parents[1]


def unavailable(reason):
    """Skip a test for want of something outside the checkout. In CI, which has it all, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(name):
    """A file under ../shared, which holds the public data and R's results."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        unavailable(f"needs ../shared/{name}")
    return path


def reference(name):
    """What R gives on the data set of this name."""
    return json.loads(shared(f"reference/{name}.json").read_text())


def command(*arguments):
    return [sys.executable, "-m", "intervalbench", *map(str, arguments)]


def intervalbench(*arguments, **options):
    """Run the real command line to its end."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def in_process(*arguments, cwd=".", env=()):
    """Like `intervalbench`, without the seconds that a new process spends on imports."""
    with (
        chdir(cwd),
        patch.dict(os.environ, env),
        patch("sys.argv", ["intervalbench", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as errors,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(
        arguments, ended.value.code, out.getvalue(), errors.getvalue()
    )
