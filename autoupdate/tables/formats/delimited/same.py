"""Whether two delimited files are the same."""

import hashlib
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat
from pathlib import Path

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.delimited.grid import DelimitedGrid
from autoupdate.tables.pieces import Piece, row_pieces, same_pieces
from autoupdate.tables.raw import BLOCK, blocks, bom_size, has_open_quote, head
from autoupdate.tables.same_text import same_utf8


def same(old: DataFile, new: DataFile) -> bool:
    rules = new.rules
    if rules.ignore_lines:
        before, after = DelimitedGrid(old).path, DelimitedGrid(new).path
    else:
        before, after = old.utf8, new.utf8
    if not (old.is_text and new.is_text and before.stat().st_size and after.stat().st_size):
        return False  # A pattern that swallows a whole file proves nothing.
    is_same_text = same_utf8(before, after)
    if is_same_text and not _has_mixed_line_ends(before, after):  # Where they are mixed, those in cells are data.
        return True
    only_order = not (rules.ignore_columns or rules.tolerance)
    if not is_same_text and only_order and not rules.ignore_row_order:
        return False
    if only_order and rules.ignore_row_order and _has_a_row_a_line(before) and _has_a_row_a_line(after):
        return _text_size(before) == _text_size(after) and _unordered_lines(DelimitedGrid(old)) == _unordered_lines(
            DelimitedGrid(new)
        )
    return same_pieces(_pieces(DelimitedGrid(old)), _pieces(DelimitedGrid(new)), rules.tolerance)


def _pieces(grid: DelimitedGrid) -> Iterator[Piece]:
    rules, heading = grid.file.rules, grid.heading
    ignored = {index for index, column in enumerate(heading.columns) if column in rules.ignore_columns}
    above = [record.cells for record in grid.above]
    header = [[cell for index, cell in enumerate(row) if index not in ignored] for row in above[heading.start :]]
    yield "frame", (grid.dialect, above[: heading.start], header, [record.cells for record in grid.footer])
    yield from row_pieces((record.cells for record in grid.body(strict=True)), heading.columns, rules)


def _has_mixed_line_ends(*paths: Path) -> bool:
    for path in paths:
        with path.open(encoding="latin-1") as file:
            quotes = sum('"' in block for block in iter(partial(file.read, BLOCK), ""))
            if quotes and isinstance(file.newlines, tuple):
                return True
    return False


def _has_a_row_a_line(path: Path) -> bool:
    return b"\n" in head(path) and not has_open_quote(path)


def _text_size(path: Path) -> int:
    """Without line ends or a byte order mark. Most changes show in it, which spares the hashing."""
    line_ends = 0
    for block in blocks(path):
        line_ends += block.count(b"\n")
        if b"\r" in block:
            line_ends += block.count(b"\r")
    return path.stat().st_size - line_ends - bom_size(path)


def _unordered_lines(grid: DelimitedGrid) -> tuple[list[bytes], int, list[str]]:
    """The lines around the rows, and a sum of the rows' hashes. Much quicker than parsing their cells."""
    with grid.without_footer.open("rb") as file:
        file.seek(bom_size(grid.without_footer))
        lines = map(bytes.rstrip, file, repeat(b"\r\n"))
        above = list(islice(lines, grid.heading.first_row))
        rows = sum(map(int.from_bytes, map(hashlib.blake2s.digest, map(hashlib.blake2s, lines))))
    return above, rows, [record.text.rstrip("\r\n") for record in grid.footer]
