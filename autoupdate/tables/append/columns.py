"""Requires new data to have the columns of its previous version. Their names are data, so errors keep them private."""

from collections.abc import Sequence
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import excerpt
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_of
from autoupdate.tables.formats.json import JSON, JSON_LINES
from autoupdate.tables.read import files_in, read
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Table, Unreadable

_MOST_NAMED = 20


def require_same_columns(previous: Path, new: Path, name: str, rules: Rules | None = None) -> None:
    """Goes table by table. Files with no table pass, and so do unreadable ones, which the checks deal with."""
    with Scratch() as scratch:
        try:
            before, after = (_tables(path, name, rules or Rules(), scratch) for path in (previous, new))
        except Unreadable:
            return
        if len(before) == len(after) == 1:  # A lone sheet or member may well be renamed.
            after = dict(zip(before, after.values(), strict=True))
        for place, (file, table) in before.items():
            if place in after:
                require_columns_of(table, after[place][1], file, name)


def _tables(path: Path, name: str, rules: Rules, scratch: Scratch) -> dict[tuple[str, str], tuple[DataFile, Table]]:
    files = files_in(path, name, rules, scratch, flat=True)
    return {(member, table.name): (file, table) for member, file in files.items() for table in read(file).tables}


def require_columns_of(old: Table, new: Table, file: DataFile, name: str) -> None:
    if not old.columns or not new.columns:  # JSON with no records says nothing of its columns.
        return
    before, after = _names(old, file), _names(new, file)
    differences = {
        "missing": [column for column in before if column not in after],
        "unexpected": [column for column in after if column not in before],
    }
    if found := {word: columns for word, columns in differences.items() if columns}:
        counts = " and ".join(f"{len(columns)} {word}" for word, columns in found.items())
        raise UpdateError(
            f"the columns of {name} don't match its previous version: {counts}. Fix the new data. If the change is "
            "meant, replace the whole file: `autoupdate put --any-columns`, without --append.",
            private=f"{file.name}: " + "; ".join(f"{word} {listed(columns)}" for word, columns in found.items()),
        )


def _names(table: Table, file: DataFile) -> dict[str, None]:
    """In JSON only a record's own fields count, since what is nested in them varies from batch to batch."""
    if format_of(file) in (JSON, JSON_LINES):
        return dict.fromkeys(column.partition(".")[0] for column in table.columns)
    return dict.fromkeys(table.columns)


def listed(columns: Sequence[str]) -> str:
    rest = f" and {len(columns) - _MOST_NAMED} more" if len(columns) > _MOST_NAMED else ""
    return ", ".join(repr(excerpt(column, 80)) for column in columns[:_MOST_NAMED]) + rest
