"""SQLite databases. Each stored table is a table; views are never run."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from autoupdate.tables import signatures
from autoupdate.tables.cells import as_text
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.engine import identifier
from autoupdate.tables.formats.format import Format
from autoupdate.tables.pieces import Piece, row_pieces, same_pieces
from autoupdate.tables.scratch import Spool
from autoupdate.tables.table import Contents, Table, distinct_names, reading

_TABLES = (
    "select name from sqlite_master where type = 'table' and rootpage > 0 and name not like 'sqlite!_%' escape '!'"
)


def _recognise(file: DataFile) -> bool:
    return file.signature is signatures.SQLITE


def _connect(file: DataFile) -> Any:
    import sqlite3

    database = sqlite3.connect(f"{file.path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
    database.text_factory = lambda data: data.decode(errors="surrogateescape")
    database.execute("pragma trusted_schema = off")
    return closing(database)


def _names(database: Any) -> list[str]:
    return sorted(name for (name,) in database.execute(_TABLES))


def _contents(database: Any) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Each table's name, columns and rows."""
    for name in _names(database):
        rows = database.execute(f"select * from {identifier(name)}")
        yield name, distinct_names(column for column, *_ in rows.description), rows


def _read(file: DataFile) -> Contents:
    tables = []
    with reading(file.name, "a SQLite database"), _connect(file) as database:
        for name, columns, rows in _contents(database):
            spool = Spool(file.scratch)
            spool.extend([None if cell is None else as_text(cell) for cell in row] for row in rows)
            tables.append(
                Table(columns, partial(spool.rows, len(columns)), name, source=spool.lines, count=spool.count)
            )
    return Contents(tables)


def _same(old: DataFile, new: DataFile) -> bool:
    return same_pieces(_pieces(old), _pieces(new), new.rules.tolerance)


def _pieces(file: DataFile) -> Iterator[Piece]:
    with _connect(file) as database:
        names = _names(database)
        left_out = set(names) - set(file.rules.chosen(names, file.name))
        schema = database.execute("select tbl_name, name, sql from sqlite_master order by 1, 2")
        kept = [entry for entry in schema if entry[0] not in left_out and not file.rules.leaves_out(entry[0])]
        yield 0, (kept, database.execute("pragma user_version").fetchone())
        for name, columns, rows in _contents(database):
            if name not in left_out:
                yield from row_pieces((list(map(repr, row)) for row in rows), columns, file.rules, name)


SQLITE = Format("sqlite", "a SQLite database", (".sqlite", ".sqlite3"), _recognise, _read, _same)
