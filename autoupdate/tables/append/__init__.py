"""Adds a batch of rows to a table, replacing the rows that have the same key."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.tables import write
from autoupdate.tables.append.columns import listed, require_columns_of, require_same_columns
from autoupdate.tables.append.delimited import layout_of, settle_batch, write_delimited
from autoupdate.tables.append.edits import plan_edits
from autoupdate.tables.append.json import write_json
from autoupdate.tables.append.parquet import with_shared_types, write_parquet
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.engine import EngineError, Session
from autoupdate.tables.formats import format_named, format_of
from autoupdate.tables.formats.columnar import PARQUET
from autoupdate.tables.formats.delimited import CSV
from autoupdate.tables.formats.json import JSON, JSON_LINES
from autoupdate.tables.formats.json.stream import holds_lines
from autoupdate.tables.read import files_in, read
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.screening import refuse_non_data
from autoupdate.tables.table import Table, Unreadable
from autoupdate.tables.web_page import is_web_page

__all__ = ["append", "require_same_columns"]

Key = Sequence[str] | Mapping[str, Sequence[str]]
_BATCH, _PREVIOUS = "the new batch", "the previous version"


def append(previous: Path, new: Path, target: Path, name: str, key: Key, rules: Rules | None = None) -> None:
    """Writes `previous` with the rows of `new` to `target`. If they add nothing, the bytes are those of `previous`."""
    write.format_of(name)
    given = rules or Rules()
    reading = Rules(read=given.read, allow_incomplete=given.allow_incomplete)  # What is ignored is still kept.
    with Scratch() as scratch:
        batch, old = _file(new, name, _BATCH, reading, scratch), _file(previous, name, _PREVIOUS, reading, scratch)
        old, batch = _in_one_manner(old, batch)
        new_table, old_table = _table(batch, _BATCH), _table(old, _PREVIOUS)
        require_columns_of(old_table, new_table, old, name)
        if next(new_table.rows(), None) is None:
            shutil.copyfile(previous, target)
        elif not old_table.columns:
            shutil.copyfile(new, target)
        else:
            columns = _key_columns(key, old_table, new_table, name)
            rows = _merge(old, batch, (old_table, new_table), columns, target, name)
            if rows is None:
                shutil.copyfile(previous, target)
            else:
                _confirm(target, name, old, rows)


def _file(path: Path, name: str, role: str, rules: Rules, scratch: Scratch) -> DataFile:
    """The file without its compression."""
    if path.is_dir():
        raise UpdateError(f"{role} is a folder, and only a file can be appended to. Use `mode: replace`.")
    with _about(role):
        (file,) = files_in(path, name, rules, scratch, flat=True).values()
    return file


@contextmanager
def _about(role: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise Unreadable(f"{role}: {error}", private=error.private) from None


def _in_one_manner(old: DataFile, batch: DataFile) -> tuple[DataFile, DataFile]:
    """Both files, set to be read in the format that their name gives. Refuses a batch that is no data."""
    if batch.is_blank:
        raise UpdateError("the new batch is an empty file. A batch with no rows must still have its header.")
    with _about(_BATCH):
        if is_web_page(batch.path, batch.name):
            raise Unreadable("it is an HTML page, perhaps a login form or an error. Check the source.")
        refuse_non_data(batch)
        batch.follow(old)
    named = format_named(old.name)
    assert named
    if named is JSON:  # Under this name there may be JSON Lines, and one such line looks like a plain object.
        with _about(_PREVIOUS):
            are_lines = holds_lines(old) or holds_lines(batch)
        old, batch = (_read_as(file, "jsonl" if are_lines and _is_lines(file) else "json") for file in (old, batch))
        return old, batch
    old, batch = _read_as(old, named.name), _read_as(batch, named.name)
    return old, settle_batch(old, batch) if named is CSV else batch


def _is_lines(file: DataFile) -> bool:
    return holds_lines(file) or (file.start.lstrip().startswith("{") and not read(_read_as(file, "json")).tables)


def _read_as(file: DataFile, format_name: str) -> DataFile:
    return file.read_as(replace(file.rules.read, format=format_name))


def _table(file: DataFile, role: str) -> Table:
    if file.is_blank:
        return Table((), lambda: iter(()))
    with _about(role):
        contents = read(file)
    for remark in contents.remarks:
        if role == _BATCH and remark.verdict == "fail":
            raise Unreadable(f"{role} {remark.message}")
    if len(contents.tables) != 1:
        count = len(contents.tables)
        raise UpdateError(f"{role} holds {count} lists of records, and appending needs one. Name it in read.sheet.")
    return contents.tables[0]


def _key_columns(key: Key, old: Table, new: Table, name: str) -> Sequence[str]:
    if isinstance(key, Mapping):
        named = [key[title] for title in (old.name, name) if title in key] or list(key.values())
        if len(set(map(tuple, named))) > 1:
            raise UpdateError(f"`key` names several tables, and {name} has one to append to. List only its columns.")
        key = next(iter(named), ())
    if not key:
        raise UpdateError("appending needs `key`, the columns that identify a row. Set it in the autoupdate block.")
    if absent := [column for column in key if column not in old.columns or column not in new.columns]:
        message = f"`key` names {listed(absent)}, which is not among the {len(old.columns)} columns. Fix `key`."
        raise UpdateError(message, private=f"The columns are {listed(old.columns)}.")
    return key


def _merge(
    old: DataFile, batch: DataFile, tables: tuple[Table, Table], key: Sequence[str], target: Path, name: str
) -> int | None:
    """Writes the target, and tells how many rows it should have. None, and nothing written, if no row changes."""
    format, scratch = format_of(old), old.scratch
    try:
        with Session() as session, session.heavy_work(len(tables[0].columns)):
            if format is PARQUET:
                old_path, new_path = with_shared_types(old.path, batch.path, tables, session, scratch)
                old, batch = replace(old, path=old_path), replace(batch, path=new_path)
                tables = _table(old, _PREVIOUS), _table(batch, _BATCH)
            edits, rows = plan_edits(*tables, key, session, scratch)
            if not edits:
                return None
            if format is PARQUET:
                write_parquet(old.path, batch.path, target, session)
            elif format in (JSON, JSON_LINES):
                write_json(old, batch, target, name, session, (tables[0].name, tables[1].name))
            else:
                write_delimited(old, batch, target, name, session)
            return rows
    except EngineError as error:
        raise UpdateError(f"appending failed ({error}). Check the column types and the free disk space.") from None


def _confirm(target: Path, name: str, old: DataFile, expected: int) -> None:
    """Reads the result back, so that a row can't be lost without a word."""
    layout = layout_of(old) if format_of(old) is CSV else replace(old.rules.read, encoding=None)
    role = "the appended file"
    found = _count(_table(_file(target, name, role, replace(old.rules, read=layout), old.scratch), role))
    if found != expected:
        raise UpdateError(
            f"appending to {name} should give {expected:,} rows, but the result has {found:,}. "
            "Look for stray quotes in the file and the batch, or say how to read them under `read`."
        )


def _count(table: Table) -> int:
    return sum(1 for _ in table.rows()) if table.count is None else table.count
