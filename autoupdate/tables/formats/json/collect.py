"""Sorts the parts of a document, JSON or XML, into tables and the rest."""

import hashlib
from collections.abc import Iterable
from typing import Any

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.json.lossless import Part, Place, is_object, label, to_text
from autoupdate.tables.formats.json.records import Records, TooManyColumns
from autoupdate.tables.formats.json.shapes import MANY_RECORDS, MANY_VALUES, USUAL_PLACES, is_aside, is_row
from autoupdate.tables.screening.incomplete import incompleteness
from autoupdate.tables.table import Contents, Remainder, Remark, Table

_MOST_TABLES = 1000
_MOST_ENVELOPE_FIELDS = 200
_VALUES_AROUND = 5  # So many values around the records weigh as much as one in an array, since most are mere labels.


class _Rest:
    def __init__(self) -> None:
        self.values = self.size = self.sum = 0

    def add(self, address: object, value: Any) -> None:
        text = to_text(value)
        self.values += text.count(",") + 1 if text[0] in "[{" else 1
        self.size += len(text) + 1
        self.sum += int.from_bytes(hashlib.blake2s(ascii((address, text)).encode()).digest())


class Collector:
    def __init__(self, file: DataFile) -> None:
        self._file = file
        self._earlier = {table.name for table in file.earlier_tables}
        self._arrays: dict[str, Records] = {}
        self._of_rows: set[str] = set()  # Arrays of arrays, which are tables only if they are long.
        self._rest: dict[str, _Rest] = {}
        self._envelope: dict[Place, Any] = {}

    def shortcut(self, place: Place, text: str) -> int:
        records = self._arrays.get(label(place))
        return records.add_text(text) if records else 0

    def collect(self, parts: Iterable[Part]) -> Contents:
        try:
            for part in parts:
                self._add(*part)
                if len(self._arrays) > _MOST_TABLES:
                    return Contents()
            tables = self._tables()
        except TooManyColumns:
            return Contents()
        around = [(str(place[-1]), to_text(value).strip('"')) for place, value in self._envelope.items() if place]
        rows = sum(table.count or 0 for table in tables)
        remarks = incompleteness(around, rows, self._file.rules.allow_incomplete) if tables else []
        if rows and "errors" in self._arrays and all(table.name != "errors" for table in tables):
            remarks.append(Remark("hold", "incomplete", "lists errors beside its records, so some may be missing."))
        remainders = {
            name: Remainder(rest.values if name else rest.values // _VALUES_AROUND, rest.size, str(rest.sum).encode())
            for name, rest in self._rest.items()
        }
        return Contents(tables, remarks, remainders)

    def _add(self, place: Place, index: int | str | None, value: Any) -> None:
        name = label(place)
        if index is None:
            self._add_value(place, name, value)
            return
        if name not in self._arrays and (not name or name not in self._rest) and self._starts_table(name, index, value):
            self._arrays[name] = Records(name, self._file)
        if name in self._arrays:
            self._arrays[name].add(index, value)
        elif not self._is_ignored(name):
            self._rest.setdefault(name, _Rest()).add(index, value)

    def _add_value(self, place: Place, name: str, value: Any) -> None:
        if value == [] and name in USUAL_PLACES:
            self._arrays.setdefault(name, Records(name, self._file))
            return
        if (len(place) < 4 and len(self._envelope) < _MOST_ENVELOPE_FIELDS) or "crs" in place:
            self._envelope[place] = value
        if not (is_aside(name) or self._is_ignored(name)):
            self._rest.setdefault("", _Rest()).add(place, value)

    def _starts_table(self, name: str, index: int | str, first: Any) -> bool:
        if isinstance(index, str) or is_object(first):
            return index == 0 or isinstance(index, str)
        if index or not is_row(first):
            return False
        if name not in USUAL_PLACES:
            if self._file.flat or "coordinates" in name:
                return False
            self._of_rows.add(name)
        return True

    def _is_ignored(self, name: str) -> bool:
        return name in self._file.rules.ignore_columns or self._file.rules.leaves_out(name)

    def _tables(self) -> list[Table]:
        if "1" in self._arrays and "" in self._arrays:  # The first item only tells of the paging.
            paging = next(self._arrays.pop("").tables())
            self._envelope |= {(name,): cell for name, cell in zip(paging.columns, next(paging.rows()), strict=True)}
        projection = str(self._envelope.get(("crs", "properties", "name"), ""))
        tables = [table for records in self._arrays.values() for table in records.tables(projection)]
        tables = [table for table in tables if table.name not in self._of_rows or self._has(table, MANY_RECORDS)]
        main = [table for table in tables if not is_aside(table.name) or self._has(table, MANY_VALUES)]
        chosen = [table for table in main if table.count] or main or tables
        return sorted(chosen, key=lambda table: -(table.count or 0))

    def _has(self, table: Table, enough: int) -> bool:
        """Whether a doubtful table is one: it is long, or it was one before."""
        return not self._file.flat and (table.name in self._earlier or (table.count or 0) >= enough)
