"""Puts two versions of a table before the engine. In SQL a column is only ever c0, c1…, never its name."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial

from autoupdate.compare.cancel import cancel
from autoupdate.tables.engine import Session, file_literal, literal
from autoupdate.tables.raw import BLOCK
from autoupdate.tables.scratch import Scratch, Spool
from autoupdate.tables.table import Lines, Row, Table

BEYOND_HEADER = "(cells beyond the header)"
WIDEST_TABLE = 60  # The engine pins memory for each column that it stores, joins or groups.
_FRONT = 20  # Columns that are quick to find in a line.
_LONGEST_LINE = 2_000_000
SMALL_BYTES = 1 << 22  # Up to here a table is loaded once; beyond, each query scans its file.


@dataclass(frozen=True)
class Relation:
    rows: str
    with_blanks: str  # The same with any rows of empty cells, which spares a query the columns that it doesn't name.
    file: Lines | None = None  # Where the engine reads it in place.
    places: tuple[int | None, ...] = ()  # Where each column is in the table itself.

    def only(self, columns: Collection[int]) -> str:
        """As `with_blanks`, for a query that names only these columns and can start again if it meets a blank row.

        The first cells of a wide file are cut from its lines. A line with a quote in it then reads as blank.
        """
        file = self.file
        if not (file and file.delimiter and len(self.places) > WIDEST_TABLE):
            return self.with_blanks
        places = {column: self.places[column] for column in columns}
        is_at_front = all(place is not None and place < _FRONT for place in places.values())
        if not is_at_front or _starts_quoted(file):
            return self.with_blanks
        mark = rf"\x{{{ord(file.delimiter):x}}}"
        chosen = ", ".join(
            f"nullif(regexp_extract(line, '^(?:[^{mark}]*{mark}){{{place}}}([^{mark}]*)', 1), '') as c{column}"
            for column, place in places.items()
        )
        lines = _text_scan(file, "delim = chr(1), quote = '', escape = '', columns = {text: 'varchar'}")
        return f"(select {chosen} from (select if(contains(text, '\"'), null, text) as line from {lines}))"


def _starts_quoted(file: Lines) -> bool:
    with file.path.open("rb") as content:
        content.seek(file.start)
        return b'"' in content.read(BLOCK)


@dataclass(frozen=True)
class Pair:
    session: Session
    names: tuple[str, ...]  # The shared columns come first; one that a side lacks is null there.
    shared: range
    old: Relation
    new: Relation  # The very same object as `old` where the rows are byte for byte the same.
    cancelling: Future[tuple[Relation, Relation] | None] | None = None  # Gives the rows that did not cancel.
    surveyed_periods: list[str] = field(default_factory=list)  # SQL for the period that the table `survey` counts.

    @property
    def gone(self) -> str:
        """The old rows, less any number of those that both versions have."""
        return self.leftovers[0].rows

    @property
    def came(self) -> str:
        return self.leftovers[1].rows

    @cached_property
    def leftovers(self) -> tuple[Relation, Relation]:
        if self.old is self.new:
            none = f"(from {self.new.rows} limit 0)"
            return Relation(none, none), Relation(none, none)
        rest = self.cancelling.result() if self.cancelling else None
        if rest is None:
            return self.old, self.new
        if len(self.names) > WIDEST_TABLE:
            return rest
        return _stored(self.session, "gone", rest[0], self.names), _stored(self.session, "came", rest[1], self.names)


def cells(columns: Iterable[int], prefix: str = "c") -> str:
    return ", ".join(f"{prefix}{column}" for column in columns)


def is_large(table: Table) -> bool:
    return _size(table) > SMALL_BYTES


def is_tiny(table: Table) -> bool:
    return _size(table) <= SMALL_BYTES / 8


def _size(table: Table) -> float:
    """About, in bytes."""
    if isinstance(table.source, Lines):
        return table.source.path.stat().st_size
    return math.inf if table.count is None else table.count * len(table.columns) * 8


def spooled(table: Table, scratch: Scratch) -> Table:
    """The table as our own, more lenient, reader sees it. The surplus of ragged rows gets a column."""
    if table.source and not (isinstance(table.source, Lines) and table.source.delimiter):
        return table
    width, long_rows, short_rows = len(table.columns), 0, 0
    has_fields = bool(table.source or table.count is None)  # Delimited text, where a missing field is None.

    def rows() -> Iterator[Row]:
        nonlocal long_rows, short_rows
        for row in table.rows():
            if len(row) > width:
                long_rows += 1
                row = [*row[:width], ", ".join(cell or "" for cell in row[width:])]
            elif has_fields and row and row[-1] is None:
                short_rows += 1
            yield row

    spool = Spool(scratch)
    spool.extend(rows())
    columns = (*table.columns, BEYOND_HEADER) if long_rows else table.columns
    staged = replace(table, columns=columns, source=spool.lines, count=spool.count)
    return _Spooled(**{each.name: getattr(staged, each.name) for each in fields(Table)}, ragged=(long_rows, short_rows))


@dataclass(frozen=True)
class _Spooled(Table):
    ragged: tuple[int, int] = (0, 0)


def ragged_rows(table: Table) -> tuple[int, int]:
    """How many rows have more fields than the header, and fewer. The engine reads no such file in place."""
    return table.ragged if isinstance(table, _Spooled) else (0, 0)


@contextmanager
def load(session: Session, old: Table, new: Table, ignored: Sequence[str], scratch: Scratch) -> Iterator[Pair]:
    either = [name for name in dict.fromkeys(new.columns + old.columns) if name not in ignored]
    both = (set(old.columns) & set(new.columns)) | {BEYOND_HEADER}
    names = tuple(sorted(either, key=lambda name: name not in both))
    shared = range(len(both.intersection(names)))
    read = partial(relation, names=names, empty_is_null=old.empty_is_null or new.empty_is_null)

    files = _files_alike(old, new)

    def leftovers() -> tuple[Relation, Relation] | None:
        rest = files and cancel(*files, scratch)
        return rest and (read(replace(old, source=rest[0])), read(replace(new, source=rest[1])))

    def stored(title: str, table: Table) -> Relation:
        return _stored(session, title, read(table), names)

    if is_large(old) or is_large(new):
        with ThreadPoolExecutor(1) as beside:  # Python cancels while the engine counts the keys.
            yield Pair(session, names, shared, read(old), read(new), beside.submit(leftovers))
    elif files and _rows_as_written(files[0]) == _rows_as_written(files[1]):
        after = stored("new_rows", new)
        yield Pair(session, names, shared, after, after)
    else:
        yield Pair(session, names, shared, stored("old_rows", old), stored("new_rows", new))


def _files_alike(old: Table, new: Table) -> tuple[Lines, Lines] | None:
    """Both tables' files, if equal lines in them mean equal rows."""
    a, b = old.source, new.source
    if isinstance(a, Lines) and isinstance(b, Lines) and old.columns == new.columns and a.delimiter == b.delimiter:
        return a, b
    return None


