"""A store's files, on a local disk or any file system that pyarrow knows."""

import os
import posixpath
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from intervalbench.errors import InputError
from intervalbench.store.migrations import migrated, with_new_columns
from intervalbench.store.schema import FORMAT_VERSION, TABLES, StoreTable


def is_uri(location: str | os.PathLike[str]) -> bool:
    """Whether the location is written as a URI, such as ``s3://bucket/results``."""
    return "://" in str(location)


class Store:
    """The files of one results store.

    Each file is written whole under a new name and never changed, so writers need no lock.
    """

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
    def existing(cls, location: str | os.PathLike[str] | Store) -> Store:
        """The store at a location, which must be there already."""
        store = location if isinstance(location, Store) else cls(location)
        if store.filesystem.get_file_info(store.root).type != fs.FileType.Directory:
            raise InputError(f"There is no results store at '{store.location}'.")
        return store

    @classmethod
    def for_writing(cls, location: str | os.PathLike[str] | Store) -> Store:
        """The store at a location, which may be new. A place that can't keep it is refused."""
        store = location if isinstance(location, Store) else cls(location)
        if not is_uri(store.location):
            if "runtime_resources" in Path(store.root).parts:
                raise InputError(
                    f"The store '{store.location}' lies in this Ray job's temporary folder, and "
                    "would vanish with it. Give an absolute path, or a URI such as "
                    "s3://bucket/results."
                )
            if Path(store.root).is_file():
                raise InputError(f"The store '{store.location}' is a file. It must be a folder.")
        return store

    def files(self, table: StoreTable) -> list[str]:
        """The paths of a table's files, oldest first."""
        selector = fs.FileSelector(posixpath.join(self.root, table.name), allow_not_found=True)
        return sorted(
            info.path
            for info in self.filesystem.get_file_info(selector)
            if info.is_file and info.extension == "parquet" and info.base_name[0] not in "._"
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
        """Every row in the table's readable files, repeats included.

        With no ``columns``, the rows have all of them, even those that a later release has added.
        """
        found: dict[str, pa.Table] = {}
        earlier: set[str] | None = None
        while True:
            listed = set(self.files(table))
            found |= self.read_files(table, sorted(listed - found.keys()), columns, where)
            # Compaction may replace files while they are being listed or read. It writes before
            # it deletes, so the rows are all here once two listings in a row have lost no file.
            if earlier is not None and earlier <= listed <= found.keys() | self.damaged:
                return joined(table, map(found.__getitem__, sorted(listed & found.keys())), columns)
            earlier = listed

    def read_files(
        self,
        table: StoreTable,
        paths: Sequence[str],
        columns: Sequence[str] | None = None,
        where: pc.Expression | None = None,
    ) -> dict[str, pa.Table]:
        """The rows of each of these files, apart from those that are damaged or have gone."""

        def read_one(path: str) -> pa.Table | None:
            if (content := self._fetch(path)) is None:
                return None
            if (rows := self._parse(table, content, columns)) is None:
                self.damaged.add(path)
                return None
            return rows if where is None else rows.filter(where)

        with ThreadPoolExecutor(4) as pool:
            found = zip(paths, pool.map(read_one, paths), strict=True)
            return {path: rows for path, rows in found if rows is not None}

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

    def delete(self, path: str) -> None:
        """Delete a file, unless another process has just done so."""
        with self._unless_gone(path):
            self.filesystem.delete_file(path)

    def warn_of_damage(self) -> None:
        """Warn of each damaged file that reading has passed over."""
        for path in sorted(self.damaged):
            warnings.warn(f"Left out a damaged file: {path}", stacklevel=3)

    def set_aside_damaged(self) -> list[str]:
        """Rename the damaged files with a leading underscore, which pandas skips too."""
        paths = sorted(self.damaged)
        for path in paths:
            folder, name = posixpath.split(path)
            with self._unless_gone(path):
                self.filesystem.move(path, posixpath.join(folder, f"_damaged-{name}"))
        self.damaged.clear()
        return paths

    @contextmanager
    def _unless_gone(self, path: str) -> Iterator[None]:
        """Ignore an error if the file no longer exists. On S3 that can be a plain OSError."""
        try:
            yield
        except OSError:
            if self.filesystem.get_file_info(path).type != fs.FileType.NotFound:
                raise

    def _fetch(self, path: str) -> pa.Buffer | None:
        # Fetching is kept apart from parsing, so that a network error is never taken for damage.
        with self._unless_gone(path), self.filesystem.open_input_file(path) as stream:
            return stream.read_buffer()
        return None

    def _parse(
        self, table: StoreTable, content: pa.Buffer, columns: Sequence[str] | None
    ) -> pa.Table | None:
        """A file's rows in the current format, or None if it is damaged."""
        try:
            file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
            versions = file.read(["format_version"], use_threads=False)["format_version"]
            version = pc.max(versions).as_py() or FORMAT_VERSION
            if version > FORMAT_VERSION:
                raise InputError(
                    f"The store '{self.location}' has format version {version}, and this "
                    f"intervalbench reads up to {FORMAT_VERSION}. Upgrade intervalbench."
                )
            if version < FORMAT_VERSION:
                rows = migrated(table, file.read(use_threads=False), version)
                present = rows.column_names
            else:
                rows, present = file.read(columns, use_threads=False), file.schema_arrow.names
            if not {*table.identity, "written"} <= set(present):
                return None
            rows = with_new_columns(rows, table.schema)
        except pa.ArrowException, OSError, KeyError, TypeError, UnicodeDecodeError:
            return None
        return rows if columns is None else rows.select(columns)


def joined(
    table: StoreTable, parts: Iterable[pa.Table], columns: Sequence[str] | None = None
) -> pa.Table:
    """The rows of several files as one table. A column is blank for the files that lack it."""
    empty = table.schema.empty_table()
    empty = empty if columns is None else empty.select(columns)
    return pa.concat_tables([empty, *parts], promote_options="permissive")
