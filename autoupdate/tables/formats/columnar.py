"""Parquet, which the engine reads in place, and Feather, which becomes Parquet first."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autoupdate.base.limits import Limit
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.engine import Session, file_literal, parquet_scan
from autoupdate.tables.formats.format import Format
from autoupdate.tables.formats.write_parquet import write_parquet
from autoupdate.tables.pieces import same_tables
from autoupdate.tables.raw import head
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Contents, Row, Table, reading

_ROW_GROUP = 100_000
_FEATHER_TO_PARQUET = """
import sys, arro3.io
reader, source, target, rows = sys.argv[1:]
arro3.io.write_parquet(getattr(arro3.io, reader)(source), target, max_row_group_size=int(rows))
"""
_NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")


def _is_parquet(file: DataFile) -> bool:
    return head(file.path, 4) == b"PAR1" and not file.is_text


def _is_feather(file: DataFile) -> bool:
    is_stream = file.ending in FEATHER.endings and head(file.path, 4) == b"\xff\xff\xff\xff"
    return is_stream or head(file.path, 8) == b"ARROW1\0\0"


def _as_parquet(file: DataFile) -> Path:
    if _is_parquet(file) or file.ending in PARQUET.endings:
        return file.path
    target = file.scratch.path()
    reader = "read_ipc" if head(file.path, 6) == b"ARROW1" else "read_ipc_stream"
    with reading(file.name, "Feather"):
        # In a process of its own: a damaged length makes the Arrow library abort, not raise.
        arguments = [reader, str(file.path), str(target), str(_ROW_GROUP)]
        subprocess.run([sys.executable, "-P", "-c", _FEATHER_TO_PARQUET, *arguments], check=True, capture_output=True)
    return target


def _read(file: DataFile) -> Contents:
    return Contents([read_parquet(_as_parquet(file), file.name)])


def _same(old: DataFile, new: DataFile) -> bool:
    paths = [_as_parquet(file) for file in (old, new)]
    old_frame, new_frame = map(parquet_frame, paths)
    before, after = (read_parquet(path, new.name) for path in paths)
    if old_frame is None or old_frame != new_frame or before.count != after.count:
        return False
    return same_tables([before], [after], new.rules)


def arrow_to_parquet(stream: Any, scratch: Scratch) -> Path:
    import arro3.io

    target = scratch.path()
    arro3.io.write_parquet(stream, str(target), max_row_group_size=_ROW_GROUP)
    return target


def read_parquet(path: Path, name: str, shapes: str = "") -> Table:
    """`shapes` names a column of well-known binary, to be shown as well-known text."""
    file = file_literal(path)
    scan = parquet_scan(path)
    with reading(name, "Parquet"), Session() as session:
        types = {column: kind for column, kind, *_ in session.all(f"describe from {scan}")}
        (unpacked,) = session.one(f"select coalesce(sum(total_uncompressed_size), 0) from parquet_metadata({file})")
        (count,) = session.one(f"select count(*) from {scan}")
    Limit.MAX_UNPACKED_BYTES.check(unpacked, name)
    kinds = ["WKB" if column == shapes and kind == "BLOB" else kind for column, kind in types.items()]
    cells = ", ".join(f"{_as_text(f'#{index + 1}', kind)} as c{index}" for index, kind in enumerate(kinds))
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
    if kind == "WKB":  # The engine knows no curves.
        return f"coalesce(try(st_astext(st_geomfromwkb({column}))), {column}::varchar)"
    nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION"))
    return f"to_json({column})::varchar" if nested else f"{column}::varchar"


def parquet_frame(path: Path) -> list[Any] | None:
    """All that a Parquet file says besides its cells; None if the engine would round some of those."""
    file = file_literal(path)
    with Session() as session:
        schema = session.all(f"select name, type, converted_type, logical_type, precision from parquet_schema({file})")
        types = session.all(f"describe from {parquet_scan(path)}")
        notes = session.all(f"select key, value from parquet_kv_metadata({file}) order by all")
    for _, stored, _, logical, digits in schema:
        zoned_nanoseconds = re.search(r"isAdjustedToUTC=1.*NANOS=Nano", logical or "")
        if stored == "INT96" or zoned_nanoseconds or (digits or 0) > 38:
            return None
    return [types, notes]


PARQUET = Format("parquet", "a Parquet file", (".parquet", ".pq"), _is_parquet, _read, _same, write_parquet)
FEATHER = Format("feather", "a Feather file", (".feather", ".arrow"), _is_feather, _read, _same)
