"""A store's files, on a local disk or any file system that pyarrow knows."""

import os
import posixpath
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from intervalbench.errors import InputError
from intervalbench.store.schema import FORMAT_VERSION, TABLES, StoreTable


def is_uri(location: str | os.PathLike[str]) -> bool:
    return "://" in str(location)


class Store:
    """Files are written whole under a new name and never changed, so writers need no lock."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = str(location)
        self.damaged: set[str] = set()
        """The files that reading has had to pass over."""
        if is_uri(location):
            try:
                self.filesystem, self.root = fs.FileSystem.from_uri(self.location)
            except pa.ArrowException as error:
                raise InputError(f"Can't open the store: {error}.") from None
        else:
            self.filesystem = fs.LocalFileSystem()
            self.root = Path(location).expanduser().resolve().as_posix()

    @classmethod
    def existing(cls, location: "str | os.PathLike[str] | Store") -> "Store":
        store = location if isinstance(location, Store) else cls(location)
        if store.filesystem.get_file_info(store.root).type != fs.FileType.Directory:
            raise InputError(f"There is no results store at '{store.location}'.")
        return store

    def files(self, table: StoreTable) -> list[str]:
        selector = fs.FileSelector(posixpath.join(self.root, table.name), allow_not_found=True)
        return sorted(
            info.path
            for info in self.filesystem.get_file_info(selector)
            if info.extension == "parquet" and not info.base_name.startswith((".", "_"))
        )

    def revision(self) -> int:
        """A number that changes whenever the store does."""
        return hash(tuple(path for table in TABLES for path in self.files(table)))

    def read(
        self,
        table: StoreTable,
        columns: Sequence[str] | None = None,
        where: pc.Expression | None = None,
    ) -> pa.Table:
        """Every row in the table's readable files, repeats included."""
        while True:
            # Compaction writes before it deletes, so a new listing has a vanished file's rows.
            with suppress(FileNotFoundError):
                return self.read_files(table, self.files(table), columns, where)

    def read_files(
        self,
        table: StoreTable,
        paths: Sequence[str],
        columns: Sequence[str] | None = None,
        where: pc.Expression | None = None,
    ) -> pa.Table:
        names = list(table.schema.names if columns is None else columns)
        empty = table.schema.empty_table().select(names)

        def read_one(path: str) -> pa.Table:
            rows = self._parse(path, names)
            if rows is None or rows.schema != empty.schema:
                self.damaged.add(path)
                return empty
            return rows if where is None else rows.filter(where)

        with ThreadPoolExecutor(4) as pool:
            return pa.concat_tables([empty, *pool.map(read_one, paths)])

    def write(self, table: StoreTable, rows: pa.Table) -> str:
        """Add one file, which readers see either whole or not at all."""
        buffer = pa.BufferOutputStream()
        pq.write_table(rows, buffer, compression="zstd", write_page_checksum=True)
        folder = posixpath.join(self.root, table.name)
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.parquet"
        path, draft = posixpath.join(folder, name), posixpath.join(folder, f".{name}.tmp")
        self.filesystem.create_dir(folder)
        try:
            with self.filesystem.open_output_stream(draft) as stream:
                stream.write(buffer.getvalue())
            if isinstance(self.filesystem, fs.LocalFileSystem):
                with Path(draft).open("r+b") as written:
                    os.fsync(written.fileno())
            self.filesystem.move(draft, path)
        except OSError as error:
            with suppress(OSError):
                self.filesystem.delete_file(draft)
            raise OSError(f"Can't write to the store '{self.location}': {error}") from None
        return path

    def set_aside_damaged(self) -> list[str]:
        """Rename the damaged files with a leading underscore, which pandas skips too."""
        paths = sorted(self.damaged)
        for path in paths:
            folder, name = posixpath.split(path)
            with suppress(FileNotFoundError):
                self.filesystem.move(path, posixpath.join(folder, f"_damaged-{name}"))
        self.damaged.clear()
        return paths

    def _parse(self, path: str, columns: list[str]) -> pa.Table | None:
        # Fetching is kept apart from parsing, so that a network error is never taken for damage.
        with self.filesystem.open_input_file(path) as stream:
            content = pa.BufferReader(stream.read_buffer())
        try:
            rows = pq.ParquetFile(content, page_checksum_verification=True).read(
                list({*columns, "format_version"}), use_threads=False
            )
            version = pc.max(rows["format_version"]).as_py() or FORMAT_VERSION
            if version <= FORMAT_VERSION:
                return rows.select(columns)
        except (pa.ArrowException, OSError, KeyError):
            return None
        raise InputError(
            f"The store '{self.location}' has format version {version}, and this intervalbench "
            f"reads up to {FORMAT_VERSION}. Upgrade intervalbench."
        )
