"""The ways in which people write a period, and the SQL that turns each into a time."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from autoupdate.tables.engine import literal
from autoupdate.tables.values import YEAR

Grain = Literal["year", "half", "quarter", "month", "week", "day", "time"]

_YEAR = f"({YEAR})"
_MONTH = r"(0?[1-9]|1[0-2])"
_DAY = r"(0?[1-9]|[12]\d|3[01])"
_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?:[T ,]+\d\d?:\d\d.*)?"
_ISO = rf"{_YEAR}-\d\d-\d\d"


class Spelling(Struct, frozen=True):
    """A cell that matches `pattern` is rewritten, and then read with `format`. Patterns suit Python and the engine."""

    grain: Grain
    pattern: str
    rewrite: str = ""
    format: str = ""
    needs_name: bool = False  # It could as well be a plain number, so the column's name must speak of time.

    def fits(self, cells: Sequence[str]) -> bool:
        matches = re.compile(rf"(?i)\s*(?:{self.pattern})\s*").fullmatch
        misses = 0
        for cell in cells:
            misses += not matches(cell)
            if misses > len(cells) / 10:
                return False
        return bool(cells)

    def time(self, cell: str) -> str:
        """SQL for the start of the period; null where the cell names none."""
        if self.pattern.startswith(_ISO):
            time = f"try_cast({cell} as timestamp)"  # Which also takes "infinity", and years that Python has not.
            return f"(case when {time} between '0001-01-01' and '9999-12-31 23:59:59' then {time} end)"
        if self.format == "epoch":
            return f"try(epoch_ms(rpad({cell}, 13, '0')::bigint))"
        pattern = literal(rf"(?i)^\s*(?:{self.pattern})\s*$")
        start = f"try_strptime(regexp_replace({cell}, {pattern}, {literal(self.rewrite)}), {literal(self.format)})"
        if months := {"quarter": 3, "half": 6}.get(self.grain):  # These were read as a month.
            return f"({start} + to_months((month({start})::int - 1) * {months - 1}))"
        return start


_SPELLINGS = (
    Spelling("day", rf"{_ISO}(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00(?::?00)?)?)?"),
    Spelling("time", rf"{_ISO}(?:[T ]\d\d:\d\d.*)?"),
    Spelling("year", rf"{_YEAR}(?:\.0)?", r"\1", "%Y", needs_name=True),
    Spelling("day", rf"{_YEAR}[-/.年]{_MONTH}[-/.月]{_DAY}日?{_CLOCK}", r"\1-\2-\3", "%Y-%m-%d"),
    Spelling("month", rf"{_YEAR}(?:[-/年]|[- ]?M){_MONTH}月?", r"\1-\2", "%Y-%m"),
    Spelling("year", rf"(?:FY ?)?{_YEAR}[-/–](?:\d\d|\d{{4}})", r"\1", "%Y"),
    Spelling("week", rf"{_YEAR}[- ]?K?W(\d\d?)", r"\1-\2-1", "%G-%V-%u"),
    Spelling("quarter", rf"{_YEAR}[- ]?[QKT]([1-4])", r"\1-\2", "%Y-%m"),
    Spelling("quarter", rf"Q([1-4])[- /]?{_YEAR}", r"\2-\1", "%Y-%m"),
    Spelling("half", rf"{_YEAR}[- ]?[HS]([12])", r"\1-\2", "%Y-%m"),
    Spelling("day", rf"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}{_CLOCK}", r"\3-\2-\1", "%Y-%m-%d"),
    Spelling("day", rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_CLOCK}", r"\3-\1-\2", "%Y-%m-%d"),
    Spelling("day", rf"{_DAY}[/.]{_MONTH}[/.](\d\d){_CLOCK}", r"\3-\2-\1", "%y-%m-%d"),
    Spelling("day", rf"{_MONTH}/{_DAY}/(\d\d){_CLOCK}", r"\3-\1-\2", "%y-%m-%d"),
    Spelling("month", rf"{_MONTH}[-/]{_YEAR}", r"\2-\1", "%Y-%m"),
    Spelling("month", rf"{_NAME}[- ,]*{_YEAR}", r"\2-\1", "%Y-%b"),
    Spelling("month", rf"{_YEAR}[- ]*{_NAME}", r"\1-\2", "%Y-%b"),
    Spelling("month", rf"{_NAME}-(\d\d)", r"\2-\1", "%y-%b"),
    Spelling("day", rf"{_WEEKDAY}{_DAY}[- .]*{_NAME}[- ,]*{_YEAR}{_CLOCK}", r"\3-\2-\1", "%Y-%b-%d"),
    Spelling("day", rf"{_WEEKDAY}{_NAME} {_DAY},? {_YEAR}{_CLOCK}", r"\3-\1-\2", "%Y-%b-%d"),
    Spelling("day", rf"{_YEAR}[- ]{_NAME}[- ]{_DAY}", r"\1-\2-\3", "%Y-%b-%d"),
    Spelling("day", rf"{_DAY}[- ]{_NAME}[- ](\d\d)", r"\3-\2-\1", "%y-%b-%d"),
    Spelling("day", rf"{_YEAR}(0[1-9]|1[0-2])([0-3]\d)", r"\1-\2-\3", "%Y-%m-%d", needs_name=True),
    Spelling("month", rf"{_YEAR}\.?(0[1-9]|1[0-2])", r"\1-\2", "%Y-%m", needs_name=True),
    Spelling("time", r"1\d{9}(?:\d{3})?", format="epoch", needs_name=True),
)


def spellings_of(cells: Sequence[str], *, named: bool) -> list[Spelling]:
    """Those that fit nine in ten of the cells, the likeliest first."""
    if not any(character.isdigit() for cell in cells[:3] for character in cell):
        return []
    return [spelling for spelling in _SPELLINGS if (named or not spelling.needs_name) and spelling.fits(cells)]


def iso(time: datetime, grain: Grain) -> str:
    """The period that starts at `time`. Periods of one grain sort rightly as this text."""
    match grain:
        case "year":
            return f"{time.year:04}"
        case "half":
            return f"{time.year:04}-H{(time.month + 5) // 6}"
        case "quarter":
            return f"{time.year:04}-Q{(time.month + 2) // 3}"
        case "month":
            return f"{time.year:04}-{time.month:02}"
        case "week":
            return "{:04}-W{:02}".format(*time.isocalendar())
        case "day":
            return time.date().isoformat()
    return time.isoformat(timespec="seconds")
