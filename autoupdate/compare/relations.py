"""Puts two versions of a table before the engine. In SQL a column is only ever c0, c1…, never its name."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property, partial

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.compare.cancel import cancel
from autoupdate.compare.cancel_unordered import cancel_unordered
from autoupdate.compare.scans import csv_scan, line_scan, spool_scan
from autoupdate.tables.engine import Session
from autoupdate.tables.raw import BLOCK
from autoupdate.tables.scratch import Scratch, Spool
from autoupdate.tables.table import Lines, Row, Table

BEYOND_HEADER = "(cells beyond the header)"
WIDEST_TABLE = 60  # The engine pins memory for each column that it stores, joins or groups.
_FRONT = 20  # Columns that are quick to find in a line.
SMALL_BYTES = 1 << 22  # Up to here a table is loaded once; beyond, each query scans its file.


class Relation(Struct, frozen=True):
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
        if not is_at_front or b'"' in file.read(BLOCK):
            return self.with_blanks
        mark = rf"\x{{{ord(file.delimiter):x}}}"
        chosen = ", ".join(
            f"nullif(regexp_extract(line, '^(?:[^{mark}]*{mark}){{{place}}}([^{mark}]*)', 1), '') as c{column}"
            for column, place in places.items()
        )
        lines = line_scan(file)
        return f"(select {chosen} from (select if(contains(text, '\"'), null, text) as line from {lines}))"


Leftovers = tuple[Relation, Relation]  # The old and the new rows that did not cancel.


class Pair(Struct, dict=True):
    session: Session
    names: tuple[str, ...]  # The shared columns come first; one that a side lacks is null there.
    shared: range
    old: Relation
    new: Relation  # The very same object as `old` where the rows are byte for byte the same.
    cancelling: Future[Leftovers | None] | None = None  # For large tables.
    cancel_unordered: Callable[[int], Leftovers | None] | None = None
    files: tuple[Lines, Lines] | None = None  # Those that are being cancelled.
    surveyed_periods: list[str] = []  # SQL for the period that the table `survey` counts.

    @property
    def gone(self) -> str:
        """The old rows, less any number of those that both versions have."""
        return self.leftovers[0].rows

    @property
    def came(self) -> str:
        return self.leftovers[1].rows

    @cached_property
    def leftovers(self) -> Leftovers:
        if self.old is self.new:
            none = f"(from {self.new.rows} limit 0)"
            return Relation(none, none), Relation(none, none)
        rest = self.cancelling.result() if self.cancelling else None
        return rest or (self.old, self.new)

    @property
    def has_cancelled(self) -> bool:
        return self.gone != self.old.rows

    def try_any_order(self, new_rows: int) -> None:
        """A second way to cancel, for new rows that are known to differ from each other."""
        if self.cancel_unordered and (rest := self.cancel_unordered(new_rows)):
            self.leftovers = rest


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
    return _Spooled(**{name: getattr(staged, name) for name in Table.__struct_fields__}, ragged=(long_rows, short_rows))


class _Spooled(Table, frozen=True):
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

    def leftovers(rest: tuple[Lines, Lines] | None) -> Leftovers | None:
        return rest and (read(replace(old, source=rest[0])), read(replace(new, source=rest[1])))

    def in_order() -> Leftovers | None:
        return leftovers(files and cancel(*files, scratch))

    @cache
    def in_any_order(new_rows: int) -> Leftovers | None:
        return leftovers(files and cancel_unordered(session, *files, new_rows, scratch))

    def stored(title: str, table: Table) -> Relation:
        if len(names) > WIDEST_TABLE:
            return read(table)
        session.run(f"create temp table {title} as from {read(table).rows}")
        return Relation(title, title)

    if is_large(old) or is_large(new):
        with ThreadPoolExecutor(1) as beside:  # Python cancels while the engine counts the keys.
            yield Pair(session, names, shared, read(old), read(new), beside.submit(in_order), in_any_order, files)
    elif files and files[0].read() == files[1].read():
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


def relation(table: Table, names: Sequence[str], empty_is_null: bool = False) -> Relation:
    source, width = table.source, len(table.columns)
    assert source is not None, "spool the table first"
    cell, condition = "c{}", ""
    if isinstance(source, str):
        scan = f"({source})"
    elif source.delimiter is None:
        scan, cell = spool_scan(source), "cells[{} + 1]"
    else:
        scan = csv_scan(source, width)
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
