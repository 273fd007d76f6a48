"""The result of one SQL query: all of it, or only the rows from the previous version's mark on."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoupdate.base.content import hash_path
from autoupdate.base.errors import UpdateError
from autoupdate.snapshot.source_settings import Sql
from autoupdate.sources.databases import connect
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.sql_copy import Copy
from autoupdate.sources.sql_mark import largest, parameter, require_one_spelling
from autoupdate.tables.append import append
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.write import DELIMITERS, format_of, write_rows
from autoupdate.tables.write_text import Batch, write_text

if TYPE_CHECKING:
    from sqlalchemy import Connection, CursorResult, TextClause

_CELLS_AT_A_TIME = 20_000
_ROUNDED_BY_DUCKDB = re.compile(r"\b(INTERVAL|TIMESTAMP_NS|TIME_NS)\b")
# Comments and quoted text. MySQL runs a comment that starts with an exclamation mark, so that one counts as code.
_NOT_CODE = re.compile(
    r"""(?P<comment>--[^\n]*|/\*(?!M?!).*?\*/)|'[^']*'|"[^"]*"|`[^`]*`|(?P<tag>\$\w*\$).*?(?P=tag)""", re.DOTALL
)


def fetch(job: Job) -> list[Fetched]:
    settings, name = job.snapshot.settings, job.snapshot.name
    sql = settings.sql
    assert sql
    previous = job.previous() if sql.incremental and not job.full else None
    if not sql.incremental or not previous:
        _export(job, sql, job.target, mark=None)
        return [Fetched(hash_path(job.target), origin="the query")]

    mark = largest(previous, name, sql.incremental)
    key = next(iter(settings.key.values()), ()) if isinstance(settings.key, Mapping) else settings.key
    with Scratch() as scratch:
        _export(job, sql, batch := scratch.path(), mark)
        if not key:
            require_one_spelling(batch, name, sql.incremental, mark)
        # With no key, the rows at the mark replace those that were there.
        append(previous, batch if batch.stat().st_size else previous, job.target, name, key or [sql.incremental])
    return [Fetched(hash_path(job.target), origin="the query")]


def _export(job: Job, sql: Sql, target: Path, mark: str | None) -> None:
    name, query = job.snapshot.name, _one_reading_statement(sql.query)
    delimiter = DELIMITERS.get(format_of(name))
    with connect(job, sql) as connection:
        statement = _statement(connection, query, sql.incremental, mark)
        if delimiter and connection.dialect.name == "postgresql":
            copy = Copy(connection, statement)
            _check_columns(copy.columns, sql.incremental)
            with closing(copy.text(job, delimiter)) as text:
                write_text(target, name, text)
        else:
            result = connection.execution_options(stream_results=True).execute(statement)
            _check_columns(columns := list(result.keys()), sql.incremental)
            _refuse_rounding(result)
            write_rows(target, name, columns, _batches(job, result))


def _batches(job: Job, result: "CursorResult[Any]") -> Iterator[Batch]:
    size = 16  # Small at first, in case the rows are huge.
    while rows := result.fetchmany(size):
        job.seconds_left()
        yield rows
        weight = sum(len(cell) // 200 + 1 if isinstance(cell, str | bytes) else 1 for cell in rows[-1])
        size = min(2 * size, _CELLS_AT_A_TIME // weight + 1)


def _statement(connection: "Connection", query: str, incremental: str | None, mark: str | None) -> "TextClause":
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


def _one_reading_statement(query: str) -> str:
    """Without its final semicolon. This stops what a read-only session allows, such as writing a file."""
    code = _NOT_CODE.sub(lambda match: (" " if match["comment"] else "'") * len(match[0]), query)
    code = re.sub(r"[\s;]+$", "", code)
    reads = re.match(r"(?i)[\s(]*(select|with|values|table|from)\b", code)
    if not reads or re.search(r"(?i);|(?<![.\w])into\b", code):
        raise UpdateError("`sql.query` must be one statement that only reads, such as SELECT. Remove the rest.")
    return query[: len(code)]


def _check_columns(columns: list[str], incremental: str | None) -> None:
    if not columns:
        raise UpdateError("the query gives no columns. Select at least one.")
    if repeated := [column for index, column in enumerate(columns) if column in columns[:index]]:
        raise UpdateError(f"the query gives the column {repeated[0]!r} twice. Rename one with AS.")
    if incremental and incremental not in columns:
        raise UpdateError(f"`incremental` names {incremental!r}, but the query gives {', '.join(columns)}. Select it.")


def _refuse_rounding(result: "CursorResult[Any]") -> None:
    if result.dialect.name == "duckdb":
        for column, kind, *_ in result.cursor.description or ():
            if _ROUNDED_BY_DUCKDB.search(str(kind)):
                raise UpdateError(f"DuckDB's driver would round {column!r}, of type {kind}. Cast it to text.")
