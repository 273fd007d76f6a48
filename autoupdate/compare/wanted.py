"""What a caller wants measured, beyond what every comparison needs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from autoupdate.base.content import digest
from autoupdate.compare.expectations import Expectations

if TYPE_CHECKING:
    from autoupdate.compare.export import Export


class ChartChoice(Struct, frozen=True):
    """The `chart` setting. What it leaves out follows from the table."""

    x: str = ""
    y: tuple[str, ...] = ()
    by: tuple[str, ...] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.x, *self.y, *(self.by or ()))))


class Wanted(Struct, frozen=True):
    chart: bool = True
    profile: bool = False  # All that the HTML report shows.
    chart_choice: ChartChoice = ChartChoice()
    export: Export | None = None  # Takes every changed row.
    expect: Expectations = field(default_factory=Expectations)
    last_keys: tuple[tuple[str, ...], ...] = ()  # Of the last accepted update's tables, as digests of column names.

    def last_key(self, columns: Sequence[str]) -> tuple[int, ...]:
        """The key that the table with these columns had, by position."""
        if not self.last_keys:
            return ()
        digests = [digest(name) for name in columns]
        table = digest(sorted(columns))
        found = next((key for of, *key in self.last_keys if of == table), [])
        return tuple(map(digests.index, found))


def remembered_key(columns: Sequence[str], key: Sequence[str]) -> tuple[str, ...]:
    """An entry for `last_keys`. It holds no name, since names can come from private data."""
    return (digest(sorted(columns)), *map(digest, key))
