"""What was measured of one table's change. The checks and the reports read these, and run no query of their own.

In a large change, counts of cells are estimated from an even sample of the differing ones.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec import Struct

from autoupdate.tables.table import Geometry


class Count(Struct, frozen=True):
    """How many there are of something, and a few of them. The examples are values from the data."""

    count: int = 0
    examples: tuple[str, ...] = ()


class Kinds(Struct, frozen=True):
    """The cells of a whole column."""

    filled: int
    texts: int


class ColumnKinds(Struct, frozen=True):
    """A column that may have been emptied, or turned to text."""

    name: str
    old: Kinds
    new: Kinds
    new_text: str = ""  # One such cell.


class Span(Struct, frozen=True):
    """The periods of both versions, as [first, last] in ISO form. None for a version that has none."""

    columns: tuple[str, ...]  # Empty where each period is a column of its own.
    grain: str
    old: tuple[str, str] | None
    new: tuple[str, str] | None
    is_series: bool = False  # The period is part of the key.
    first_added: str = ""  # The first period after the old version's last.
    periods_added: int = 0  # After the old version's last.
    rows_added: int = 0  # In those periods.
    rows_rolled_off: int = 0  # From before the new version's first period.
    last_sizes: tuple[int, ...] = ()  # The rows of the last few periods, the last first.
    old_last_sizes: tuple[int, ...] = ()
    periods_lost: int = 0  # After the new version's first, less those that were filled in.
    rows_in_lost_periods: int = 0
    unreadable: Count = Count()  # New rows whose date names no day, such as 30 February.
    end: datetime | None = None  # The start of the new version's last period.
    leap: timedelta = timedelta()  # The longest gap before a period that is new at either end.
    usual_gap: timedelta = timedelta()  # The longest between the old version's last periods.

    @property
    def has_series(self) -> bool:
        """Whether each entity has a value for each period, in rows or in columns."""
        return self.is_series or not self.columns


class Entities(Struct, frozen=True):
    """The things that the rows are about, such as countries. Examples are their names."""

    columns: tuple[str, ...]
    added: Count = Count()
    removed: Count = Count()
    in_added_periods: int = 0


class Vanished(Struct, frozen=True):
    """Values of some columns that lost all their rows, of which each had several."""

    columns: tuple[str, ...]
    names: Count
    rows: int


class Shifted(Struct, frozen=True):
    """Entities whose whole series moved, apart from the others."""

    names: Count
    ratio: float  # New over old, for the one that moved most.
    cells: int
    columns: int = 1  # Several where an entity is one row. Then only the first of them tells of it.


class Revised(Struct, frozen=True):
    """What became of the accepted values of one column. A move of 2 is a doubling or a halving."""

    name: str
    cells: int
    filled: int  # Of the rows that both versions have, those with a value before; and with one that was not 0.
    nonzero: int
    is_numeric: bool = False
    blanked: int = 0  # Less those that gained a value, as is the next.
    zeroed: int = 0
    constant: Count = Count()  # Different values that all became this one.
    is_placeholder: bool = False  # That value looks like -999, and is far from those that it replaced.
    rounded: int = 0  # Cells that lost their decimals,
    fractional: int = 0  # of those revised that had some.
    displaced: int = 0  # Cells that hold what another row held, beyond what chance explains.
    scatter: float = 0  # How far cells moved, where 1 is the distance between two rows drawn at random.
    swapped_with: str = ""
    ratio: float = 1  # New over old, in the typical revised cell.
    at_ratio: int = 0  # Cells that have just that ratio; 0 unless most of those that moved share it.
    scale: float = 1  # The typical new size over the typical old one.
    total_ratio: float = 1  # New over old, on average over all rows.
    moved: Mapping[float, int] = {}  # Cells that moved at least so far.
    settled_moved: Mapping[float, int] = {}  # The same, without the recent periods.
    leapt: Count = Count()  # Cells that moved a hundredfold, to far outside the column's range.
    leap_ratio: float = 1  # In the typical cell that moved far.
    shifted: Shifted | None = None
    rewritten: int = 0  # Texts that differ in more than their digits or their case.
    backdated: int = 0  # Dates that are now earlier.


class Fresh(Struct, frozen=True):
    """The new values of one column, beside the last ones of their own series."""

    name: str
    cells: int
    compared_with: int  # Earlier values of a series.
    far: Count = Count()  # Far outside the range of those.
    very_far: int = 0
    ratio: float = 1  # Of the typical far value to the earlier ones.
    is_scattered: bool = False  # The entities' new values are in another order than their last ones.
    blank: int = 0  # Where none of the earlier ones was.
    swapped_with: str = ""


class Garbling(Struct, frozen=True):
    """New cells of one column whose text looks damaged."""

    name: str
    encoded_twice: Count = Count()
    letters_lost: Count = Count()
    zeros_stripped: Count = Count()
    digits_lost: Count = Count()  # Whole numbers that became such as 1.09E+06.
    respelt: Count = Count()  # Known names in another case, or with other spaces.
    dates_missing: int = 0


class Measures(Struct, frozen=True):
    keys_lost: int = 0
    duplicates: Count = Count()
    repeated_headers: int = 0
    kinds: tuple[ColumnKinds, ...] = ()
    retyped: tuple[str, ...] = ()  # Columns that the format itself typed as numbers, and now as text.
    geometry: tuple[Geometry, Geometry] | None = None
    long_rows: tuple[int, int] = (0, 0)  # With more fields than the header, in the old version and the new.
    short_rows: tuple[int, int] = (0, 0)
    vanished: tuple[Vanished, ...] = ()
    tail_lost: int = 0  # The old version's last rows, in the file's order, that are all gone.
    continued: tuple[str, ...] = ()  # Added or removed columns that only move a run of periods on.
    revised: tuple[Revised, ...] = ()
    fresh: tuple[Fresh, ...] = ()
    garbling: tuple[Garbling, ...] = ()
