"""A temporary folder that is removed even if this process is killed outright.

Ray's folder may hold spilled data, so it mustn't stay. A small second process, the janitor, waits
for this one to die and then cleans up. It runs this file as a script.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

OWNER_VARIABLE = "INTERVALBENCH_TEMPORARY_FOLDER"
"""A process that is started with the folder's path in this variable is ended with the folder."""


@contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[str]:
    """Make a folder that only this user can read, and remove it however the block ends."""
    # The name is short because Ray makes sockets in it, whose paths have a limit.
    folder = tempfile.mkdtemp(prefix="ib", dir=parent)
    command = [sys.executable, "-P", __file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        try:
            yield folder
        finally:
            _clean_up(folder)
            janitor.kill()


def _clean_up(folder: str) -> None:
    # Most of Ray dies with its driver, but its agents would linger for a minute. The search is
    # repeated because a process may start another just before it is killed.
    killed: set[psutil.Process] = set()
    while processes := set(_started_for(folder)) - killed:
        killed |= processes
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def _started_for(folder: str) -> Iterator[psutil.Process]:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(OWNER_VARIABLE) == folder:
                yield process


if __name__ == "__main__":
    # Nothing is ever written to this pipe, so reading it ends only when the parent has died.
    sys.stdin.read()
    _clean_up(sys.argv[1])
