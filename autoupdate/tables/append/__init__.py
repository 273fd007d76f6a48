"""Adds a batch of rows to a table, replacing the rows that have the same key."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.tables.append.edits import plan_edits
from autoupdate.tables.append.parquet import with_shared_types, write_parquet
from autoupdate.tables.append.text import write_delimited, write_json
from autoupdate.tables.engine import EngineError, Session
from autoupdate.tables.kinds import Kind, kind_of
from autoupdate.tables.read import tables_in
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Table, Unreadable
from autoupdate.tables.text import head
from autoupdate.tables.unpack import inner_name, unpack
from autoupdate.tables.web_page import is_web_page
from autoupdate.tables.write import DELIMITERS, PARQUET, format_of

_MOST_NAMED = 20


def append(previous: Path, new: Path, target: Path, name: str, key: Sequence[str]) -> None:
    """Writes `previous` with the rows of `new` to `target`. If they add nothing, the bytes are those of `previous`."""
    ending = format_of(name)
    with Scratch() as scratch, Session() as session, ExitStack() as queue:
        new_file, new_table = _one_table(new, name, "the new batch", scratch)
        if not new_table.columns and (ending in DELIMITERS or not head(new_file, 1)):
            raise UpdateError("the new batch is an empty file. A batch with no rows must still have its header.")
        old_file, old_table = _one_table(previous, name, "the previous version", scratch)
        _require_same(old_table, new_table, inner_name(name))
        if next(new_table.rows(), None) is None:
            shutil.copyfile(previous, target)
            return
        if not old_table.columns:
            shutil.copyfile(new, target)
            return
        _require_key(key, old_table, new_table)
        queue.enter_context(session.heavy_work(len(old_table.columns)))
        try:
            if ending in PARQUET:
                old_file, new_file = with_shared_types(old_file, new_file, (old_table, new_table), session, scratch)
                old_table, new_table = (tables_in(name, {name: file}, scratch)[0] for file in (old_file, new_file))
            if not plan_edits(old_table, new_table, key, session, scratch):
                shutil.copyfile(previous, target)
            elif ending in PARQUET:
                write_parquet(old_file, new_file, target, session)
            elif ending in DELIMITERS:
                write_delimited(old_file, new_file, target, name, session)
            else:
                write_json(old_file, new_file, target, name, session, (old_table, new_table))
        except EngineError as error:
            raise UpdateError(f"appending failed ({error}). Check the column types and the free disk space.") from None


def require_same_columns(previous: Path, new: Path, name: str) -> None:
    """Goes table by table. Files with no table pass, and so does an unreadable `previous`, which the checks hold."""
    with Scratch() as scratch:
        new_tables = _all_tables(new, name, scratch)
        try:
            old_tables = _all_tables(previous, name, scratch)
        except Unreadable:
            return
        if len(old_tables) == len(new_tables) == 1:  # A lone sheet or member may well be renamed.
            new_tables = dict(zip(old_tables, new_tables.values(), strict=True))
        for (member, title), old_table in old_tables.items():
            if new_table := new_tables.get((member, title)):
                _require_same(old_table, new_table, member)


def _all_tables(path: Path, name: str, scratch: Scratch) -> dict[tuple[str, str], Table]:
    files = unpack(path, name, scratch)
    return {(member, table.name): table for member in files for table in tables_in(member, files, scratch)}


def _one_table(path: Path, name: str, role: str, scratch: Scratch) -> tuple[Path, Table]:
    """The file without its compression, and its table."""
    if path.is_dir():
        raise UpdateError(f"{role} is a folder, and only a file can be appended to. Use `mode: replace`.")
    try:
        ((member, file),) = unpack(path, name, scratch).items()
        if is_web_page(file, member):
            raise Unreadable("it is an HTML page, perhaps a login form or an error. Check the source.")
        tables = tables_in(member, {member: file}, scratch)
    except Unreadable as error:
        raise Unreadable(f"{role}: {error}") from None
    if not tables and not head(file, 1):
        return file, Table((), lambda: iter(()))
    if len(tables) != 1:
        raise UpdateError(f"{role} holds {len(tables)} lists of records, and appending needs one. Check the source.")
    return file, tables[0]


def _require_same(old: Table, new: Table, name: str) -> None:
    if not old.columns or not new.columns:  # JSON with no records says nothing of its columns.
        return
    before, after = _names(old, name), _names(new, name)
    missing, unexpected = [c for c in before if c not in after], [c for c in after if c not in before]
    problems = [f"{word} {_listed(c)}" for word, c in (("missing", missing), ("unexpected", unexpected)) if c]
    if problems:
        raise UpdateError(
            f"the columns of {name} don't match its previous version: {'; '.join(problems)}. "
            "Fix the new data, or if the change is meant, replace the whole file with `autoupdate put --any-columns`."
        )


def _names(table: Table, name: str) -> dict[str, None]:
    """In JSON only a record's own fields count, since what is nested in them varies from batch to batch."""
    nested = kind_of(name) in (Kind.JSON, Kind.JSON_LINES)
    return dict.fromkeys(column.partition(".")[0] if nested else column for column in table.columns)


def _require_key(key: Sequence[str], old: Table, new: Table) -> None:
    if not key:
        raise UpdateError("appending needs `key`, the columns that identify a row. Set it in the autoupdate block.")
    if absent := [column for column in key if column not in old.columns or column not in new.columns]:
        raise UpdateError(f"`key` names {_listed(absent)}, but the columns are {_listed(old.columns)}. Fix `key`.")


def _listed(columns: Sequence[str]) -> str:
    rest = f" and {len(columns) - _MOST_NAMED} more" if len(columns) > _MOST_NAMED else ""
    return ", ".join(repr(column[:80]) for column in columns[:_MOST_NAMED]) + rest
