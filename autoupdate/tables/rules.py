"""What a user can tell a comparison: the key, and what to ignore."""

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
class Rules:
    key: tuple[str, ...] | Mapping[str, tuple[str, ...]] = ()  # A mapping goes by table name.
    ignore_columns: tuple[str, ...] = ()
    ignore_row_order: bool = False
    ignore_lines: tuple[str, ...] = ()  # Regular expressions.
    ignore_members: tuple[str, ...] = ()  # Globs.
    allow_empty: bool = False
    allow_unreadable: bool = False  # A first version that can't be read is not checked, instead of failing.
