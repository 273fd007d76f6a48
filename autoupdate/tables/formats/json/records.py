"""Turns records into the rows of a table, and long lists within them into tables of their own."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.json.lossless import is_array, is_object, to_text
from autoupdate.tables.formats.json.shapes import GEOMETRY, USUAL_PLACES, fields, is_aside, is_nested_table
from autoupdate.tables.scratch import Spool, abridged, fingerprint
from autoupdate.tables.table import Geometry, Row, Table
from autoupdate.tables.values import is_value

if TYPE_CHECKING:
    from autoupdate.tables.formats.json.template import Template

Labels = tuple[tuple[str, Any], ...]  # Cells that come from around a record, with their columns.

_MOST_COLUMNS = 5000  # Past this, the keys are data rather than names, and the file is compared as text.
_BATCH = 500
_KEY, _POSITION = "key", "position"
_IDENTIFIER = re.compile(r"(?i)(.*[_.])?(id|key|code|name)|.*(?-i:[a-z](Id|ID))")


class TooManyColumns(Exception):
    pass


class Columns:
    """The columns met so far, and what each has held."""

    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self.numbers: set[str] = set()
        self.texts: set[str] = set()
        self.shapes: set[str] = set()

    def cell(self, column: str, value: Any) -> str | None:
        if type(value) is str:
            self.texts.add(column)
            return value
        if type(value) is bytes:
            self.numbers.add(column)
            return value.decode()
        if value is None:
            return None
        text = to_text(value)
        if column == GEOMETRY and type(value) is tuple:
            return self.geometry(str(dict(value).get("type")), text)
        return abridged(text)

    def geometry(self, kind: str, text: str) -> str:
        self.shapes.add(kind)
        return text if len(text) < 100 else f"{kind} {fingerprint(text)}"


class Records:
    """Spools the records of one array. Their columns are known only at the end."""

    def __init__(self, name: str, file: DataFile) -> None:
        self._name = name
        self._file = file
        self._spool = Spool(file.scratch)
        self._columns = Columns()
        self._waiting: list[tuple[Labels, int | str, Any]] = []
        self._keyed = self._numbered = False
        self._identifier = ""  # The column by which the rows of nested tables name their record.
        self._nested_columns: set[str] = set()
        self._nested: dict[str, Records] = {}
        self._latest: list[Any] = []
        self._template: Template | None = None

    def add(self, index: int | str, record: Any, labels: Labels = ()) -> None:
        """`index` is the record's position in its array, or its key in its object."""
        if isinstance(index, str):
            self._keyed = True
            labels = (*labels, (_KEY, index))
            if is_array(record):
                for position, item in enumerate(record):
                    self.add(position, item, labels)
                return
        self._waiting.append((labels, index, record))
        if len(self._waiting) >= _BATCH:
            self._flush()

    def add_text(self, text: str) -> int:
        """Takes many records in one step, if they have the fields of the latest ones. Tells how many it took."""
        from autoupdate.tables.formats.json.template import template_for

        self._flush()
        if self._nested_columns or self._numbered:
            return 0
        if self._latest:
            self._template = template_for(self._latest, self._columns, _KEY if self._keyed else None)
            self._latest = []
        lines, count = self._template.convert(text) if self._template else (b"", 0)
        self._spool.add_lines(lines, count)
        return count

    def tables(self, projection: str = "") -> Iterator[Table]:
        self._flush()
        columns = self._columns
        if not projection or re.search(r"CRS:?84$|EPSG:+4326$", projection):
            projection = "WGS 84"
        parents = {name.rpartition(".")[0] for name in columns.positions}
        yield Table(
            tuple(columns.positions),
            partial(self._spool.rows, len(columns.positions)),
            name=self._name,
            keyed=self._keyed,
            source=self._spool.lines,
            count=self._spool.count,
            numbers=frozenset(columns.numbers - columns.texts),
            texts=frozenset(columns.texts - columns.numbers),
            incidental=frozenset(parents - columns.texts - columns.numbers),
            geometry=Geometry(projection, frozenset(map(_shape_name, columns.shapes))) if columns.shapes else None,
        )
        for nested in self._nested.values():
            yield from nested.tables()

    def _flush(self) -> None:
        if not self._waiting:
            return
        records = [record for _, _, record in self._waiting]
        if not self._spool.count and not self._file.flat:
            self._settle(records)
        self._spool.extend([self._row(*entry) for entry in self._waiting])
        self._latest = (self._latest + records)[-_BATCH:]
        self._waiting = []

    def _settle(self, records: Sequence[Any]) -> None:
        """Decides from the last version, or else from the first records, what to nest and whether to number them."""
        earlier = {table.name: table for table in self._file.earlier_tables}
        known = earlier[self._name].columns if self._name in earlier else ()
        start = self._nested_name("")
        self._nested_columns = {name.removeprefix(start) for name in earlier if name and name.startswith(start)}
        rows = [dict(fields(record, self._nested_columns)) for record in records]
        found = {column for row in rows for column, value in row.items() if is_nested_table(value)}
        self._nested_columns |= {
            column
            for column in found
            if column not in known and not is_aside(column) and not re.search("geometry|coordinates", column)
        }
        nested = [table for name, table in earlier.items() if name != self._name and name.startswith(start)]
        self._identifier = _identifier(rows, {column for table in nested for column in table.columns})
        if is_object(records[0]):
            has_name = any(type(value) in (str, bytes) for value in rows[0].values())
            self._numbered = bool(self._nested_columns) and not (has_name or self._keyed)
        elif not self._keyed and self._name not in USUAL_PLACES:
            firsts = (to_text(next(iter(row.values()), None)) for row in rows)
            names = {(labels, first) for (labels, _, _), first in zip(self._waiting, firsts, strict=True)}
            has_own_key = len(rows[0]) > 1 and len(names) == len(rows)
            self._numbered = _POSITION in known if known else not has_own_key

    def _row(self, labels: Labels, index: int | str, record: Any) -> Row:
        positions = self._columns.positions
        row: list[str | None] = [None] * len(positions)
        if self._numbered and isinstance(index, int):
            labels = (*labels, (_POSITION, b"%d" % (index + 1)))
        pairs = [*labels, *fields(record, self._nested_columns)]
        for column, value in pairs:
            if column in self._nested_columns and (is_array(value) or is_object(value)):
                self._add_nested(column, value, self._parent_labels(labels, index, dict(pairs)))
                value = "(a table of its own)"
            cell = self._columns.cell(column, value)
            position = positions.get(column)
            while position is not None and row[position] is not None:  # Such as a feature's id and its property "id".
                column += " (2)"
                position = positions.get(column)
            if position is not None:
                row[position] = cell
            elif len(row) < _MOST_COLUMNS:
                positions[column] = len(row)
                row.append(cell)
            else:
                raise TooManyColumns
        return row

    def _parent_labels(self, labels: Labels, index: int | str, values: dict[str, Any]) -> Labels:
        if isinstance(index, str) or self._numbered:
            own: Labels = ()
        elif self._identifier:
            own = ((self._identifier, values.get(self._identifier)),)
        else:
            own = ((_POSITION, b"%d" % (index + 1)),)
        return tuple((f"parent {column}", value) for column, value in (*labels, *own))

    def _add_nested(self, column: str, value: Any, labels: Labels) -> None:
        if column in self._file.rules.ignore_columns:
            return
        if column not in self._nested:
            self._nested[column] = Records(self._nested_name(column), self._file)
        for index, item in value if is_object(value) else enumerate(value):
            self._nested[column].add(index, item, labels)

    def _nested_name(self, column: str) -> str:
        return f"{self._name}.{column}" if self._name else column


def _identifier(rows: Sequence[dict[str, Any]], earlier_columns: set[str]) -> str:
    """A column that tells these rows apart: the one that did so before, one named as an id is, or one of words."""
    if earlier_columns:
        return next((column for column in rows[0] if f"parent {column}" in earlier_columns), "")
    words = [column for column, value in rows[0].items() if type(value) is str and not is_value(value)]
    for column in [*filter(_IDENTIFIER.fullmatch, rows[0]), *(words if len(rows) > 1 else ())]:
        values = [row.get(column) for row in rows]
        if all(type(value) in (str, bytes) for value in values) and len(set(values)) == len(values):
            return column
    return ""


def _shape_name(kind: str) -> str:
    return kind if re.fullmatch(r"(Multi)?(Point|LineString|Polygon)|GeometryCollection", kind) else "?"
