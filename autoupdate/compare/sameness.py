"""Whether two versions have the same content. In doubt, they don't.

Content is compared exactly, piece by piece. Only pieces that may move are hashed, with BLAKE2.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, repeat, zip_longest
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.tables.formats.columnar import as_parquet, parquet_frame, read_parquet
from autoupdate.tables.formats.delimited import sniff, without_lines
from autoupdate.tables.formats.json_stream import to_text, walk
from autoupdate.tables.formats.workbook import ONE_AT_A_TIME, layout_of, sheets
from autoupdate.tables.formats.workbook_parts import beyond_cells, same_package
from autoupdate.tables.header import ROWS_NEEDED, find_heading
from autoupdate.tables.kinds import Kind, kind_of, suffix
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import reading
from autoupdate.tables.text import BLOCK, blocks, bom_size, encoding_of, has_open_quote, head
from autoupdate.tables.unpack import unpack

Piece = tuple[Hashable, Any]  # Its address, or None if it may move; and its content.

_TEXT_KINDS = (Kind.DELIMITED, Kind.JSON, Kind.JSON_LINES, Kind.HTML, Kind.TEXT)


def same(a: Path, b: Path, name: str, rules: Rules) -> bool:
    try:
        with reading(name, "its type"), Scratch() as scratch:
            if a.is_dir() != b.is_dir():
                return False
            if a.is_file() and same_bytes(a, b):
                return True
            old, new = (unpack(path, name, scratch, rules.ignore_members) for path in (a, b))
            return same_files(old, new, rules)
    except UpdateError:
        return False


def same_files(old: Mapping[str, Path], new: Mapping[str, Path], rules: Rules) -> bool:
    return old.keys() == new.keys() and all(same_file(old[name], new[name], name, rules) for name in new)


def same_file(a: Path, b: Path, name: str, rules: Rules) -> bool:
    """For files that are already unpacked."""
    try:
        with reading(name, "its type"):
            return same_bytes(a, b) or _same_content(a, b, name, rules)
    except UpdateError:
        return False


def same_bytes(a: Path, b: Path) -> bool:
    return a.stat().st_size == b.stat().st_size and _equal(blocks(a), blocks(b))


def _same_content(a: Path, b: Path, name: str, rules: Rules) -> bool:
    kind = kind_of(name)
    ignores_cells = bool(rules.ignore_columns or rules.ignore_row_order)
    if kind is Kind.WORKBOOK:
        return _same_workbook(a, b, name, rules, ignores_cells)
    if kind is Kind.COLUMNAR:
        return _same_columnar(a, b, name, rules)
    if kind is Kind.DELIMITED:
        same_text = _same_text(a, b, rules.ignore_lines)
        # Where line ends are mixed, those inside quoted cells are data.
        if (same_text and not _has_mixed_line_ends(a, b)) or not (same_text or ignores_cells):
            return same_text
        if (
            rules.ignore_row_order
            and not (rules.ignore_columns or rules.ignore_lines)
            and all(map(_has_a_row_a_line, (a, b)))
        ):
            return _text_size(a) == _text_size(b) and _unordered_lines(a, name) == _unordered_lines(b, name)
        return _same_pieces(_delimited_pieces(a, name, rules), _delimited_pieces(b, name, rules))
    if kind in (Kind.JSON, Kind.JSON_LINES):
        pieces = partial(_json_pieces, name=name, rules=rules)
        return _same_text(a, b, rules.ignore_lines) or _same_pieces(pieces(a), pieces(b))
    return (kind in _TEXT_KINDS or bool(rules.ignore_lines)) and _same_text(a, b, rules.ignore_lines)


def _equal(left: Iterable[object], right: Iterable[object]) -> bool:
    return all(one == other for one, other in zip_longest(left, right))


def _same_pieces(left: Iterable[Piece], right: Iterable[Piece]) -> bool:
    """Whether both have the same pieces, in any order. No address may occur twice on one side."""
    balance = 0
    for one, other in zip_longest(left, right):
        if one != other:
            if one is None or other is None or (one[0] is not None and one[0] == other[0]):
                return False
            balance += _digest(one) - _digest(other)
    return balance == 0


def _digest(piece: Piece) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(piece).encode()).digest())


def _same_text(a: Path, b: Path, ignored: Sequence[str]) -> bool:
    """Equal but for line ends, a byte order mark and ignored lines."""
    if b"\0" in head(a) + head(b):  # UTF-16, or no text at all.
        if not (encoding_of(a) == encoding_of(b) == "utf_16"):
            return False
        encoding, errors = "utf-16", "surrogatepass"
    else:
        encoding, errors = "utf-8-sig", "surrogateescape"  # This keeps every byte, whatever the true encoding.
    with a.open(encoding=encoding, errors=errors) as left, b.open(encoding=encoding, errors=errors) as right:
        if ignored:
            kept = [(line.removesuffix("\n") for line in without_lines(file, ignored)) for file in (left, right)]
            pairs = zip_longest(*kept)
            # A pattern that swallows a whole file, such as a minified one, proves nothing.
            first = next(pairs, (None, ""))
            return first[0] == first[1] and all(one == other for one, other in pairs)
        while True:
            one, other = left.read(BLOCK), right.read(BLOCK)
            if one != other or not one:
                return (one + left.read(2)).removesuffix("\n") == (other + right.read(2)).removesuffix("\n")


def _has_mixed_line_ends(*paths: Path) -> bool:
    for path in paths:
        with path.open(encoding="latin-1") as file:
            quotes = sum('"' in block for block in iter(partial(file.read, BLOCK), ""))
            if quotes and isinstance(file.newlines, tuple):
                return True
    return False


def _has_a_row_a_line(path: Path) -> bool:
    start = head(path)
    return b"\n" in start and b"\0" not in start and not has_open_quote(path)


def _text_size(path: Path) -> int:
    """Without line ends or a byte order mark. Most changes show in it, which spares the hashing."""
    line_ends = sum(block.count(b"\n") + (b"\r" in block and block.count(b"\r")) for block in blocks(path))
    return path.stat().st_size - line_ends - bom_size(path)


def _unordered_lines(path: Path, name: str) -> tuple[list[bytes], int]:
    """The lines down to the header, and a sum of the others' hashes. Much quicker than parsing their cells."""
    layout = find_heading(list(islice(sniff(path, name, ()).records(), ROWS_NEEDED)))
    with path.open("rb") as file:
        file.seek(bom_size(path))
        lines = map(bytes.rstrip, file, repeat(b"\r\n"))
        above = list(islice(lines, layout.first_row))
        return above, sum(map(int.from_bytes, map(hashlib.blake2s.digest, map(hashlib.blake2s, lines))))


