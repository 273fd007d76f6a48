"""Parquet, which the engine reads in place, and Feather, which becomes Parquet first."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autoupdate.base.limits import Limit
from autoupdate.tables.engine import Session, file_literal
from autoupdate.tables.kinds import suffix
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Row, Table, reading
from autoupdate.tables.text import head

_ROW_GROUP = 100_000
_FEATHER_TO_PARQUET = """
import sys, arro3.io
reader, source, target, rows = sys.argv[1:]
arro3.io.write_parquet(getattr(arro3.io, reader)(source), target, max_row_group_size=int(rows))
"""
_NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


def as_parquet(path: Path, name: str, scratch: Scratch) -> Path:
    if suffix(name) in (".parquet", ".pq"):
        return path
    target = scratch.path()
    reader = "read_ipc" if head(path, 6) == b"ARROW1" else "read_ipc_stream"
    with reading(name, "Feather"):
        # In a process of its own: a damaged length makes the Arrow library abort, not raise.
        command = [sys.executable, "-P", "-c", _FEATHER_TO_PARQUET, reader, str(path), str(target), str(_ROW_GROUP)]
        subprocess.run(command, check=True, capture_output=True)
    return target


def arrow_to_parquet(stream: Any, scratch: Scratch) -> Path:
    from arro3.io import write_parquet

    target = scratch.path()
    write_parquet(stream, str(target), max_row_group_size=_ROW_GROUP)
    return target


def read_parquet(path: Path, name: str) -> Table:
    file = file_literal(path)
    scan = f"read_parquet({file}, hive_partitioning = false)"
    with reading(name, "Parquet"), Session() as session:
        types = {column: kind for column, kind, *_ in session.all(f"describe from {scan}")}
        (unpacked,) = session.one(f"select coalesce(sum(total_uncompressed_size), 0) from parquet_metadata({file})")
        (count,) = session.one(f"select count(*) from {scan}")
    Limit.MAX_UNPACKED_BYTES.check(unpacked, name)
    cells = ", ".join(f"{_as_text(f'#{index + 1}', kind)} as c{index}" for index, kind in enumerate(types.values()))
    query = f"select {cells} from {scan}"

    def rows() -> Iterator[Row]:
        with reading(name, "Parquet"), Session() as session:
            for batch in session.batches(query):
                yield from batch

    return Table(
        tuple(types),
        rows,
        source=query,
        count=count,
        numbers=frozenset(column for column, kind in types.items() if _NUMBER_TYPE.fullmatch(kind)),
        texts=frozenset(column for column, kind in types.items() if kind == "VARCHAR"),
    )


def _as_text(column: str, kind: str) -> str:
    nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION"))
    return f"to_json({column})::varchar" if nested else f"{column}::varchar"


def parquet_frame(path: Path) -> list[Any] | None:
    """All that a Parquet file says besides its cells; None if the engine would round some of those."""
    file = file_literal(path)
    with Session() as session:
        schema = session.all(f"select name, type, converted_type, logical_type, precision from parquet_schema({file})")
        types = session.all(f"describe from read_parquet({file}, hive_partitioning = false)")
        notes = session.all(f"select key, value from parquet_kv_metadata({file}) order by all")
    for _, stored, _, logical, digits in schema:
        zoned_nanoseconds = re.search(r"isAdjustedToUTC=1.*NANOS=Nano", logical or "")
        if stored == "INT96" or zoned_nanoseconds or (digits or 0) > 38:
            return None
    return [types, notes]
