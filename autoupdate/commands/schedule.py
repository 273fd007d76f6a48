"""`pause`, `resume` and `schedule`: edits to an update's group-wide keys."""

import calendar
import re
from collections.abc import Mapping
from typing import Any

from autoupdate.base import clock
from autoupdate.base.errors import SetupError
from autoupdate.base.timetable import check_cron
from autoupdate.commands.working_tree import read_document, write_document
from autoupdate.model import health
from autoupdate.model.state import State
from autoupdate.snapshot.edit import REMOVE, edit
from autoupdate.snapshot.fields import block_place
from autoupdate.snapshot.group_settings import TIMING_KEYS, check_zone
from autoupdate.snapshot.update import Update
from autoupdate.workspace.checkout import Checkout

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def set_keys(checkout: Checkout, update: Update, values: Mapping[str, Any]) -> list[str]:
    """Sets the keys in one member and takes them out of the others. Returns the files that changed."""
    documents = [read_document(checkout, file) for file in update.files]
    blocks = [(document, place) for document in documents if (place := block_place(document))]
    # One that has the keys already goes first.
    blocks.sort(key=lambda block: not any(block[0].has(*block[1], key) for key in values))
    changed = []
    for position, (document, place) in enumerate(blocks):
        wanted = values if position == 0 else dict.fromkeys(values, REMOVE)
        edited = edit(document, {(*place, key): value for key, value in wanted.items()})
        if edited.source != document.source:
            changed.append(edited)
    for document in changed:
        write_document(checkout, document)
    return [document.path for document in changed]


def resumption(checkout: Checkout, update: Update, state: State) -> dict[str, Any]:
    values: dict[str, Any] = {"paused": False if checkout.project.shared(update.name).get("paused") else REMOVE}
    if health.failures(update, state):
        values["resumed"] = f"{clock.now():%Y-%m-%dT%H:%M:%SZ}"  # Any change to the block starts the count afresh.
    return values


def timing(period: str | None, day: str | None, at: str | None, timezone: str | None) -> dict[str, Any]:
    """`period` is a frequency, or "cron" with the line in `day`."""
    values: dict[str, Any] = {}
    try:
        if period:
            values = dict.fromkeys(TIMING_KEYS, REMOVE)
            if period == "cron":
                values["cron"] = check_cron(day or "")
            elif at or day:
                values["cron"] = check_cron(_cron(period, day or "", at or "00:00"))
            else:
                values["frequency"] = period
        return values | ({"timezone": check_zone(timezone)} if timezone else {})
    except ValueError as error:
        raise SetupError(f"{error}.") from None


def _cron(period: str, day: str, at: str) -> str:
    if not (time := re.fullmatch(r"([01]?\d|2[0-3])?:([0-5]\d)", at)) or not (time[1] or period == "hourly"):
        raise ValueError(f"--at {at} is not a time. Write it on the 24-hour clock, such as 14:00")
    minute = int(time[2])
    hour = "*" if period == "hourly" else int(time[1])
    if period == "weekly":
        return f"{minute} {hour} * * {','.join(_weekday(name) for name in (day or 'mon').split(','))}"
    if period == "monthly":
        if day.lower() != "last" and not re.fullmatch(r"0?[1-9]|[12]\d|3[01]|", day):
            raise ValueError(f"--monthly {day} is not a day. Write 1 to 31, or last")
        return f"{minute} {hour} {'L' if day.lower() == 'last' else int(day or 1)} * *"
    if period == "yearly":
        if not (date := re.fullmatch(r"(\d\d?)-(\d\d?)", day or "1-1")):
            raise ValueError(f"--yearly {day} is not a date. Write month and day, such as 03-31")
        return f"{minute} {hour} {int(date[2])} {int(date[1])} *"
    return f"{minute} {hour} * * *"


def _weekday(name: str) -> str:
    name = name.strip().lower()
    if len(name) >= 3 and any(day.startswith(name) for day in _DAYS):
        return name[:3]
    raise ValueError(f"--weekly {name} is not a day. Write mon, tue, wed, thu, fri, sat or sun")


def skipped_months(cron: str | None) -> str | None:
    """A warning if the cron line's day is one that some of its months lack."""
    _, _, day, month, weekday = (cron or "* * * * *").split()
    if not day.isdecimal() or weekday != "*" or not (month == "*" or month.isdecimal()):
        return None
    months = range(1, 13) if month == "*" else [int(month)]
    names = [calendar.month_name[number] for number in months if calendar.monthrange(2001, number)[1] < int(day)]
    if not names:
        return None
    leap = " (except in leap years)" if int(day) == 29 else ""
    return f"there is no day {int(day)} in {', '.join(names)}{leap}, so it won't run then. Try `--monthly last`."
