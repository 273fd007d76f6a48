"""The user's rules for a table's columns, in the terms of Frictionless Table Schema, and what breaks them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec import Struct

from autoupdate.tables.values import is_missing

Test = tuple[str, Callable[[str], object]]  # What a cell that breaks the rule is, and whether a cell keeps it.

_TYPES = {
    "integer": r"[-+]?\d+",
    "year": r"\d{4}",
    "yearmonth": r"\d{4}-(0[1-9]|1[0-2])",
    "boolean": r"(?i)true|false|0|1",
    "time": r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d.*)?",
}
TYPES = ("string", "number", "date", "datetime", "any", *_TYPES)


class ColumnRule(Struct, frozen=True):
    required: bool = False
    unique: bool = False
    type: str = "any"
    format: str = ""  # Of a date, as for strptime.
    minimum: str | None = None
    maximum: str | None = None
    exclusive_minimum: str | None = None
    exclusive_maximum: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    enum: tuple[str, ...] | None = None
    missing: tuple[str, ...] | None = None  # The cells that count as blank. By default marks such as NA, among numbers.
    decimal_mark: str = ""
    group_mark: str = ""

    @property
    def is_ordered(self) -> bool:
        bounds = (self.minimum, self.maximum, self.exclusive_minimum, self.exclusive_maximum)
        return self.type not in ("any", "string") or any(bound is not None for bound in bounds)

    def is_blank(self, cell: str) -> bool:
        if self.missing is not None:
            return not cell or cell in self.missing
        return bool(is_missing(cell)) if self.is_ordered else not cell.strip()

    def tests(self, as_number: Callable[[str], float | None]) -> Iterator[Test]:
        """For the cells that are not blank."""

        def number(cell: str) -> float | None:
            if not (self.decimal_mark or self.group_mark):
                return as_number(cell)
            return _float(cell.replace(self.group_mark, "").replace(self.decimal_mark or ".", "."))

        yield from self._type_tests(number)
        yield from self._bound_tests(number)
        if (shortest := self.min_length) is not None:
            yield f"has fewer than {shortest} characters", lambda cell: len(cell) >= shortest
        if (longest := self.max_length) is not None:
            yield f"has more than {longest} characters", lambda cell: len(cell) <= longest
        if self.pattern is not None:
            yield "does not match its pattern", re.compile(self.pattern).fullmatch
        if self.enum is not None:
            texts, numbers = set(self.enum), set(map(_float, self.enum)) - {None} if self.is_ordered else set()
            yield "is none of its allowed values", lambda cell: cell in texts or number(cell) in numbers

    def _type_tests(self, number: Callable[[str], float | None]) -> Iterator[Test]:
        what = f"is not of the type {self.type}"
        if self.type == "number":
            yield what, lambda cell: number(cell) is not None or cell in ("NaN", "INF", "-INF")
        elif self.type in ("date", "datetime") and self.format != "any":
            yield what, self._time
        elif self.type in _TYPES and not self.format:
            matches = re.compile(_TYPES[self.type]).fullmatch
            yield what, lambda cell: matches(cell.strip().replace(self.group_mark, ""))

    def _bound_tests(self, number: Callable[[str], float | None]) -> Iterator[Test]:
        bounds: Sequence[tuple[str, str | None, tuple[int, ...]]] = (
            ("is under", self.minimum, (-1,)),
            ("is over", self.maximum, (1,)),
            ("is not over", self.exclusive_minimum, (-1, 0)),
            ("is not under", self.exclusive_maximum, (0, 1)),
        )
        given = [(words, bound, sides) for words, bound, sides in bounds if bound is not None]
        if given and self.type == "any":
            is_number = _float(given[0][1]) is not None
            yield (
                f"is no {'number' if is_number else 'date'}",
                lambda cell: self._side(cell, given[0][1], number) is not None,
            )

        def keeps(bound: str, sides: tuple[int, ...], cell: str) -> bool:
            return self._side(cell, bound, number) not in sides

        for words, bound, sides in given:
            yield f"{words} {bound}", partial(keeps, bound, sides)

    def _side(self, cell: str, bound: str, number: Callable[[str], float | None]) -> int | None:
        """-1 below the bound, 0 at it, 1 above it; None if the two can't be compared."""
        value, limit = number(cell), _float(bound)
        if limit is None:
            value, limit = _seconds(self._time(cell)), _seconds(self._time(bound) or ColumnRule()._time(bound))
        if value is None or limit is None:
            return None
        if value == limit:
            return 0
        return 1 if value > limit else -1

    def _time(self, cell: str) -> datetime | None:
        with suppress(ValueError):
            return datetime.strptime(cell, self.format) if "%" in self.format else datetime.fromisoformat(cell)
        return None


def _seconds(moment: datetime | None) -> float | None:
    return (moment.replace(tzinfo=None) - datetime.min).total_seconds() if moment else None


def _float(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None


class TableRules(Struct, frozen=True):
    columns: Mapping[str, ColumnRule] = {}
    fewest_rows: int | None = None
    most_rows: int | None = None
    primary_key: tuple[str, ...] = ()


class Expectations(Struct, frozen=True):
    """Pairs of a table's name and its rules. Rules with no name go to every table that has their column."""

    tables: tuple[tuple[str, TableRules], ...] = ()

    def names(self) -> list[str]:
        """Each table and column that a rule names."""
        listed = [name for table, rules in self.tables for name in ([table] if table else rules.columns)]
        return list(dict.fromkeys(listed))


class Breach(Struct, frozen=True):
    sentence: str
    examples: tuple[str, ...] = ()