def _row_pieces(rows: Iterable[Sequence[Any]], columns: Sequence[str], rules: Rules, part: str = "") -> Iterator[Piece]:
    ignored = {index for index, column in enumerate(columns) if column in rules.ignore_columns}
    if ignored:
        rows = ([cell for index, cell in enumerate(row) if index not in ignored] for row in rows)
    if rules.ignore_row_order:
        return ((None, (part, row)) for row in rows)
    return (((part, number), row) for number, row in enumerate(rows))


def _delimited_pieces(path: Path, name: str, rules: Rules) -> Iterator[Piece]:
    file = sniff(path, name, rules.ignore_lines)
    layout = find_heading(list(islice(file.records(), ROWS_NEEDED)))
    records = file.parse(file.lines("surrogateescape"), strict=True)
    above = list(islice(records, layout.first_row))
    if layout.header:
        above[-1] = [cell for cell in above[-1] if cell not in rules.ignore_columns]
    yield "frame", (file.encoding, file.delimiter, above)
    yield from _row_pieces(records, layout.columns, rules)


def _json_pieces(path: Path, name: str, rules: Rules) -> Iterator[Piece]:
    ignored = frozenset(rules.ignore_columns)
    encoding = encoding_of(path)
    yield "frame", (encoding, head(path).decode(encoding, "replace").lstrip()[:1])  # An array is not JSON Lines.
    for place, index, value in walk(path, name, lines=kind_of(name) is Kind.JSON_LINES):
        if index is None and ".".join(map(str, place)) in ignored:
            continue
        is_record = index is not None and isinstance(value, tuple)
        text = to_text(_without(value, ignored) if ignored and is_record else value)
        if rules.ignore_row_order and is_record and "coordinates" not in place:
            yield None, (place, text)
        else:
            yield (place, index), text


def _without(record: tuple[tuple[str, Any], ...], ignored: frozenset[str], prefix: str = "") -> tuple[Any, ...]:
    is_feature = ("type", "Feature") in record
    return tuple(
        (key, _without(value, ignored, "" if is_feature and key == "properties" else f"{prefix}{key}."))
        if isinstance(value, tuple)
        else (key, value)
        for key, value in record
        if prefix + key not in ignored
    )


def _same_columnar(a: Path, b: Path, name: str, rules: Rules) -> bool:
    with Scratch() as scratch:
        paths = [as_parquet(path, name, scratch) for path in (a, b)]
        old_frame, new_frame = map(parquet_frame, paths)
        old, new = (read_parquet(path, name) for path in paths)
        if old_frame is None or old_frame != new_frame or old.count != new.count:
            return False
        return _same_pieces(_row_pieces(old.rows(), old.columns, rules), _row_pieces(new.rows(), new.columns, rules))


def _same_workbook(a: Path, b: Path, name: str, rules: Rules, ignores_cells: bool) -> bool:
    is_package = suffix(name) != ".xls"
    if is_package and same_package(a, b, name):
        return True
    if not is_package and not ignores_cells:  # Nothing shows us the formulas of an xls file.
        return False
    with ONE_AT_A_TIME:
        if not _same_pieces(_sheet_pieces(a, name, rules), _sheet_pieces(b, name, rules)):
            return False
    return not is_package or _equal(beyond_cells(a), beyond_cells(b))


def _sheet_pieces(path: Path, name: str, rules: Rules) -> Iterator[Piece]:
    for position, (title, corner, cells) in enumerate(sheets(path, name)):
        top = list(islice(cells, ROWS_NEEDED))
        layout = layout_of(top)
        # By repr, because True equals 1.0.
        rows = (list(map(repr, row)) for part in (top, cells) for row in part)
        yield position, (title, corner, list(islice(rows, layout.first_row)))
        yield from _row_pieces(rows, layout.columns, rules, title)
