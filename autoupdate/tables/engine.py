"""The one door to DuckDB. All threads share one database, and so one bound on memory. The rest spills to disk."""

import atexit
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb

MEMORY_LIMIT = "600MB"
_STARTING = threading.Lock()


class EngineError(Exception):
    """Carries only the kind of failure: DuckDB's own words quote the data."""

    @property
    def out_of_room(self) -> bool:
        return str(self) == "OutOfMemoryException"


@cache
def _database() -> "duckdb.DuckDBPyConnection":
    import duckdb

    spill = tempfile.mkdtemp(prefix="autoupdate-spill-")
    atexit.register(shutil.rmtree, spill, ignore_errors=True)
    database = duckdb.connect(
        config={
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill,
            "threads": min(4, os.cpu_count() or 1),  # Each thread needs its own buffers.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    database.execute("set global enable_external_file_cache = false")
    return database


class Session:
    """A connection for one thread. Its temporary tables end with it."""

    def __init__(self) -> None:
        with _STARTING:
            self._connection = _database().cursor()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def batches(self, query: str) -> Iterator[list[Any]]:
        import duckdb

        try:
            result = self._connection.execute(query)
            while batch := result.fetchmany(2048):
                yield batch
        except duckdb.Error as error:
            raise EngineError(type(error).__name__) from None

    def all(self, query: str) -> list[Any]:
        return [row for batch in self.batches(query) for row in batch]

    def one(self, query: str) -> Any:
        return self.all(query)[0]

    def run(self, statements: str) -> None:
        self.all(statements)


def literal(text: str) -> str:
    """Text as an SQL expression. Bound parameters would do, but they make DuckDB import numpy and pandas."""
    quoted = text.encode(errors="replace").decode().replace("'", "''")
    return "('" + quoted.replace("\0", "' || chr(0) || '") + "')" if "\0" in text else f"'{quoted}'"


def file_literal(path: Path) -> str:
    """DuckDB takes every path for a glob."""
    return literal("".join(f"[{mark}]" if mark in "*?[" else mark for mark in str(path.absolute())))
