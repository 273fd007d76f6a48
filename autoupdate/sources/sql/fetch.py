"""The result of one SQL query: all of it, or only the rows from the previous version's mark on."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoupdate.base.content import hash_path
from autoupdate.base.errors import UpdateError
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.sql import Sql, SqlSettings
from autoupdate.sources.sql.copy import Copy
from autoupdate.sources.sql.databases import connect
from autoupdate.sources.sql.mark import largest, parameter, require_one_spelling
from autoupdate.sources.sql.statement import one_reading_statement
from autoupdate.tables.write import DELIMITERS, format_of, write_rows
from autoupdate.tables.write_text import Batch, write_text

if TYPE_CHECKING:
    from sqlalchemy import Connection, CursorResult, TextClause

_CELLS_AT_A_TIME = 20_000
_ROUNDED_BY_DUCKDB = re.compile(r"\b(INTERVAL|TIMESTAMP_NS|TIME_NS)\b")


def fetch(job: Job) -> Fetched:
    sql, name = job.settings(SqlSettings).sql, job.snapshot.name
    assert sql
    if not sql.incremental:
        _export(job, sql, job.target, mark=None)
        return Fetched(hash_path(job.target), origin="the query")
    previous = None if job.full else job.previous()
    mark = largest(previous, name, sql.incremental) if previous else None
    _export(job, sql, job.target, mark)
    if not previous:
        return Fetched(hash_path(job.target), origin="the query", mode="replace")
    if not job.target.stat().st_size:  # With no row, JSON Lines has no header, and so is no batch to append.
        shutil.copyfile(previous, job.target)
        return Fetched(hash_path(job.target), origin="the query", mode="replace")
    if not job.snapshot.settings.key:
        require_one_spelling(job.target, name, sql.incremental, mark)
    # With no key, the rows at the mark replace those that were there.
    return Fetched(hash_path(job.target), origin="the query", mode="append", key=(sql.incremental,))


def _export(job: Job, sql: Sql, target: Path, mark: str | None) -> None:
    name = job.snapshot.name
    delimiter = DELIMITERS.get(format_of(name))
    with connect(job, sql) as connection:
        query = one_reading_statement(sql.query, _language(connection))
        statement = _statement(connection, query, sql.incremental, mark)
        if delimiter and connection.dialect.name == "postgresql":
            copy = Copy(connection, statement)
            _check_columns(job, sql, copy.columns)
            with closing(copy.text(job, delimiter)) as text:
                write_text(target, name, text)
        else:
            result = connection.execution_options(stream_results=True).execute(statement)
            columns = list(result.keys())
            _check_columns(job, sql, columns)
            _refuse_rounding(sql, result)
            write_rows(target, name, columns, _batches(job, result))


def _language(connection: Connection) -> str:
    name = connection.dialect.name
    if name == "mysql" and "NO_BACKSLASH_ESCAPES" in str(connection.exec_driver_sql("select @@sql_mode").scalar()):
        return "mysql without escapes"
    return name


def _batches(job: Job, result: CursorResult[Any]) -> Iterator[Batch]:
    size = 16  # Small at first, in case the rows are huge.
    while rows := result.fetchmany(size):
        job.deadline.seconds_left()
        yield rows
        weight = len(rows[-1]) + sum(len(cell) // 200 for cell in rows[-1] if isinstance(cell, str | bytes))
        size = min(2 * size, _CELLS_AT_A_TIME // weight + 1)


def _statement(connection: Connection, query: str, incremental: str | None, mark: str | None) -> TextClause:
    from sqlalchemy import bindparam, text
    from sqlalchemy.types import NullType

    statement = text(escaped := query.replace(":", r"\:"))
    if incremental and mark is not None:
        column = connection.dialect.identifier_preparer.quote(incremental).replace(":", r"\:")
        # Rows with no value would never pass the mark, so they come every time.
        statement = text(
            f"select * from (\n{escaped}\n) everything where {column} >= :mark or {column} is null order by {column}"
        ).bindparams(bindparam("mark", parameter(mark), NullType()))  # Untyped: the database reads it as the column.
    return statement


def _check_columns(job: Job, sql: Sql, columns: list[str]) -> None:
    if not columns:
        raise UpdateError("the query gives no columns. Select at least one.")
    if repeated := [column for index, column in enumerate(columns) if column in columns[:index]]:
        raise UpdateError(f"the query gives {_named(repeated[0], sql)} twice. Rename one with AS.")
    if sql.incremental and sql.incremental not in columns:
        message = f"`incremental` names {sql.incremental!r}, but the query gives no such column. Select it."
        raise job.failure(message, columns)


def _refuse_rounding(sql: Sql, result: CursorResult[Any]) -> None:
    if result.dialect.name == "duckdb":
        for column, kind, *_ in result.cursor.description or ():
            if found := _ROUNDED_BY_DUCKDB.search(str(kind)):
                named = _named(column, sql)
                raise UpdateError(f"DuckDB's driver would round {named}, of type {found[0]}. Cast it to text.")


def _named(column: str, sql: Sql) -> str:
    """A name that is not in the query comes from the database, and may be private."""
    return f"the column {column!r}" if column in sql.query else "a column"
