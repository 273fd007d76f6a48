"""What a cell's text looks like. The patterns are valid in Python and in the engine."""

import re
from collections.abc import Iterable

_THIN_SPACES = "\u2009\u202f"
NUMBER = rf"\s*[-+−]?(\d[\d., '\xa0{_THIN_SPACES}]*|[.,]\d+|[iI]nf|Infinity)([eE][-+]?\d+)?\s*"
MISSING = r"(?i)\s*(|na|n/a|#n/a|nan|null|none|nil|\.{1,3}|-{1,3}|:|…|–|—|\\n)\s*"
YEAR = r"(?:1[5-9]|2[01])\d\d"
PERIOD = rf"{YEAR}([-/ ]?[QWMH]\d\d?|[-/]?\d\d([-/]?\d\d([T ]\d\d:?\d\d.*)?)?)?"
DATE = rf"{PERIOD}|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}( \d\d?:\d\d.*)?"

is_number = re.compile(NUMBER, re.ASCII).fullmatch
is_missing = re.compile(MISSING).fullmatch
is_year = re.compile(YEAR).fullmatch
is_period = re.compile(PERIOD).fullmatch
is_date = re.compile(DATE).fullmatch


def filled(cells: Iterable[str | None]) -> list[str]:
    return [cell for cell in cells if cell and not is_missing(cell)]


def is_value(cell: str) -> bool:
    """Whether a cell holds what no one would use as a label: a number, a date or a mail address."""
    return bool(is_number(cell) or is_date(cell) or ("@" in cell[1:] and "." in cell))


def has_text(cells: Iterable[str | None]) -> bool:
    return not all(map(str.isspace, filter(None, cells)))
