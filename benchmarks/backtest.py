"""`autoupdate backtest` on a short history and on a long one."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.measure import Row, measure

DAYS, REGIONS = 60, 10


def version(number: int) -> str:
    """A rolling window, so that every version is as much work as the last."""
    rows = (
        f"{date(2020, 1, 1) + timedelta(day)},Region {region},{1000 + day * (region + 7) % 97}\n"
        for day in range(number, number + DAYS)
        for region in range(REGIONS)
    )
    return "date,region,cases\n" + "".join(rows)


def targets(folder: Path) -> Iterator[Row]:
    paths = [folder / f"{number:04}.csv" for number in range(1000)]
    for number, path in enumerate(paths):
        path.write_text(version(number))
    for count in (100, 1000):
        ours = measure(["autoupdate", "backtest", "--json", *paths[:count]])
        steps = json.loads(ours.stdout)["steps"]
        assert [step["tables"][0]["rows"]["added"] for step in steps] == [REGIONS] * (count - 1)
        yield Row(f"backtest, {count:,} versions of 600 rows", ours, target="time in proportion, memory flat")
