"""Opening a file that may be compressed, and measuring it before it is held in memory."""

import bz2
import gzip
import lzma
import re
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

from intervalbench.data import limits

BLOCK_BYTES = 1 << 24


def open_bytes(path: Path) -> BufferedIOBase:
    """Open a file to read its bytes, undoing gzip, bzip2 or xz compression."""
    if not path.is_file():
        return path.open("rb")  # Bytes that are taken from a pipe to look at can't be put back.
    # R compresses its files in any of these ways under one suffix, so the first bytes must tell.
    with path.open("rb") as file:
        start = file.read(10)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(path)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    return bz2.open(path) if re.match(rb"BZh\d1AY&SY", start) else path.open("rb")


def byte_blocks(path: Path, most_bytes: int) -> Iterator[bytes]:
    """Yield a file's bytes a block at a time, and refuse the file once they pass the limit."""
    size = 0
    with open_bytes(path) as file:
        while block := file.read(BLOCK_BYTES):
            size += len(block)
            limits.require_within(size, most_bytes, f"bytes in {path.name}, once it is unzipped")
            yield block
