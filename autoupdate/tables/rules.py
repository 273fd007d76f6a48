"""What a user can tell a comparison: how to read a file, its key, and what to ignore."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from autoupdate.tables.table import Unreadable


class Reading(Struct, frozen=True):
    """The `read` setting. Whatever is None is worked out from the file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None  # A table's name, or its number from 1.
    header_row: int | None = None  # Counted from 1.
    header_rows: int | None = None
    footer_rows: int | None = None


class Rules(Struct, frozen=True):
    key: tuple[str, ...] | Mapping[str, tuple[str, ...]] = ()  # A mapping goes by table name.
    ignore_columns: tuple[str, ...] = ()
    ignore_row_order: bool = False
    ignore_lines: tuple[str, ...] = ()  # Regular expressions.
    ignore_members: tuple[str, ...] = ()  # Globs.
    ignore_tables: tuple[str, ...] = ()  # Globs.
    tolerance: float = 0  # Relative.
    read: Reading = Reading()
    allow_empty: bool = False
    allow_unreadable: bool = False  # A first version that can't be read is not checked, instead of failing.
    allow_incomplete: bool = False  # An answer that says that it is incomplete passes.

    @property
    def ignores_cells(self) -> bool:
        """Whether tables may differ and still be the same."""
        by_table = self.ignore_tables or self.ignore_members or self.read.sheet is not None
        return bool(self.ignore_columns or self.ignore_row_order or self.tolerance or by_table)

    def leaves_out(self, table: str) -> bool:
        """By a table's name within its file. A table that is nested in an ignored one goes with it."""
        globs = self.ignore_tables + self.ignore_members
        return bool(table) and any(
            table == glob or fnmatchcase(table, glob) or table.startswith(f"{glob}.") for glob in globs
        )

    def chosen(self, tables: Sequence[str], file_name: str) -> list[str]:
        """The names of the tables that count, of all in one file."""
        sheet = self.read.sheet
        if sheet is None or not any(tables):
            return [name for name in tables if not self.leaves_out(name)]
        if named := [name for name in tables if name.strip().casefold() == str(sheet).strip().casefold()]:
            return named[:1]
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(tables):
            return [tables[int(sheet) - 1]]
        message = f"{file_name} has no sheet or table {str(sheet)!r} among its {len(tables)}. Correct read.sheet."
        raise Unreadable(message, private=f"It has: {', '.join(tables[:30])}")


def valid_format(text: str) -> str:
    """This and the next two check what a user wrote, and raise ValueError."""
    from autoupdate.tables.formats import FORMATS, format_named

    name = text.strip().lower().removeprefix(".")
    if name in FORMATS:
        return name
    if by_ending := format_named(f"file.{name}"):
        return by_ending.name
    raise ValueError(f"{text!r} is no format that we read. Choose from {', '.join(FORMATS)}")


def valid_encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ValueError(f"{text!r} is no text encoding. Write one such as utf-8, cp1252 or shift_jis") from None
    return text


def valid_delimiter(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise ValueError(f"{text!r} is no delimiter. Write one character such as ';', or tab or space")
    return mark
