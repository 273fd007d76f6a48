"""What a report puts before the reader: groups of rows, examples, series and profiles. No check reads these."""

from typing import Literal

from msgspec import Struct

from autoupdate.compare.measures import Count

RowChange = Literal["added", "removed", "revised"]
Texts = tuple[str | None, ...]
Point = tuple[str, float | None, float | None]  # A period, its old value and its new value.


class RowGroup(Struct, frozen=True):
    """The entities that had rows changed in one way, over the same stretch of periods."""

    change: RowChange
    rows: int
    entities: Count
    first: str = ""
    last: str = ""


class ChangedRow(Struct, frozen=True):
    change: RowChange
    old: Texts  # Empty for an added row,
    new: Texts  # as this is for a removed one.
    numbers: tuple[float | None, ...] = ()  # What its cells sort by, where they are numbers or dates.
    largest_change: float | None = None


class Listing(Struct, frozen=True):
    """Some of the changed rows, in some of the columns."""

    columns: tuple[str, ...] = ()
    rows: tuple[ChangedRow, ...] = ()
    naming: int = 0  # So many of the first columns say which row it is.

    def of(self, change: RowChange) -> list[Texts]:
        return [row.new or row.old for row in self.rows if row.change == change]


class Series(Struct, frozen=True):
    column: str  # Empty where the periods are columns, and those have no other name.
    entity: str  # Empty if the table has one series for each column.
    points: tuple[Point, ...]
    surprise: float = 0  # How far the change is from what the old version led one to expect.
    is_mean: bool = False  # Some points stand for several rows.


class Charts(Struct, frozen=True):
    axis: str = ""  # The column along the bottom. Empty where the periods are columns.
    series: tuple[Series, ...] = ()  # The most surprising first.
    is_complete: bool = True  # Whether all changed series are here.
    is_chosen: bool = False  # The `chart` setting names the columns to draw.
    unusable: tuple[str, ...] = ()  # Columns that the `chart` setting names, and that both versions don't have.


class Profile(Struct, frozen=True):
    nulls: int
    distinct: int
    least: str | None
    greatest: str | None


class ColumnProfile(Struct, frozen=True):
    name: str
    old: Profile | None
    new: Profile | None
