"""The dates in file names and link texts, in the forms that publishers write them."""

import re
from collections.abc import Iterator
from functools import cache

from autoupdate.base import clock

Date = tuple[int, ...]  # A year, then perhaps a month, then perhaps a day.

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_PARTS = {
    "Y": r"(?P<year>(?:19|20)[0-9]{2})",
    "y": r"(?P<year>[0-9]{2})",
    "M": r"(?P<month>0[1-9]|1[0-2])",
    "m": r"(?P<month>0?[1-9]|1[0-2])",
    "D": r"(?P<day>0[1-9]|[12][0-9]|3[01])",
    "d": r"(?P<day>0?[1-9]|[12][0-9]|3[01])(?:st|nd|rd|th)?",
    "N": rf"(?P<name>{MONTH_NAME})(?![a-z])",
    "Q": r"q(?:uarter)?[-_ ]?(?P<quarter>[1-4])",
    "-": r"[-_./, ]",
    "~": r"[-_./, +]{0,2}",
    "!": r"m",  # As in 2024M09.
    "+": r"(?:[0-9]{4}|[0-9]{6})?",  # A time of day.
}
# A form is written in the letters above. These are tried in turn, from the most precise on.
_DAYS = ("Y-m-d", "YMD+", "d~N~Y", "N~d-~Y")
_READINGS = (("d-m-Y", "DMY", "D-M-y", "DMy"), ("m-d-Y", "MDY", "M-D-y", "MDy"), ("y-M-D", "yMD"))  # Any one may hold.
_VAGUER = ("Y~N~d", "N~Y", "Y~N", "d~N~y", "Y~Q", "Q~Y", "Y!m", "Y-m", "m-Y", "YM", "MY", "Y", "N~y")


@cache
def _compiled(forms: tuple[str, ...]) -> list[re.Pattern[str]]:
    patterns = ("".join(_PARTS[part] for part in form) for form in forms)
    return [re.compile(rf"(?<![0-9]){pattern}(?![0-9])") for pattern in patterns]


def readings(texts: list[str]) -> Iterator[list[Date]]:
    """The latest date in each text, for each reading that gets as much out of all of them as any other does."""
    by_reading = [[_latest_in(text, forms) for text in texts] for forms in _READINGS]
    fullest = max(sum(map(len, dates)) for dates in by_reading)
    for dates in by_reading:
        if all(dates) and sum(map(len, dates)) == fullest:
            yield dates


def _latest_in(text: str, unclear: tuple[str, ...]) -> Date:
    text, dates = text.lower(), []
    for pattern in _compiled((*_DAYS, *unclear, *_VAGUER)):
        if pattern.search(text):
            dates += [_date(match.groupdict()) for match in pattern.finditer(text)]
            text = pattern.sub("#", text)  # What one form has read, no vaguer one reads again.
    return max(dates, default=())


def _date(parts: dict[str, str]) -> Date:
    year = int(parts["year"])
    if year < 100:
        year += 1900 if year >= 70 else 2000
        if year > clock.now().year + 1:  # So 240131 is in 2024, and not in 2031.
            return ()
    date = [year]
    if "name" in parts:
        date.append(_MONTHS.index(parts["name"][:3]) + 1)
    elif "quarter" in parts:
        date.append(3 * int(parts["quarter"]))
    elif "month" in parts:
        date.append(int(parts["month"]))
    if "day" in parts:
        date.append(int(parts["day"]))
    return tuple(date)
