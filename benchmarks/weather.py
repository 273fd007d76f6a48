"""A dataset as publishers have them: daily readings with quoted names and gaps, whose last week is revised."""

from datetime import date, timedelta
from functools import cache
from random import Random

HEADER = "station,name,date,temperature,rain,wind,quality\n"
DAYS = 500
_REVISED_DAYS = 7


@cache
def _day(day: int, stations: int, is_final: bool) -> str:
    dice, when, lines = Random(day), date(2024, 1, 1) + timedelta(day), []
    for station in range(stations):
        temperature = 8 + station % 9 + dice.gauss(0, 3) + (0.1 if is_final else 0)
        rain = f"{dice.expovariate(0.3):.1f}" if dice.random() < 0.4 else "0"
        wind = f"{dice.uniform(1, 14):.1f}" if dice.random() < 0.95 else ""
        name, quality = f'"Mühlbach {station}, upper"', "final" if is_final else "provisional"
        lines.append(f"S{station:05},{name},{when},{temperature:.1f},{rain},{wind},{quality}\n")
    return "".join(lines)


def readings(rows: int, version: int = 0, since: int = 0) -> str:
    """Version 0 has `rows` rows, and each later one a day more."""
    last = DAYS + version
    return HEADER + "".join(_day(day, rows // DAYS, day < last - _REVISED_DAYS) for day in range(since, last))
