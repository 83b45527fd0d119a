"""Adding a run's rows to a store as they arrive."""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, Self

import pyarrow as pa

from intervalbench.store.files import Store
from intervalbench.store.schema import FORMAT_VERSION, TABLES, StoreTable
from intervalbench.store.upkeep import join_files

SECONDS_BETWEEN_FILES = 1.0
FILES_TO_JOIN = 64


class Writer:
    """Writes one run's rows.

    It gathers them for up to a second, so that a fast study doesn't leave a file for each row.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.run_id = uuid.uuid4().hex[:12]
        self._waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._small_files: dict[str, list[str]] = defaultdict(list)
        self._flushed_at = -SECONDS_BETWEEN_FILES

    def add(self, table: StoreTable, rows: Iterable[Mapping[str, Any]]) -> None:
        """Queue rows. Columns that they lack are null."""
        stamp = {
            "run_id": self.run_id,
            "written": datetime.now(UTC),
            "format_version": FORMAT_VERSION,
        }
        self._waiting[table.name] += [{**row, **stamp} for row in rows]

    def flush_if_due(self) -> None:
        """Write the queued rows, unless a file was written less than a second ago."""
        if time.monotonic() - self._flushed_at >= SECONDS_BETWEEN_FILES:
            self.flush()

    def flush(self) -> None:
        """Write the queued rows. If that fails, they stay in the queue."""
        # Scores go last, so that a stored score always has its trials, curves and draws.
        for table in reversed(TABLES):
            if not (rows := self._waiting[table.name]):
                continue
            small = self._small_files[table.name]
            small.append(self.store.write(table, pa.Table.from_pylist(rows, table.schema)))
            rows.clear()
            self._flushed_at = time.monotonic()
            if len(small) >= FILES_TO_JOIN:
                # The rows are already stored, so a join that fails is no reason to stop the run.
                with suppress(OSError):
                    join_files(self.store, table, small)
                small.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.flush()
