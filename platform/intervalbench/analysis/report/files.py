"""Writing a report so that nothing is replaced but an earlier report's untouched files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from intervalbench.errors import InputError
from intervalbench.outputs import refuse_to_overwrite, write_atomically

CHECKSUMS = ".checksums.json"
"""In the folder: the SHA-256 of each file that the last report wrote there."""
_SEAL = b"<!-- intervalbench report, SHA-256 %s -->\n"


def folder_of(page: Path) -> Path:
    """Where the tables and figures of a page go."""
    return page.with_name(f"{page.stem}_files")


def check_page(page: Path) -> None:
    """Refuse a name that isn't a web page's, or whose file or folder holds somebody's work."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so its name must end in .html, unlike '{page}'.")
    refuse_to_overwrite(page)
    content = page.read_bytes() if page.is_file() else b""
    if content and content != _sealed(content[: -len(_sealed(b""))]):
        raise _would_be_lost(page)
    folder = folder_of(page)
    if not _earlier_files(folder) and any(folder.glob("[!.]*")):
        raise _would_be_lost(folder)


def write_page(page: Path, html: str) -> None:
    """Write the page, with the checksum by which a later report can tell that it is untouched."""
    write_atomically(page, _sealed(html.encode()))


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, and remove those of an earlier report, which may be of another model."""
    earlier = _earlier_files(folder)
    for name in files.keys() - earlier.keys():
        if (folder / name).exists():
            raise _would_be_lost(folder / name)
    sums = {name: [_checksum(content)] for name, content in files.items()}
    # Until all are written, either version counts as ours, so an interrupted run can be repeated.
    both = {name: sums.get(name, []) + earlier.get(name, []) for name in sums | earlier}
    write_atomically(folder / CHECKSUMS, json.dumps(both))
    for name in earlier.keys() - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / CHECKSUMS, json.dumps(sums))


def _earlier_files(folder: Path) -> dict[str, list[str]]:
    """The files that an earlier report left in the folder. One that was edited is an error."""
    if folder.is_file():
        raise InputError(f"'{folder}' is a file, and the report needs a folder of that name.")
    try:
        sums = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return {}
    found = {}
    for path in folder.iterdir():
        if path.name in sums:
            found[path.name] = [_checksum(path.read_bytes())]
            if found[path.name][0] not in sums[path.name]:
                raise _would_be_lost(path)
    return found


def _would_be_lost(path: Path) -> InputError:
    return InputError(
        f"'{path}' exists, and is not as an earlier report left it, so it won't be replaced. "
        "Move it, or give the report another name."
    )


def _sealed(content: bytes) -> bytes:
    return content + _SEAL % _checksum(content).encode()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
