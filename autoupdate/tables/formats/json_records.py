"""The tables in JSON, JSON Lines and GeoJSON: every array of records, wherever it sits."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from autoupdate.tables.formats.json_stream import Place, to_text, walk
from autoupdate.tables.scratch import Scratch, Spool
from autoupdate.tables.table import Geometry, Row, Table, Unreadable, reading

_MOST_COLUMNS = 5000  # Past these two, the keys are data rather than names,
_MOST_TABLES = 50  # and the file is compared as text.
_USUAL_PLACES = {"", "data", "results", "result", "features", "items", "records", "rows", "value", "values", "1"}
_ASIDE = re.compile(r"(?i)(^|\.)_?(schema|meta|metadata|links|fields|columns|errors?|warnings|facets|messages?)(\.|$)")
_ERROR_KEYS = {"error", "errors", "error_message", "errormessage", "error_code", "errorcode", "exception", "fault"}
_STATUS_KEYS = {"message", "detail", "status", "code", "statuscode", "status_code", "success", "ok", "title", "type"}
_GEOMETRY = "geometry"
_PLAIN_TYPES = {str, bytes, type(None)}


class _TooManyColumns(Exception):
    pass


def read_json(path: Path, name: str, scratch: Scratch, *, lines: bool) -> list[Table]:
    arrays: dict[str, _Records] = {}
    outside: dict[Place, Any] = {}
    tabular = True
    with reading(name, "JSON"):
        for place, parts in groupby(walk(path, name, lines=lines), key=itemgetter(0)):
            rest = iter(parts)
            _, index, first = next(rest)
            label = ".".join(map(str, place))
            if index is None and not (first == [] and label in _USUAL_PLACES):
                if len(outside) < 100 or "crs" in place:
                    outside[place] = first
            elif tabular and (index is None or isinstance(first, tuple) or _is_row(first, label)):
                records = arrays.setdefault(label, _Records(scratch))
                try:
                    records.extend(chain([] if index is None else [first], map(itemgetter(2), rest)))
                    tabular = len(arrays) <= _MOST_TABLES
                except _TooManyColumns:
                    tabular = False
    if not tabular:
        return []
    if "1" in arrays and "" in arrays:  # The first item only tells of the paging.
        del arrays[""]
    projection = str(outside.get(("crs", "properties", "name"), ""))
    tables = [records.table(label, projection) for label, records in arrays.items()]
    main = [table for table in tables if not _ASIDE.search(table.name)]
    if _is_error(main, outside, arrays):
        raise Unreadable(f"{name} holds a JSON error message instead of data.")
    chosen = [table for table in main if table.count] or main or tables
    return sorted(chosen, key=lambda table: -(table.count or 0))


def _is_row(item: Any, label: str) -> bool:
    return label in _USUAL_PLACES and isinstance(item, list) and not any(isinstance(cell, list) for cell in item)


def _is_error(tables: list[Table], outside: dict[Place, Any], arrays: Iterable[str]) -> bool:
    if len(tables) == 1 and tables[0].count == 1 and not tables[0].name:  # JSON Lines make the message a record.
        (row,) = tables[0].rows()
        names = [column for column, cell in zip(tables[0].columns, row, strict=True) if cell not in (None, "false", "")]
        keys = {column.split(".")[0].lower() for column in names}
        return bool(keys & _ERROR_KEYS) and keys <= _ERROR_KEYS | _STATUS_KEYS
    if any(table.count for table in tables if table.name.split(".")[0].lower() not in _ERROR_KEYS):
        return False
    keys = {str(place[0]).lower() for place, value in outside.items() if place and value and value != b"0"}
    keys |= {label.split(".")[0].lower() for label in arrays} & _ERROR_KEYS
    return (bool(keys & _ERROR_KEYS) and len(keys) < 10) or (
        bool(keys & {"message", "detail"}) and keys <= _STATUS_KEYS
    )


def fields(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's values by column name. Nested objects become `outer.inner`; a feature's properties come up a level."""
    if type(record) is list:
        yield from ((f"column {position}", value) for position, value in enumerate(record, start=1))
    elif type(record) is not tuple:
        yield "value", record
    elif not prefix and ("type", "Feature") in record:
        for key, value in record:
            if key == "properties" and type(value) is tuple:
                yield from value
            elif key not in ("type", "properties"):
                yield key, value
    else:
        for key, value in record:
            if type(value) is tuple and value and prefix.count(".") < 2:
                yield from fields(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value


class _Records:
    """Spools the records of one array. Their columns are known only at the end."""

    def __init__(self, scratch: Scratch) -> None:
        self._spool = Spool(scratch)
        self._positions: dict[str, int] = {}
        self._numbers: set[str] = set()
        self._texts: set[str] = set()
        self._shapes: set[str] = set()
        self._plain_forms: set[tuple[object, ...]] = set()

    def extend(self, records: Iterable[Any]) -> None:
        self._spool.extend(map(self._row, records))

    def _row(self, record: Any) -> Row:
        """Most records have the names and types of an earlier one, and then hold nothing new."""
        if type(record) is not tuple or not record:
            return self._examine(record)
        names, values = zip(*record, strict=True)
        form = (names, tuple(map(type, values)))
        if form in self._plain_forms:
            return [value.decode() if type(value) is bytes else value for value in values]
        row = self._examine(record)
        if names == tuple(self._positions) and set(form[1]) <= _PLAIN_TYPES and len(self._plain_forms) < 1000:
            self._plain_forms.add(form)
        return row

    def _examine(self, record: Any) -> Row:
        positions = self._positions
        row: list[str | None] = [None] * len(positions)
        for column, value in fields(record):
            if type(value) is str:
                self._texts.add(column)
            elif type(value) is bytes:
                self._numbers.add(column)
                value = value.decode()
            elif value is not None:
                value = self._shape(value) if column == _GEOMETRY and type(value) is tuple else to_text(value)
            position = positions.get(column)
            while position is not None and row[position] is not None:  # Such as a feature's id and its property "id".
                column += " (2)"
                position = positions.get(column)
            if position is not None:
                row[position] = value
            elif len(row) < _MOST_COLUMNS:
                positions[column] = len(row)
                row.append(value)
            else:
                raise _TooManyColumns
        return row

    def _shape(self, geometry: tuple[tuple[str, Any], ...]) -> str:
        kind, text = str(dict(geometry).get("type")), to_text(geometry)
        self._shapes.add(kind if re.fullmatch(r"(Multi)?(Point|LineString|Polygon)|GeometryCollection", kind) else "?")
        return text if len(text) < 100 else f"{kind} {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:32]}"

    def table(self, name: str, projection: str) -> Table:
        if not projection or re.search(r"CRS:?84$|EPSG:+4326$", projection):
            projection = "WGS 84"
        return Table(
            tuple(self._positions),
            partial(self._spool.rows, len(self._positions)),
            name=name,
            source=self._spool.lines,
            count=self._spool.count,
            numbers=frozenset(self._numbers - self._texts),
            texts=frozenset(self._texts - self._numbers),
            incidental=frozenset({name.rpartition(".")[0] for name in self._positions} - self._texts - self._numbers),
            geometry=Geometry(projection, frozenset(self._shapes)) if self._shapes else None,
        )
