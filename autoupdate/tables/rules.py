"""What a user can tell a comparison: the key, what to ignore, and how strict to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Hold = Literal[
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
HOLDS: tuple[Hold, ...] = get_args(Hold)


@dataclass(frozen=True)
class Rules:
    key: tuple[str, ...] | Mapping[str, tuple[str, ...]] = ()  # A mapping goes by table name.
    ignore_columns: tuple[str, ...] = ()
    ignore_row_order: bool = False
    ignore_lines: tuple[str, ...] = ()  # Regular expressions.
    ignore_members: tuple[str, ...] = ()  # Globs.
    allowed: frozenset[Hold] = frozenset()  # Holds that are switched off.
    fatal: frozenset[Hold] = frozenset()  # Holds that fail instead.
    max_row_loss: float = 0.1
    max_shrink: float = 0.1
    allow_empty: bool = False
