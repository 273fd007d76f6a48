"""What a user can tell a comparison: how to read a file, its key, and what to ignore."""

from collections.abc import Mapping
from dataclasses import dataclass

HOLDS = [
    "schema",
    "column_type",
    "emptied_column",
    "geometry",
    "row_loss",
    "duplicates",
    "repeated_header",
    "members",
    "shrink",
    "unchecked",
]


@dataclass(frozen=True)
class Reading:
    """The `read` setting. Whatever is None is worked out from the file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None  # A table's name, or its number from 1.
    header_row: int | None = None  # Counted from 1.
    header_rows: int | None = None
    footer_rows: int | None = None


@dataclass(frozen=True)
class Rules:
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


def valid_format(text: str) -> str:
    """This and the next two check what a user wrote, and raise ValueError."""
    return text.strip().lower().removeprefix(".")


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
