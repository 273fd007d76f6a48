"""`autoupdate diff` as a whole process, beside `qsv diff` where that can do the same work."""

import csv
import json
import random
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import duckdb
import openpyxl

from benchmarks import weather
from benchmarks.measure import DIFF, Row, in_turns, measure
from tests.tools import tool

ROWS = 3_000_000
HEADER = "id,country,year,value,share,note\n"

# One process compares a busy day's files, as a run does.
MANY_SMALL = """
import sys
from pathlib import Path
from autoupdate.compare.comparison import compare
from autoupdate.tables.rules import Rules
files = sorted(Path(sys.argv[1]).glob("*-old.csv"))
results = [compare(old, old.with_name(old.name.replace("old", "new")), "data.csv", Rules()) for old in files]
print(sum(result.tables[0].rows.changed for result in results))
"""


@dataclass(frozen=True)
class Versions:
    old: Path
    new: Path
    added: int = 0
    removed: int = 0
    changed: int = 0
    key_columns: str = "0"  # For qsv, which infers no key.


@cache
def extra_cells(seed: int, count: int) -> str:
    return "".join(f",{seed * column % 9973}" for column in range(1, count + 1))


def write_csv(stem: Path, rows: int, *, revised: float = 0.01, churn: float = 0, extra_columns: int = 0) -> Versions:
    """A share of the rows is `revised`; a share `churn` is removed, and about as many are added."""
    chance = random.Random(stem.name)
    old, new = Path(f"{stem}-old.csv"), Path(f"{stem}-new.csv")
    added = removed = changed = 0
    with old.open("w") as before, new.open("w") as after:
        header = HEADER[:-1] + "".join(f",measure_{number}" for number in range(extra_columns)) + "\n"
        before.write(header)
        after.write(header)
        for number in range(rows):
            start, value = f"{number},Country {number % 200},{1900 + number // 200 % 120},", chance.randrange(10**7)
            extras = extra_cells(value % 9973, extra_columns)
            end, fate = f",{chance.random():.5f},note {number % 977}{extras}\n", chance.random()
            is_added, is_removed, is_changed = fate < churn, churn <= fate < 2 * churn, 0 <= fate - 2 * churn < revised
            if not is_added:
                before.write(f"{start}{value}{end}")
            if not is_removed:
                after.write(f"{start}{value + is_changed}{end}")
            added, removed, changed = added + is_added, removed + is_removed, changed + is_changed
    return Versions(old, new, added, removed, changed)


def converted(versions: Versions, suffix: str, write: Callable[[Path, Path], object]) -> Versions:
    paths = [path.with_suffix(suffix) for path in (versions.old, versions.new)]
    write(versions.old, paths[0])
    write(versions.new, paths[1])
    return Versions(*paths, versions.added, versions.removed, versions.changed)


def copy_as(options: str) -> Callable[[Path, Path], object]:
    return lambda source, target: duckdb.execute(f"copy (from '{source}') to '{target}' ({options})")


def shuffle(source: Path, target: Path) -> None:
    header, *lines = source.read_bytes().splitlines(keepends=True)
    random.Random(source.name).shuffle(lines)
    target.write_bytes(header + b"".join(lines))


