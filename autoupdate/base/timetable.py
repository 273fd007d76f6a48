"""When an update is meant to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

FREQUENCIES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 1",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_LARGEST_CLOCK_CHANGE = timedelta(hours=2)


def check_cron(expression: str) -> str:
    advice = "Write five fields, such as '30 6 * * mon'"
    if len(expression.split()) != 5:
        raise ValueError(f"{expression!r} is not a cron line. {advice}")
    try:
        next(CronSim(expression, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"{expression!r} names no time ({error or 'no such day'}). {advice}") from None
    return " ".join(expression.split())


@dataclass(frozen=True)
class Schedule:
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


def shortest_gap(crons: Sequence[str], start: datetime) -> timedelta:
    """Between the times that these lines name together."""
    times = {time for cron in crons for time in islice(CronSim(cron, start.replace(tzinfo=None)), 200)}
    return min(later - earlier for earlier, later in pairwise(sorted(times)))
