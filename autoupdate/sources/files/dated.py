"""Addresses with {year}, {month} or {day} in them."""

import re
from datetime import date, timedelta

from autoupdate.base import clock

_PLACEHOLDER = re.compile(r"(?<!\$)\{(year|month|day)\}")  # With a dollar sign it is a variable.
_FORMATS = {"year": "%Y", "month": "%m", "day": "%d"}
_MOST_PERIODS = {"day": 60, "month": 24, "year": 10}


def is_dated(template: str) -> bool:
    return bool(_PLACEHOLDER.search(template))


def fill(template: str, period: date) -> str:
    return _PLACEHOLDER.sub(lambda match: period.strftime(_FORMATS[match[1]]), template)


def periods(template: str, last_found: str | None) -> list[date]:
    """The first days of the periods to try, from today's backwards."""
    unit = next(unit for unit in _MOST_PERIODS if unit in _PLACEHOLDER.findall(template))
    oldest = date.fromisoformat(last_found) if last_found else date.min
    found = [max(_start(clock.now().date(), unit), oldest)]
    while len(found) < _MOST_PERIODS[unit] and found[-1] > oldest:
        found.append(_start(found[-1] - timedelta(days=1), unit))
    if last_found and found[-1] > oldest:  # A publisher's long pause is no failure.
        found.append(oldest)
    return found


def _start(day: date, unit: str) -> date:
    if unit == "year":
        return day.replace(month=1, day=1)
    return day.replace(day=1) if unit == "month" else day
