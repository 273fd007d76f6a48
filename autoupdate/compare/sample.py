"""The first rows of a table, from which we guess what its columns are. The engine then checks each guess in full."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice

from autoupdate.tables.engine import literal
from autoupdate.tables.table import Row, Table
from autoupdate.tables.values import filled, is_number

_MOST_ROWS = 1000
_MOST_CELLS = 100_000
_MOST_CHARACTERS = 1 << 23
_GLANCE = 40  # Cells that are enough to tell what kind a column is.
_UNITS = "$€£¥%"
_GROUPING = " '\xa0\u2009\u202f"
_DECIMAL_COMMA = re.compile(r"(?m)\.\d+,|^-?0,|,(\d\d?|\d{4,})\D*$")
_LARGEST = 1e150
_PLAIN = [(",", "")]  # The respelling of a column whose sample needs none.


class Sample:
    def __init__(self, table: Table) -> None:
        limit = max(_GLANCE, min(_MOST_ROWS, _MOST_CELLS // max(1, len(table.columns))))
        rest = table.rows()
        rows: list[Row] = []
        characters = 0
        while len(rows) < limit and characters < _MOST_CHARACTERS and (batch := list(islice(rest, 20))):
            rows += batch
            characters += sum(map(len, filter(None, chain.from_iterable(batch))))
        self.names = frozenset(table.columns)
        self.complete = next(rest, None) is None
        self.size = len(rows)
        self._columns = dict(zip(table.columns, zip(*rows, strict=False), strict=False))
        self._marks: dict[str, dict[int, str]] = {}
        self._glances: dict[str, list[str]] = {}  # A cached method would be a cycle, and keep the rows alive.

    def column(self, name: str) -> Row:
        return self._columns.get(name) or (None,) * self.size

    def rows(self, names: Sequence[str]) -> list[Row]:
        return list(zip(*map(self.column, names), strict=True))

    def glance(self, name: str) -> list[str]:
        """Some filled cells, from all over the sample."""
        if name not in self._glances:
            cells = list(filter(None, self.column(name)))
            self._glances[name] = filled(cells[:: len(cells) // _GLANCE + 1])
        return self._glances[name]

    def is_numeric(self, name: str) -> bool:
        cells = self.glance(name)
        return bool(cells) and sum(1 for _ in filter(is_number, cells)) >= 0.9 * len(cells)

    def counts_rows(self, name: str) -> bool:
        """Whether it is 1, 2, 3 and so on, or that from 0."""
        numbers = list(self.column(name)[:_GLANCE])
        return len(numbers) > 4 and any(numbers == list(map(str, range(n, n + len(numbers)))) for n in (0, 1))

    def is_quantity(self, name: str) -> bool:
        """Numbers, perhaps with a currency or a percent sign."""
        cells = self.glance(name)
        return bool(cells) and sum(1 for cell in cells if is_number(cell.strip(_UNITS))) >= 0.9 * len(cells)

    def _respelling(self, name: str) -> list[tuple[str, str]]:
        """The replacements that make this column's numbers plain."""
        text = "\n".join(self.glance(name))
        steps = [(mark, "") for mark in f"{_UNITS}{_GROUPING}" if mark in text]
        if _DECIMAL_COMMA.search(text):
            steps += [(".", ""), (",", ".")]
        else:  # Cells beyond the sample may be larger, and have a comma.
            steps.append((",", ""))
        return [*steps, ("−", "-")] if "−" in text else steps

    def as_number(self, name: str, cell: str) -> str:
        """SQL for the number in a cell of this column, or null."""
        steps, respelt = self._respelling(name), cell
        for mark, plain in steps:
            respelt = f"replace({respelt}, {literal(mark)}, '{plain}')"
        number = f"try_cast({respelt} as double)"
        if steps == _PLAIN and not self.complete:  # In a large table, replacing takes as long as reading.
            number = f"coalesce(try_cast({cell} as double), {number})"
        return f"(case when abs({number}) < {_LARGEST} then {number} end)"

    def number_reader(self, name: str) -> Callable[[str | None], float | None]:
        """As `as_number`, for cells that have left the engine."""
        if name not in self._marks:
            self._marks[name] = str.maketrans(dict(self._respelling(name)))
        marks = self._marks[name]
        if marks == {ord(","): ""}:
            return lambda cell: _number(cell and cell.replace(",", ""))
        return lambda cell: _number(cell and cell.translate(marks))

    def numbers(self, name: str, cells: Iterable[str | None]) -> list[float | None]:
        return list(map(self.number_reader(name), cells))


def _number(text: str | None) -> float | None:
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < _LARGEST and "_" not in text else None
