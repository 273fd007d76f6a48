"""The first rows of a table, from which we guess what its columns are. The engine then checks each guess in full."""

import re
from collections.abc import Sequence
from itertools import chain, islice

from autoupdate.tables.table import Row, Table
from autoupdate.tables.values import filled, is_number

_MOST_ROWS = 1000
_MOST_CELLS = 100_000
_MOST_CHARACTERS = 1 << 23
_GLANCE = 40  # Cells that are enough to tell what kind a column is.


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

    def as_number(self, name: str, cell: str) -> str:
        """SQL for the number in a cell of this column, or null."""
        with_comma = [text for text in self.glance(name) if "," in text]
        if any(re.search(r"\.\d+,|^-?0,|,(\d\d?|\d{4,})$", text) for text in with_comma):
            cell = f"replace(replace({cell}, '.', ''), ',', '.')"
        elif with_comma:
            cell = f"replace({cell}, ',', '')"
        number = f"try_cast({cell} as double)"
        return f"(case when abs({number}) < 1e150 then {number} end)"
