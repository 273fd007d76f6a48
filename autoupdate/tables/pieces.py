"""Sameness, piece by piece. Pieces are compared exactly; only those that may move are hashed, with BLAKE2."""

import hashlib
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from autoupdate.tables.raw import blocks
from autoupdate.tables.rules import Rules
from autoupdate.tables.table import Table
from autoupdate.tables.values import is_period

# Its address, or None if it may move; and its content, where bytes stand for a number that the tolerance covers.
Piece = tuple[Hashable, Any]

# What the tolerance covers. These three are valid in the engine too.
PLAIN_NUMBER = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
HOLDS_COORDINATES = r"[\[{]|(MULTI)?(POINT|LINESTRING|POLYGON)\b|GEOMETRYCOLLECTION"
COORDINATE = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"

_EARLY_PIECES = 500
_is_number = re.compile(PLAIN_NUMBER, re.ASCII).fullmatch
_holds_coordinates = re.compile(HOLDS_COORDINATES).match
_split_at_coordinates = re.compile(rf"(?<=[\[(:, ])({COORDINATE})(?=[\]),}} ])", re.ASCII).split


class _TolerantRow(NamedTuple):
    """Its numbers are looked for only once it differs from its counterpart, which few rows do."""

    cells: Sequence[Any]
    exact: frozenset[int]  # The places of the key.

    def marked(self, place: int) -> Any:
        return self.cells[place] if place in self.exact else _with_numbers(self.cells[place])


def same_bytes(a: Path, b: Path) -> bool:
    return a.stat().st_size == b.stat().st_size and equal(blocks(a), blocks(b))


def equal(left: Iterable[object], right: Iterable[object]) -> bool:
    return all(one == other for one, other in zip_longest(left, right))


def same_pieces(left: Iterable[Piece], right: Iterable[Piece], tolerance: float = 0) -> bool:
    """Whether both have the same pieces, in any order. No address may occur twice on one side."""
    with closing(_CloseMatches(tolerance) if tolerance else _ExactMatches()) as strays:
        for one, other in zip_longest(left, right):
            if one == other:
                continue
            if one is None or other is None:
                return False
            if one[0] is None or one[0] != other[0]:
                strays.add(one, other)
            elif not (tolerance and _is_close(one, other, tolerance)):
                return False
        return strays.all_match()


def differ_early(left: Iterable[Piece], right: Iterable[Piece]) -> bool:
    """Whether one of the first few addresses has other content. That needs no look at the rest."""
    first = islice(zip(left, right, strict=False), _EARLY_PIECES)
    return any(one[0] is not None and one[0] == other[0] and one != other for one, other in first)


def same_tables(old: Sequence[Table], new: Sequence[Table], rules: Rules) -> bool:
    """For formats whose tables show every value exactly."""

    def pieces(tables: Sequence[Table]) -> Iterator[Piece]:
        chosen = rules.chosen([table.name for table in tables], "the file")
        for table in tables:
            if table.name in chosen:
                kept = [column for column in table.columns if column not in rules.ignore_columns]
                yield table.name, (kept, table.geometry)
                yield from row_pieces(table.rows(), table.columns, rules, table.name)

    return same_pieces(pieces(old), pieces(new), rules.tolerance)


def row_pieces(rows: Iterable[Sequence[Any]], columns: Sequence[str], rules: Rules, table: str = "") -> Iterator[Piece]:
    ignored = {index for index, column in enumerate(columns) if column in rules.ignore_columns}
    if rules.tolerance:
        rows = _tolerant(rows, columns, ignored, key_columns(rules))
    elif ignored:
        rows = (_without(row, ignored, len(columns)) for row in rows)
    if rules.ignore_row_order:
        return ((None, (table, row)) for row in rows)
    return (((table, number), row) for number, row in enumerate(rows))


def key_columns(rules: Rules) -> set[str]:
    """These name things, so the tolerance is not for them."""
    keys = rules.key.values() if isinstance(rules.key, Mapping) else [rules.key]
    return {column for key in keys for column in key}


def _without(row: Sequence[Any], ignored: set[int], width: int) -> Sequence[Any]:
    """A note or a ragged row has no cell that is surely of an ignored column, so it counts whole."""
    rest = [cell for index, cell in enumerate(row) if index not in ignored]
    is_note = 0 in ignored and not any(rest) and " " in str(row[0]).strip()
    return row if is_note or len(row) != width else rest


