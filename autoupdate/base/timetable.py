"""When an update is meant to run."""

import heapq
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from msgspec import Struct

FREQUENCIES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 1",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_HOURS_IN = {"hour": 1, "day": 24, "week": 7 * 24, "month": 31 * 24, "year": 366 * 24}
_SHORT_UNITS = {"h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_LARGEST_CLOCK_CHANGE = timedelta(hours=2)


def check_cron(expression: str) -> str:
    advice = "Write five fields, such as '30 6 * * mon'"
    if len(expression.split()) != 5:
        raise ValueError(f"{expression!r} is not a cron line. {advice}")
    try:
        next(CronSim(expression, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{expression!r} names no time ({str(error) or 'no such day'}). {advice}") from None
    return " ".join(expression.split())


def duration(text: str) -> timedelta | None:
    """Reads `60d`, `8 weeks` and the like. `never` gives None."""
    if text == "never":
        return None
    if found := re.fullmatch(r"([1-9][0-9]{0,4}) ?([a-z]+)", text):
        unit = _SHORT_UNITS.get(found[2], found[2].removesuffix("s"))
        if unit in _HOURS_IN:
            return timedelta(hours=int(found[1]) * _HOURS_IN[unit])
    raise ValueError(f"{text!r} is not a length of time. Write a number and a unit (36h, 60d, 8w, 6mo, 2y), or never")


def check_duration(value: object) -> str:
    text = str(value).strip().lower()
    duration(text)
    return text


class Schedule(Struct, frozen=True):
    timing: str  # A frequency or a cron line.
    timezone: str = "UTC"

    def __str__(self) -> str:
        return self.timing if self.timezone == "UTC" else f"{self.timing} ({self.timezone})"

    @property
    def cron(self) -> str:
        return FREQUENCIES.get(self.timing, self.timing)

    def next_after(self, moment: datetime) -> datetime:
        """Walks the wall clock and then applies the zone: a skipped time moves forward, a repeated one counts once."""
        zone = ZoneInfo(self.timezone)
        start = moment.astimezone(zone).replace(tzinfo=None) - _LARGEST_CLOCK_CHANGE
        found: list[datetime] = []
        for wall_time in CronSim(self.cron, start):
            instant = wall_time.replace(tzinfo=zone).astimezone(UTC)
            # A time that moved forward can land after the one that follows it on the wall clock.
            if found and instant > found[0] + _LARGEST_CLOCK_CHANGE:
                break
            if instant > moment:
                found.append(instant)
        return min(found)


def is_finer(cron: str, workflow_crons: Sequence[str], start: datetime) -> bool:
    """Whether a schedule asks for more runs than the workflow's cron lines can give it.

    The usual gap counts as well as the shortest, since a daily workflow that wakes again an hour later is not hourly.
    """
    wanted, given = _gaps([cron], start), _gaps(workflow_crons, start)
    return wanted[0] < given[0] or _upper_quartile(wanted) < _upper_quartile(given)


def _gaps(crons: Sequence[str], start: datetime) -> list[timedelta]:
    """Between the times that these lines name together, shortest first."""
    times = heapq.merge(*(CronSim(cron, start.replace(tzinfo=None)) for cron in crons))
    distinct = (time for time, _ in groupby(times))
    return sorted(later - earlier for earlier, later in pairwise(islice(distinct, 200)))


def _upper_quartile(gaps: Sequence[timedelta]) -> timedelta:
    return gaps[len(gaps) * 3 // 4]