def write_workbook(source: Path, target: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("data")
    with source.open() as file:
        for row in csv.reader(file):
            sheet.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save(target)


def zipped(stem: Path, members: list[Versions]) -> Versions:
    for side in ("old", "new"):
        with zipfile.ZipFile(f"{stem}-{side}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for number, member in enumerate(members):
                archive.write(getattr(member, side), f"{number}.csv")
    return Versions(Path(f"{stem}-old.zip"), Path(f"{stem}-new.zip"), changed=sum(m.changed for m in members))


def run(work: str, versions: Versions, options: Iterable[str] = ("--key", "id"), target: str = "") -> Row:
    paths, output = [versions.old, versions.new], versions.old.with_name("qsv-output.csv")
    command = [*DIFF, *paths, *options]
    if versions.old.suffix == ".csv":
        # Without --force, qsv spends its first run on a file building a cache of statistics.
        qsv = [tool("qsv"), "diff", "--force", "--key", versions.key_columns, *paths, "--output", output]
        ours, peer = in_turns(command, qsv, 5 if target else 1)
        with output.open("rb") as file:
            assert sum(1 for _ in file) - 1 == versions.added + versions.removed + 2 * versions.changed, work
    else:
        ours, peer = measure(command), None
    tables = json.loads(ours.stdout)["tables"]
    found = [sum(table["rows"][count] for table in tables) for count in ("added", "removed", "changed")]
    assert found == [versions.added, versions.removed, versions.changed], f"{work}: we found {found}"
    return Row(work, ours, "qsv diff", peer, target)


def usual_change(stem: Path, rows: int) -> Versions:
    return write_csv(stem, rows, revised=0.006, churn=0.002)


def a_day_later(stem: Path, rows: int) -> Versions:
    """A day is added, and one day's readings become final."""
    paths = Path(f"{stem}-old.csv"), Path(f"{stem}-new.csv")
    for version, path in enumerate(paths):
        path.write_text(weather.readings(rows, version))
    stations = rows // weather.DAYS
    return Versions(*paths, added=stations, changed=stations, key_columns="0,2")


def targets(folder: Path) -> Iterator[Row]:
    yield run("diff, 3 million rows, 1% changed", usual_change(folder / "usual", ROWS), target="3x faster")
    shuffled = converted(usual_change(folder / "two", 2_000_000), ".shuffled.csv", shuffle)
    yield run("diff, 2 million rows shuffled", shuffled, target="2x faster")
    rewritten = write_csv(folder / "all", 2_000_000, revised=1)
    yield run("diff, 2 million rows all changed, key inferred", rewritten, options=(), target="2x faster")
    for share in (0.05, 0.2, 0.7):
        revised = write_csv(folder / "revised", 2_000_000, revised=share, churn=0.002)
        yield run(f"diff, 2 million rows, {share:.0%} changed, key inferred", revised, options=(), target="2x faster")
    daily = a_day_later(folder / "daily", 1_500_000)
    yield run("diff, 1.5 million daily readings, a day later", daily, options=(), target="2x faster")
    wide = write_csv(folder / "wide", 200_000, extra_columns=494)
    yield run("diff, 200,000 rows of 500 columns", wide, target="level")


def cases(folder: Path) -> Iterator[Row]:
    usual = usual_change(folder / "usual", ROWS)
    yield run("diff, 3 million rows, 1% changed, key inferred", usual, options=())
    shuffled = converted(usual, ".shuffled.csv", shuffle)
    yield run("diff, the same shuffled, with row order ignored", shuffled, options=("--ignore-row-order",))
    yield run("diff, the same as Parquet", converted(usual, ".parquet", copy_as("format parquet")))

    medium = write_csv(folder / "medium", 300_000)
    yield run("diff, 300,000 JSON records", converted(medium, ".json", copy_as("format json, array true")))
    yield run("diff, 100,000 rows of xlsx", converted(write_csv(folder / "sheet", 100_000), ".xlsx", write_workbook))
    members = [write_csv(folder / f"member{n}", 200, revised=0.05 if n % 10 == 0 else 0) for n in range(1000)]
    yield run("diff, a zip of 1,000 members, 100 changed", zipped(folder / "archive", members))

    (folder / "small").mkdir(exist_ok=True)
    changed = sum(write_csv(folder / "small" / str(number), 4400).changed for number in range(100))
    ours = measure([sys.executable, "-c", MANY_SMALL, str(folder / "small")])
    assert int(ours.stdout) == changed
    yield Row("compare, 100 changed 200 KB files in one process", ours, None, None)

    yield run("diff, 30 million rows, 1% changed", usual_change(folder / "large", 10 * ROWS))
