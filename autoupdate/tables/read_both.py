"""Reads two versions of a file, so that both divide into tables in the same way."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from autoupdate.base.parallel import import_meanwhile
from autoupdate.base.workers import elsewhere
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_of
from autoupdate.tables.formats.json import JSON, JSON_LINES
from autoupdate.tables.read import read, read_new
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Contents

_WORTH_A_PROCESS = 1 << 24  # Bytes of JSON, which take longer to read than a process takes to start.


def read_both(old: DataFile, new: DataFile) -> tuple[Contents, Contents]:
    """Large JSON is read side by side. If the new version then divides otherwise, it is read again after the old."""
    new.follow(old)
    with _reading_alone(new) as wait:
        before = read(old)
        alone = wait()
    new.earlier_tables = (*before.tables, *before.left_out)
    return before, read_new(new, alone if alone and _divide_alike(before, alone) else None)


def _reading_alone(file: DataFile) -> AbstractContextManager[Callable[[], Contents | None]]:
    if file.size < _WORTH_A_PROCESS or format_of(file) not in (JSON, JSON_LINES) or file.utf8 != file.path:
        return nullcontext(lambda: None)
    import_meanwhile("duckdb")  # The other process starts later, so this one has time to spare.
    folder = file.scratch.path()
    folder.mkdir()
    return elsewhere(partial(_read_alone, file.name, file.path, folder, file.rules, file.is_member))


def _read_alone(name: str, path: Path, folder: Path, rules: Rules, is_member: bool) -> Contents:
    return read(DataFile(name, path, Scratch(folder), rules, is_member=is_member))


def _divide_alike(before: Contents, after: Contents) -> bool:
    def layout(contents: Contents) -> set[object]:
        return {(table.name, table.keyed, table.columns) for table in (*contents.tables, *contents.left_out)}

    return bool(after.tables) and all(table.count for table in after.tables) and layout(before) == layout(after)
