"""Picks the reader for a file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.tables.formats.columnar import as_parquet, read_parquet
from autoupdate.tables.formats.delimited import read_delimited
from autoupdate.tables.formats.geo import can_read_geo, read_geo
from autoupdate.tables.formats.json_records import read_json
from autoupdate.tables.formats.workbook import read_workbook
from autoupdate.tables.kinds import Kind, kind_of
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Table
from autoupdate.tables.unpack import unpack


def tables_in(name: str, files: Mapping[str, Path], scratch: Scratch, ignore_lines: Sequence[str] = ()) -> list[Table]:
    """The tables in one of the unpacked `files`: none if its type has none. They last as long as `scratch`."""
    path = files[name]
    match kind := kind_of(name):
        case Kind.DELIMITED:
            return [read_delimited(path, name, ignore_lines)]
        case Kind.JSON | Kind.JSON_LINES:
            return read_json(path, name, scratch, lines=kind is Kind.JSON_LINES)
        case Kind.COLUMNAR:
            return [read_parquet(as_parquet(path, name, scratch), name)]
        case Kind.WORKBOOK:
            return read_workbook(path, name, scratch)
        case Kind.GEO if can_read_geo():
            return read_geo(name, files, scratch)
    return []


@contextmanager
def read_table(path: Path, name: str) -> Iterator[Table]:
    """The one table in a file, whose type `name` gives. Each call of its `rows` streams it afresh."""
    with Scratch() as scratch:
        files = unpack(path, name, scratch)
        tables = [table for member in files for table in tables_in(member, files, scratch)]
        if len(tables) != 1:
            raise UpdateError(f"{name} must hold exactly one table, in a format such as CSV, but holds {len(tables)}.")
        yield tables[0]