def _rows_as_written(file: Lines) -> bytes:
    return file.path.read_bytes()[file.start :]


def _stored(session: Session, title: str, side: Relation, names: Sequence[str]) -> Relation:
    kind = "table" if len(names) <= WIDEST_TABLE else "view"
    session.run(f"create temp {kind} {title} as from {side.rows}")
    return Relation(title, title)


def relation(table: Table, names: Sequence[str], empty_is_null: bool = False) -> Relation:
    source, width = table.source, len(table.columns)
    assert source is not None, "spool the table first"
    cell, condition = "c{}", ""
    if isinstance(source, str):
        scan = f"({source})"
    elif source.delimiter is None:
        scan, cell = _spool_scan(source), "cells[{} + 1]"
    else:
        scan = _csv_scan(source, width)
        condition, empty_is_null = f" where coalesce({cells(range(width), 'file.c')}) is not null", False
    if empty_is_null:
        cell = f"nullif({cell}, '')"
    positions = {name: position for position, name in enumerate(table.columns)}
    chosen = ", ".join(
        f"{cell.format(positions[name]) if name in positions else 'null::varchar'} as c{index}"
        for index, name in enumerate(names)
    )
    query = f"select {chosen or 'null::varchar as c0'} from {scan} as file"
    file = source if isinstance(source, Lines) else None
    return Relation(f"({query}{condition})", f"({query})", file, tuple(map(positions.get, names)))


def _spool_scan(source: Lines) -> str:
    return (
        f"read_json({file_literal(source.path)}, format = 'newline_delimited', records = false, "
        "hive_partitioning = false, "
        f"columns = {{cells: 'varchar[]'}}, maximum_object_size = {source.longest + (1 << 20)})"
    )


def _csv_scan(source: Lines, width: int) -> str:
    columns = ", ".join(f"c{position}: 'varchar'" for position in range(width))
    dialect = f"delim = {literal(source.delimiter or '')}, quote = '\"', escape = '\"'"
    return _text_scan(source, f"{dialect}, columns = {{{columns}}}")


def _text_scan(source: Lines, options: str) -> str:
    longest = min(source.path.stat().st_size + 1000, _LONGEST_LINE)  # Buffers take time to set up.
    return (
        f"read_csv({file_literal(source.path)}, auto_detect = false, header = false, skip = {source.skipped}, "
        f"{options}, compression = 'none', hive_partitioning = false, "
        f"buffer_size = {2 * longest}, max_line_size = {longest})"
    )
