"""What was measured of one table's change. The checks and the reports read these, and run no query of their own."""

from dataclasses import dataclass

from autoupdate.tables.table import Geometry


@dataclass(frozen=True)
class Count:
    """How many there are of something, and a few of them."""

    count: int = 0
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kinds:
    """The cells of a whole column."""

    filled: int
    texts: int


@dataclass(frozen=True)
class ColumnKinds:
    """A column that may have been emptied, or turned to text."""

    name: str
    old: Kinds
    new: Kinds
    new_text: str = ""  # One such cell.


@dataclass(frozen=True)
class Measures:
    keys_lost: int = 0
    duplicates: Count = Count()
    repeated_headers: int = 0
    kinds: tuple[ColumnKinds, ...] = ()
    retyped: tuple[str, ...] = ()  # Columns that the format itself typed as numbers, and now as text.
    geometry: tuple[Geometry, Geometry] | None = None