def _tolerant(
    rows: Iterable[Sequence[Any]], columns: Sequence[str], ignored: set[int], key: set[str]
) -> Iterator[_TolerantRow]:
    def places_of_key(names: Iterable[str]) -> frozenset[int]:
        return frozenset(place for place, name in enumerate(names) if name in key)

    in_whole = places_of_key(columns)
    in_rest = places_of_key(name for place, name in enumerate(columns) if place not in ignored)
    for row in rows:
        rest = _without(row, ignored, len(columns)) if ignored else row
        yield _TolerantRow(rest, in_whole if rest is row else in_rest)


def _with_numbers(cell: Any) -> Any:
    if type(cell) is tuple:
        return tuple(map(_with_numbers, cell))
    if type(cell) is not str:
        return cell
    if _is_number(cell):
        return cell.encode()
    if _holds_coordinates(cell):
        return [part.encode() if index % 2 else part for index, part in enumerate(_split_at_coordinates(cell))]
    return cell


def _split(content: Any, numbers: list[str]) -> Any:
    """The content with its numbers moved to `numbers`."""
    if type(content) is bytes:
        numbers.append(content.decode())
        return b""
    if type(content) is _TolerantRow:
        content = [content.marked(place) for place in range(len(content.cells))]
    if type(content) in (list, tuple):
        return type(content)(_split(part, numbers) for part in content)
    return content


def _is_close(one: Piece, other: Piece, tolerance: float) -> bool:
    before, after = one[1], other[1]
    if type(before) is type(after) is _TolerantRow and len(before.cells) == len(after.cells):
        places = [place for place, cell in enumerate(before.cells) if cell != after.cells[place]]
        before, after = list(map(before.marked, places)), list(map(after.marked, places))
    old: list[str] = []
    new: list[str] = []
    return _split(before, old) == _split(after, new) and _are_close(old, new, tolerance)


def _are_close(old: Sequence[str], new: Sequence[str], tolerance: float) -> bool:
    for before, after in zip(old, new, strict=True):
        if before != after:
            base = float(before)
            if is_period(before) and is_period(after):  # 2025 is not nearly 2024.
                return False
            if not (math.isfinite(base) and abs(float(after) - base) <= tolerance * abs(base)):
                return False
    return True


def _digest(value: object) -> bytes:
    return hashlib.blake2b(ascii(value).encode()).digest()


class _ExactMatches:
    """The pieces that are out of step, as the difference of two sums of hashes."""

    def __init__(self) -> None:
        self._balance = 0

    def add(self, one: Piece, other: Piece) -> None:
        self._balance += int.from_bytes(_digest(one)) - int.from_bytes(_digest(other))

    def all_match(self) -> bool:
        return self._balance == 0

    def close(self) -> None:
        self._balance = 0


class _CloseMatches:
    """The pieces that are out of step, sorted on disk so that those alike but for noise meet."""

    def __init__(self, tolerance: float) -> None:
        import sqlite3

        self._tolerance = tolerance
        self._database = sqlite3.connect("")
        self._database.execute("create table pieces (side, words, rounded, numbers)")

    def add(self, one: Piece, other: Piece) -> None:
        for side, piece in enumerate((one, other)):
            numbers: list[str] = []
            words = _digest(_split(piece, numbers))[:20]
            rounded = " ".join(map(_sort_key, numbers))
            self._database.execute("insert into pieces values (?, ?, ?, ?)", (side, words, rounded, " ".join(numbers)))

    def all_match(self) -> bool:
        query = "select words, numbers from pieces where side = ? order by words, rounded, numbers"
        return all(
            old[0] == new[0] and _are_close(old[1].split(), new[1].split(), self._tolerance)
            for old, new in zip(self._database.execute(query, [0]), self._database.execute(query, [1]), strict=True)
        )

    def close(self) -> None:
        self._database.close()


def _sort_key(number: str) -> str:
    """Text that sorts as the number does. It is rounded, so that noise doesn't decide between equal values."""
    value = float(number)
    return f"{math.asinh(value * 1e9) + 1000:012.7f}"
