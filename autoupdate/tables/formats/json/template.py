"""The quick way from JSON text to rows, for the many records that have the same fields as those before them.

msgspec parses them against a template, and the cells are made a column at a time. They equal those of the slow way.
"""

from collections.abc import Callable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Raw, Struct

from autoupdate.tables.formats.json.lossless import decode
from autoupdate.tables.formats.json.shapes import GEOMETRY, is_feature, spreads

if TYPE_CHECKING:
    from autoupdate.tables.formats.json.records import Columns

Cells = Sequence[str | None]
Filler = Callable[[list[Any], dict[str, Cells]], None]  # Makes the cells of some columns from one field's values.

_NULL = Raw(b"null")
_NUMBER_MARKS = b"0123456789+-.eE"


class _Misfit(Exception):
    """These records need the slow way."""


class _Shape(Struct, forbid_unknown_fields=True, gc=False):
    type: Literal["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"]
    coordinates: Raw


class Template(Struct, frozen=True):
    record: Any  # A msgspec type.
    fill: Filler
    columns: Columns
    key_column: str | None  # For the members of a keyed object.

    def convert(self, text: str) -> tuple[bytes, int]:
        """Lines for a spool, and how many they are: none if any record doesn't fit."""
        cells: dict[str, Cells] = {}
        try:
            if self.key_column:
                members = msgspec.json.decode(text, type=dict[str, self.record])  # type: ignore[name-defined]
                cells[self.key_column], records = list(members), list(members.values())
            elif text.startswith("["):
                records = msgspec.json.decode(text, type=list[self.record])  # type: ignore[name-defined]
            else:
                records = msgspec.json.Decoder(self.record).decode_lines(text)
            self.fill(records, cells)
        except msgspec.MsgspecError, UnicodeError, _Misfit:
            return b"", 0
        rows = zip(*(cells.get(column) or repeat(None, len(records)) for column in self.columns.positions), strict=True)
        return msgspec.json.Encoder().encode_lines(rows), len(records)


def template_for(records: Sequence[Any], columns: Columns, key_column: str | None) -> Template | None:
    if not all(type(record) is tuple for record in records):
        return None
    builder = _Builder(columns, key_column)
    try:
        if any(map(is_feature, records)):
            record, fill = builder.feature(records)
        else:
            record, fill = builder.object(records, "", may_spread=True)
    except _Misfit:
        return None
    return Template(record, fill, columns, key_column)


class _Builder:
    def __init__(self, columns: Columns, key_column: str | None) -> None:
        self._columns = columns
        self._taken = {key_column}

    def feature(self, records: Sequence[Any]) -> tuple[Any, Filler]:
        members: dict[str, tuple[Any, Any, Filler]] = {}
        for key, values in _by_key(records).items():
            if key == "type":
                members[key] = (Literal["Feature"], msgspec.NODEFAULT, lambda *_: None)
            elif key == "properties":
                members[key] = self._nested(values, "", may_spread=False)
            elif key == GEOMETRY and all(type(v) is tuple and len(v) == 2 and "coordinates" in dict(v) for v in values):
                self._claim(key)
                members[key] = (_Shape | None, None, _shape_filler(self._columns))
            else:
                members[key] = self._leaf(key)
        return _struct(members)

    def object(self, records: Sequence[Any], prefix: str, may_spread: bool) -> tuple[Any, Filler]:
        members = {}
        for key, values in _by_key(records).items():
            if may_spread and any(spreads(value, prefix) for value in values):
                members[key] = self._nested(values, f"{prefix}{key}.", may_spread)
            else:
                members[key] = self._leaf(prefix + key, may_spread and prefix.count(".") < 2)
        return _struct(members)

    def _nested(self, values: Sequence[Any], prefix: str, may_spread: bool) -> tuple[Any, Any, Filler]:
        if not all(type(value) is tuple for value in values):
            raise _Misfit
        kind, fill = self.object(values, prefix, may_spread)
        empty = kind()

        def fill_nested(objects: list[Any], cells: dict[str, Cells]) -> None:
            if may_spread and empty in objects:  # The slow way writes {} in a column of its own.
                raise _Misfit
            fill([found or empty for found in objects], cells)

        return kind | None, None, fill_nested

    def _leaf(self, column: str, objects_spread: bool = False) -> tuple[Any, Any, Filler]:
        self._claim(column)
        columns = self._columns
        if column in columns.texts and column not in columns.numbers:
            return str | None, None, lambda texts, cells: cells.update({column: texts})
        return Raw, _NULL, lambda raws, cells: cells.update({column: _cells(raws, column, columns, objects_spread)})

    def _claim(self, column: str) -> None:
        if column in self._taken or column not in self._columns.positions:
            raise _Misfit
        self._taken.add(column)


def _by_key(records: Sequence[Any]) -> dict[str, list[Any]]:
    """Each field's values, but for null."""
    values: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record:
            if any(mark in key for mark in '"\\') or not key.isprintable():  # msgspec has no such field names.
                raise _Misfit
            values.setdefault(key, []).extend([] if value is None else [value])
    return values


def _struct(members: dict[str, tuple[Any, Any, Filler]]) -> tuple[Any, Filler]:
    names = {f"f{index}": key for index, key in enumerate(members)}
    declared = [(name, *members[key][:2]) for name, key in names.items()]
    kind = msgspec.defstruct("Record", declared, rename=names, forbid_unknown_fields=True, gc=False, kw_only=True)

    def fill(objects: list[Any], cells: dict[str, Cells]) -> None:
        for name, key in names.items():
            members[key][2](list(map(attrgetter(name), objects)), cells)

    return kind, fill


def _cells(raws: list[Raw], column: str, columns: Columns, objects_spread: bool) -> Cells:
    joined = b"\0".join(raws)
    is_numeric = column in columns.numbers and not joined.translate(None, _NUMBER_MARKS + b"\0nul")
    if is_numeric and b"nul" not in joined:
        return joined.decode().split("\0")
    texts = joined.decode().split("\0")
    if is_numeric:
        return [None if text == "null" else text for text in texts]
    cells: dict[str, str | None] = {}
    for text in set(texts):
        if objects_spread and text.startswith("{"):
            raise _Misfit
        if text.startswith("[") and '"' not in text:
            cells[text] = "".join(text.split())
        else:
            cells[text] = columns.cell(column, decode(text)[0])
    return list(map(cells.__getitem__, texts))


def _shape_filler(columns: Columns) -> Filler:
    def fill(shapes: list[_Shape | None], cells: dict[str, Cells]) -> None:
        joined = b"\0".join([shape.coordinates if shape else b"" for shape in shapes])
        if b'"' in joined:
            raise _Misfit
        points = joined.translate(None, b" \t\r\n").decode().split("\0")
        cells[GEOMETRY] = [
            columns.geometry(shape.type, f'{{"coordinates":{text},"type":"{shape.type}"}}') if shape else None
            for shape, text in zip(shapes, points, strict=True)
        ]

    return fill
