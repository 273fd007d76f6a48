"""The one door to DuckDB. All threads share one bound on memory. The rest spills to disk."""

import atexit
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoupdate.base.errors import SetupError

if TYPE_CHECKING:
    import duckdb

_DEFAULT_MEMORY_MB = 600
_MOST_EXTRA_MB = 4000
_MOST_THREADS = 4  # Of a heavy job. Each needs its own buffers.
_SEAT_COUNT = 4  # Light jobs at one time. More, or any beside a heavy one, would run each other out of memory.
_SEATS = threading.Semaphore(_SEAT_COUNT)
_QUEUE = threading.Lock()
_STARTING = threading.Lock()
_SESSIONS_A_DATABASE = 50  # DuckDB keeps a little of every join until its database ends.
_session_numbers = count()


class EngineError(Exception):
    """Carries only the kind of failure: DuckDB's own words quote the data."""

    @property
    def out_of_room(self) -> bool:
        return str(self) == "OutOfMemoryException"


def _memory_mb() -> int:
    setting = os.environ.get("AUTOUPDATE_MEMORY_MB", str(_DEFAULT_MEMORY_MB))
    if not setting.isdecimal() or int(setting) < 100:
        raise SetupError("AUTOUPDATE_MEMORY_MB must be a whole number, 100 or more.")
    return int(setting)


@lru_cache(maxsize=2)
def _database(_generation: int, is_optimised: bool) -> duckdb.DuckDBPyConnection:
    import duckdb

    spill = tempfile.mkdtemp(prefix="autoupdate-spill-")
    atexit.register(shutil.rmtree, spill, ignore_errors=True)
    database = duckdb.connect(
        config={
            "memory_limit": f"{_memory_mb()}MB",
            "temp_directory": spill,
            "threads": 1,  # Handing a small query to another thread costs more than it saves.
            "enable_optimizer": is_optimised,
            "async_threads": 0,  # The files are local, and a block is parsed sooner by the thread that read it.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    database.execute("set global enable_external_file_cache = false")
    return database


class Session:
    """A connection for one thread. Its temporary tables end with it."""

    def __init__(self, *, is_tiny: bool = False) -> None:
        """For tiny tables, planning a query well takes longer than running it, and is left out.

        Without that planning, an aggregate over a window takes quadratic time. So comparisons use none.
        """
        with _STARTING:
            self._connection = _database(next(_session_numbers) // _SESSIONS_A_DATABASE, not is_tiny).cursor()
        self._wide_views: dict[str, tuple[str, Mapping[str, str]]] = {}
        if not is_tiny:  # Left alone, a join or grouping takes all the memory, and the scans that feed it fail.
            self.run(f"set operator_memory_limit = '{_memory_mb() // 2}MB'")

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    @contextmanager
    def light_work(self) -> Iterator[None]:
        with _QUEUE:
            _SEATS.acquire()
        try:
            yield
        finally:
            _SEATS.release()

    @contextmanager
    def heavy_work(self, columns: int) -> Iterator[None]:
        """Runs alone, on several threads. Each column needs buffers that can't spill, so the memory bound grows."""
        with _QUEUE, ExitStack() as taken:
            for _ in range(_SEAT_COUNT):
                taken.enter_context(_SEATS)
            self.run(f"set memory_limit = '{_memory_mb() + min(columns, _MOST_EXTRA_MB)}MB'")
            self.run(f"set threads = {min(_MOST_THREADS, os.cpu_count() or 1)}")
            try:
                yield
            finally:
                with suppress(EngineError):  # Refused while more is in use. The next heavy job sets it anew.
                    self.run(f"set threads = 1; set memory_limit = '{_memory_mb()}MB'")

    def define_wide_view(self, name: str, rows: str, columns: Mapping[str, str]) -> None:
        """`rows` with these columns added, given as SQL by name. A query gets only those that it names.

        The engine would otherwise plan every one of them again for each query.
        """
        self._wide_views[name] = rows, columns

    def _views_for(self, query: str) -> Iterator[str]:
        words = set(re.findall(r"\w+", query)) if self._wide_views else set()
        for name in words & self._wide_views.keys():
            rows, columns = self._wide_views[name]
            named = "".join(f", {columns[word]} as {word}" for word in sorted(words & columns.keys()))
            yield f"create or replace temp view {name} as select *{named} from {rows}"

    def batches(self, query: str) -> Iterator[list[Any]]:
        import duckdb

        try:
            result = self._connection.execute("; ".join((*self._views_for(query), query)))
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


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB takes every path for a glob."""
    return literal("".join(f"[{mark}]" if mark in "*?[" else mark for mark in str(path.absolute())))


def parquet_scan(path: Path) -> str:
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"
