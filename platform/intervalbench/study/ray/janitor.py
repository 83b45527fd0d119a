"""Cleans up after a driver that is killed outright.

Most of Ray dies with its driver, but two agents linger for a minute, and its folder stays, perhaps
with spilled data in it.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def watching(processes: Iterable[psutil.Process], folder: str) -> Iterator[None]:
    """If this process dies inside the block, end these processes and remove the folder."""
    command = [sys.executable, "-m", __name__, folder, *(str(each.pid) for each in processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as janitor:
        try:
            yield
        finally:
            janitor.kill()


def _wait_and_clean(folder: str, *pids: str) -> None:
    # A psutil.Process remembers when it began, so a reused id is never mistaken for it.
    processes = [each for each in psutil.process_iter() if str(each.pid) in pids]
    sys.stdin.read()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _wait_and_clean(*sys.argv[1:])
