"""Streaming the long text files of genetics, so that their length doesn't affect memory."""

from collections.abc import Callable, Iterator, Mapping
from io import BufferedIOBase, BufferedReader
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from intervalbench.data.tables.streams import open_bytes

BYTES_AT_A_TIME = 1 << 23
LINE_BYTES = 1 << 26
COMMENT_LINES = 1_000_000


def open_text(path: Path) -> BufferedIOBase:
    """Open a file as bytes, undoing gzip and the like, or the Zstandard that PLINK 2 writes."""
    if path.suffix.lower() == ".zst":
        return BufferedReader(pa.input_stream(path, compression="zstd"))
    return open_bytes(path)


def read_line(stream: BufferedIOBase) -> bytes:
    """The next line, refused before it fills memory if it is absurdly long."""
    line = stream.readline(LINE_BYTES)
    if len(line) == LINE_BYTES:
        raise ValueError(f"it has a line of over {LINE_BYTES >> 20} MiB.")
    return line


def first_line(stream: BufferedIOBase, is_comment: Callable[[str], bool]) -> str:
    """The first line that is neither blank nor a comment."""
    for _ in range(COMMENT_LINES):
        if not (line := read_line(stream).decode("utf-8-sig", "replace")):
            raise ValueError("it has no rows.")
        if line.strip() and not is_comment(line):
            return line.rstrip("\r\n")
    raise ValueError(f"it starts with over {COMMENT_LINES:,} blank lines and comments.")


def batches(
    stream: BufferedIOBase,
    separator: str,
    width: int,
    types: Mapping[int, pa.DataType],
    *,
    start: bytes = b"",
    missing: tuple[str, ...] = (),
    quoted: bool = False,
) -> Iterator[pa.Table]:
    """The rows of ``start`` and then of the stream, some megabytes at a time.

    Only the columns numbered in ``types`` are kept, each named by its number. A space as
    ``separator`` stands for any run of spaces and tabs.
    """
    kept = {str(j): kind for j, kind in types.items()}
    while content := start + stream.read(BYTES_AT_A_TIME) + read_line(stream):
        start = b""
        if content.isspace():
            continue
        yield arrow_csv.read_csv(
            pa.py_buffer(_with_tabs(content) if separator == " " else content),
            arrow_csv.ReadOptions(
                column_names=[str(j) for j in range(width)],
                use_threads=False,
                block_size=len(content) + 1,
            ),
            arrow_csv.ParseOptions(
                delimiter="\t" if separator == " " else separator, quote_char=quoted and '"'
            ),
            arrow_csv.ConvertOptions(
                include_columns=list(kept),
                column_types=kept,
                null_values=list(missing),
                strings_can_be_null=True,
            ),
        )


def _with_tabs(content: bytes) -> bytes:
    """Lines with one tab for each run of blanks, and none at either end.

    PLINK 1.9 pads its columns. A regular expression would take ten times as long.
    """
    if b" " not in content:
        return content
    text = np.frombuffer(content.replace(b"\r", b"").replace(b" ", b"\t") + b"\n", np.uint8)
    tab, newline = ord("\t"), ord("\n")
    after_a_gap = np.append(True, text[:-1] <= newline)
    text = text[(text != tab) | ~after_a_gap]
    return text.tobytes().replace(b"\t\n", b"\n")
