"""Daily sources with planted faults, on Gitea, as `init` sets it up: `python -m tests.support.nights`."""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from itertools import cycle
from pathlib import Path

from tests.support.gitea_repo import GiteaRepo
from tests.support.repo import OFFLINE, md5
from tests.support.servers import run_gitea
from tests.support.web import Publisher

REGIONS = ("North", "East", "South", "West", "Coast")
DAYS_AT_FIRST = 60


def as_csv(rows):
    return "date,region,cases,rate\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def with_cases(rows, change):
    return [(day, region, change(cases), rate) for day, region, cases, rate in rows]


FAULTS = {
    "another unit": lambda rows: as_csv(with_cases(rows, lambda cases: cases * 100)),
    "a wild new day": lambda rows: as_csv(rows[:-5] + with_cases(rows[-5:], lambda cases: cases * 1000)),
    "an error page": lambda _: "<html><body>Service unavailable</body></html>",
    "last week's file": lambda rows: as_csv(rows[: -4 * len(REGIONS)]),
    "swapped columns": lambda rows: as_csv((day, region, rate, cases) for day, region, cases, rate in rows),
    "a region of zeros": lambda rows: as_csv((d, r, 0 if r == "East" else c, rate) for d, r, c, rate in rows),
    "a lost region": lambda rows: as_csv(row for row in rows if row[1] != "West"),
    "a cut download": lambda rows: as_csv(rows)[:-9],
}


class Source:
    """Gains a day each night, and now and then revises the last two a little."""

    def __init__(self, name, today):
        self.name, self.random, self.rows = name, random.Random(name), []
        self.levels = {region: self.random.uniform(200, 5000) for region in REGIONS}
        for age in range(DAYS_AT_FIRST, 0, -1):
            self.add_day(today - timedelta(days=age))

    def add_day(self, day):
        if self.random.random() < 0.3:
            self.rows[-10:] = with_cases(self.rows[-10:], lambda cases: round(cases * self.random.uniform(1, 1.03)))
        for region, level in self.levels.items():
            cases = round(level * self.random.uniform(0.85, 1.15))
            self.rows.append((day, region, cases, round(self.random.uniform(1, 9), 2)))


class Nights(ExitStack):
    def __init__(self, folder, gitea, sources):
        super().__init__()
        self.repo, self.publisher = GiteaRepo(folder, gitea, dvc=False), self.enter_context(Publisher())
        self.sources = [Source(f"source{number}", self.repo.now.date()) for number in range(sources)]
        self.random, self.faults = random.Random(1), cycle(FAULTS)
        self.counts, self.problems = Counter(), []
        self.repo.cli("init", "--action", "example/autoupdate@v1")
        urls = [self.publisher.publish(f"{source.name}.csv", as_csv(source.rows)) for source in self.sources]
        self.repo.cli("add", *urls, "--fetch")
        settings = self.repo.root / "autoupdate.toml"
        settings.write_text((settings.read_text() if settings.exists() else "") + "\n[defaults]\nautomerge = true\n")
        self.repo.push()

    def night(self, faults):
        """The workflow's two wakes. Nobody looks at the pull requests."""
        planted = {source.name: next(self.faults) for source in self.random.sample(self.sources, faults)}
        served = {}
        for source in self.sources:
            source.add_day(self.repo.now.date())
            served[source.name] = FAULTS.get(planted.get(source.name), as_csv)(source.rows)
            self.publisher.publish(f"{source.name}.csv", served[source.name])
        first = {name.lower(): update for name, update in self.repo.nightly("--due", hours=23, status=None).items()}
        second = {name.lower(): update for name, update in self.repo.nightly("--due", hours=1, status=None).items()}
        self.repo.sync()
        for name, data in served.items():
            is_merged = md5(data) in self.repo.read(f"snapshots/{name}.csv.dvc")
            if name in planted and not is_merged:
                self.counts[f"{planted[name]}: {'held' if first[name]['held'] else first[name]['outcome']}"] += 1
            elif is_merged and name not in planted:
                self.counts["clean versions merged"] += 1
            else:
                what = planted.get(name, "clean")
                self.problems.append(
                    (f"{self.repo.now:%F}", name, what, first[name]["reasons"], second[name]["reasons"])
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--sources", type=int, default=20)
    options = parser.parse_args()
    os.environ |= OFFLINE
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as gitea_folder,
        run_gitea(Path(gitea_folder)) as gitea,
        Nights(Path(folder), gitea, options.sources) as nights,
    ):
        for night in range(1, 1 + options.nights):
            nights.night(faults=night % 2)
            print(f"night {night}: {len(nights.problems)} problems", *nights.problems[-1:], file=sys.stderr)
    print(*(f"{count:5} {what}" for what, count in nights.counts.items()), *nights.problems, sep="\n")
    sys.exit(bool(nights.problems))
