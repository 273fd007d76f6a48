"""Plants one fault in a real version of a dataset. It reads the file by itself, and knows nothing of the checks."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DATE = re.compile(r"(\d{4})(-W?\d\d.*)|(\d\d/\d\d/)(\d{4})")
_NOT_MEASURED = re.compile(r"(?i)^(year|month|date|index|founded)$|id$|code|zcta|istat|cik|date")


@dataclass
class Grid:
    """The largest table of a file, as text, and the way back to a file."""

    header: list[str]
    rows: list[list[str]]
    write: Callable[[Grid], bytes]

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows]

    def measurements(self) -> list[int]:
        def is_measurement(position: int) -> bool:
            cells = list(filter(None, self.column(position)))
            numbers = list(filter(_NUMBER.fullmatch, cells))
            return len(numbers) >= max(0.9 * len(cells), 5) and len(set(numbers)) > 3

        return [p for p, name in enumerate(self.header) if p and not _NOT_MEASURED.search(name) and is_measurement(p)]

    def entity_column(self) -> int | None:
        for position in range(len(self.header)):
            cells = self.column(position)
            is_text = all(cell and not cell[0].isdigit() for cell in cells)
            if is_text and 3 <= len(set(cells)) <= len(cells) / 10:
                return position
        return None

    def date_column(self) -> int | None:
        return next((p for p in range(min(2, len(self.header))) if all(map(_DATE.fullmatch, self.column(p)))), None)


def read(path: Path) -> Grid | None:
    if path.suffix in (".csv", ".tsv"):
        return _read_delimited(path.read_text("utf-8-sig"), "\t" if path.suffix == ".tsv" else ",")
    return _read_json(json.loads(path.read_bytes())) if path.suffix == ".json" else None


def _read_delimited(text: str, delimiter: str) -> Grid:
    header, *rows = filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))

    def write(grid: Grid) -> bytes:
        csv.writer(file := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows([header, *grid.rows])
        return file.getvalue().encode()

    return Grid(header, [row + [""] * (len(header) - len(row)) for row in rows], write)


def _read_json(document: dict) -> Grid:
    lists = (value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict))
    records = max(lists, key=len)
    header = list(records[0])
    texts = {name for name in header if any(isinstance(record.get(name), str) for record in records)}

    def cell(name: str, value: object) -> str:
        if value is None:
            return ""
        return str(value) if name in texts else json.dumps(value)

    def value(name: str, text: str) -> object:
        if not text:
            return None
        return text if name in texts else json.loads(text)

    def write(grid: Grid) -> bytes:
        records[:] = [{name: value(name, text) for name, text in zip(header, row, strict=False)} for row in grid.rows]
        return json.dumps(document, ensure_ascii=False).encode()

    return Grid(header, [[cell(name, record.get(name)) for name in header] for record in records], write)


def _some(grid: Grid, dice: Random) -> list[list[str]]:
    """All rows, a run of them, or some here and there."""
    count = max(3, round(len(grid.rows) * dice.uniform(0.2, 0.6)))
    return dice.choice([grid.rows, grid.rows, grid.rows[-count:], dice.sample(grid.rows, min(count, len(grid.rows)))])


def _rewrite(rows: list[list[str]], position: int, change: Callable[[float], float | str]) -> None:
    for row in rows:
        if _NUMBER.fullmatch(row[position]):
            changed = change(float(row[position]))
            row[position] = changed if isinstance(changed, str) else f"{changed:.6f}".rstrip("0").rstrip(".")


def _in_one_column(change: Callable[[Random], Callable[[float], float | str]]) -> Fault:
    return lambda grid, _old, dice: _rewrite(_some(grid, dice), dice.choice(grid.measurements()), change(dice))


def _factor(dice: Random) -> Callable[[float], float]:
    factor = dice.choice([1000, 100, 10, 0.001, 0.01, 2.54, -1])
    return lambda number: number * factor


def _swap(grid: Grid, _old: Grid, dice: Random) -> None:
    columns = grid.measurements()
    place = dice.choice(range(len(columns) - 1))
    one, other = columns[place : place + 2]
    for row in grid.rows:
        row[one], row[other] = row[other], row[one]


def _wrong_keys(grid: Grid, _old: Grid, dice: Random) -> None:
    position = dice.choice(grid.measurements())
    cells = grid.column(position)
    moved = dice.choice([dice.sample(cells, len(cells)), cells[1:] + cells[:1], sorted(cells)])
    for row, cell in zip(grid.rows, moved, strict=True):
        row[position] = cell


def _lose_decimals(grid: Grid, _old: Grid, dice: Random) -> None:
    fractional = [
        p
        for p in grid.measurements()
        if sum(bool(re.search(r"\.\d*[1-9]", c)) for c in grid.column(p)) > len(grid.rows) / 3
    ]
    _rewrite(grid.rows, dice.choice(fractional), dice.choice([round, int]))


def _rows_of_one_entity(grid: Grid, dice: Random) -> list[list[str]]:
    if (position := grid.entity_column()) is None:
        raise IndexError
    name = dice.choice([name for name, count in Counter(grid.column(position)).items() if count >= 5])
    return [row for row in grid.rows if row[position] == name]


def _shift_entity(grid: Grid, _old: Grid, dice: Random) -> None:
    factor = dice.choice([1.5, 5, 0.5, 100])
    _rewrite(_rows_of_one_entity(grid, dice), dice.choice(grid.measurements()), lambda number: number * factor)


def _lose_entity(grid: Grid, _old: Grid, dice: Random) -> None:
    gone = set(map(id, _rows_of_one_entity(grid, dice)))
    grid.rows = [row for row in grid.rows if id(row) not in gone]


def _new_rows(grid: Grid, old: Grid) -> list[list[str]]:
    measurements = grid.measurements()
    labels = [position for position in range(min(5, len(grid.header))) if position not in measurements]
    known = {tuple(row[position] for position in labels) for row in old.rows}
    rows = [row for row in grid.rows if tuple(row[position] for position in labels) not in known]
    if not 0 < len(rows) < len(grid.rows) / 10:
        raise IndexError
    return rows


def _scale_new_rows(grid: Grid, old: Grid, dice: Random) -> None:
    factor = dice.choice([1000, 100, 0.001])
    _rewrite(_new_rows(grid, old), dice.choice(grid.measurements()), lambda number: number * factor)


def _future_date(grid: Grid, old: Grid, dice: Random) -> None:
    if (position := grid.date_column()) is None:
        raise IndexError
    row = dice.choice(_new_rows(grid, old))
    row[position] = re.sub(r"\d{4}", lambda year: str(int(year[0]) + dice.choice([20, 70, 7000])), row[position])


def _lose_tail(grid: Grid, old: Grid, dice: Random) -> None:
    del grid.rows[min(len(old.rows), len(grid.rows)) - max(2, round(len(old.rows) * dice.uniform(0.01, 0.09))) :]


def _cap(grid: Grid, old: Grid, dice: Random) -> None:
    del grid.rows[
        dice.choice([cap for cap in (100, 500, 1000, 5000, 10_000, 20_000) if cap < len(old.rows) - 2][-1:]) :
    ]


def _encode_twice(grid: Grid, _old: Grid, _dice: Random) -> None:
    grid.rows = [[cell.encode().decode("latin-1") for cell in row] for row in grid.rows]


def _strip_zeros(grid: Grid, _old: Grid, _dice: Random) -> None:
    grid.rows = [[re.sub(r"^0+(?=\d+$)", "", cell) for cell in row] for row in grid.rows]


def _ragged(grid: Grid, old: Grid, dice: Random) -> None:
    row = dice.choice(_new_rows(grid, old))
    if dice.random() < 0.5:
        row.insert(1, "extra")
    else:
        del row[1]


Fault = Callable[[Grid, Grid, Random], None]
FAULTS: dict[str, Fault] = {
    "common factor": _in_one_column(_factor),
    "zeros": _in_one_column(lambda _dice: lambda _number: 0),
    "blanks": _in_one_column(lambda _dice: lambda _number: ""),
    "placeholder": _in_one_column(lambda dice: (lambda mark: lambda _number: mark)(dice.choice([-999, -9999, 99999]))),
    "swapped columns": _swap,
    "wrong keys": _wrong_keys,
    "lost decimals": _lose_decimals,
    "entity shifted": _shift_entity,
    "new rows out of line": _scale_new_rows,
    "far-future date": _future_date,
    "entity gone": _lose_entity,
    "tail gone": _lose_tail,
    "round cap": _cap,
    "encoded twice": _encode_twice,
    "leading zeros": _strip_zeros,
    "ragged row": _ragged,
}


def plant(kind: str, old: Path, new: Path, dice: Random) -> bytes | None:
    """The new version with the fault. None where this dataset has no place for it."""
    grid, before = read(new), read(old)
    if not grid or not before or not grid.rows or (kind == "ragged row" and new.suffix == ".json"):
        return None
    rows = [list(row) for row in grid.rows]
    try:
        FAULTS[kind](grid, before, dice)
    except IndexError:
        return None
    return grid.write(grid) if grid.rows != rows else None
