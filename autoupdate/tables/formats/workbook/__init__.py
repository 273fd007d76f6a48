"""xlsx, xls and ods. Each sheet with cells is a table."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from autoupdate.tables import signatures
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.format import Format
from autoupdate.tables.formats.workbook.package import beyond_cells, same_package
from autoupdate.tables.formats.workbook.sheets import ONE_AT_A_TIME, as_texts, sheets, table_of
from autoupdate.tables.formats.workbook.written import Rows, written_sheets
from autoupdate.tables.header import find_heading, rows_needed
from autoupdate.tables.pieces import Piece, equal, row_pieces, same_pieces
from autoupdate.tables.raw import head, tail
from autoupdate.tables.rules import Rules
from autoupdate.tables.table import Contents, Row, reading

_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _recognise(file: DataFile) -> bool:
    if file.ending in _ENDINGS:
        return file.signature in (signatures.ZIP, signatures.OFFICE)
    if file.signature is signatures.OFFICE:
        return "Workbook".encode("utf-16-le") in head(file.path) + tail(file.path)
    is_ods = b"opendocument.spreadsheet" in head(file.path, 100)
    return file.signature is signatures.ZIP and (is_ods or b"xl/workbook." in tail(file.path, 1 << 18))


def _read(file: DataFile) -> Contents:
    with ONE_AT_A_TIME, reading(file.name, "a workbook"):
        tables = [table_of(title, rows, file) for title, _, rows in sheets(file)]
    return Contents([table for table in tables if table.columns] or tables[:1])


def _same(old: DataFile, new: DataFile) -> bool:
    rules = new.rules
    is_package = old.signature is new.signature is signatures.ZIP
    if is_package and same_package(old.path, new.path, new.name):
        return True
    shows_formulas = is_package and new.ending != ".xlsb"
    if not (shows_formulas or rules.ignores_cells):
        return False
    with ONE_AT_A_TIME:  # The values first, since they are quicker to read.
        if not same_pieces(_value_pieces(old), _value_pieces(new), rules.tolerance):
            return False
    if not shows_formulas:
        return True
    with zipfile.ZipFile(old.path) as before, zipfile.ZipFile(new.path) as after:
        old_out, new_out = _left_out(before, old), _left_out(after, new)
        return same_pieces(
            _written_pieces(before, old_out, rules), _written_pieces(after, new_out, rules), rules.tolerance
        ) and equal(beyond_cells(before, old_out), beyond_cells(after, new_out))


def _left_out(package: zipfile.ZipFile, file: DataFile) -> set[str]:
    if not file.rules.ignores_cells:
        return set()
    titles = [title for title, _ in written_sheets(package)]
    return set(titles) - set(file.rules.chosen(titles, file.name))


def _value_pieces(file: DataFile) -> Iterator[Piece]:
    for position, (title, corner, rows) in enumerate(sheets(file)):
        yield position, (title, corner)
        yield from _grid_pieces(title, rows, as_texts, _exactly, file.rules)


def _exactly(row: Sequence[Any]) -> list[str]:
    return [repr(cell) if cell != "" else "" for cell in row]  # True equals 1.0, but their spellings differ.


def _written_pieces(package: zipfile.ZipFile, left_out: set[str], rules: Rules) -> Iterator[Piece]:
    for title, rows in written_sheets(package):
        if title not in left_out:
            yield from _grid_pieces(title, _as_grid(rows), lambda row: [cell and cell[0] for cell in row], list, rules)


def _as_grid(rows: Rows) -> Iterator[list[Any]]:
    """From row 1 and the first filled column, as calamine has it. A cell left of that stays at the row's end."""
    top = list(islice(rows, 200))
    left = min((min(cells) for _, cells in top), default=0)
    width = max((max(cells) + 1 for _, cells in top), default=0)
    count = 0
    for number, cells in chain(top, rows):
        yield from ([] for _ in range(number - count))
        count = number + 1
        row = [cells.get(column) for column in range(left, width)]
        yield row + [("", entry) for entry in cells.items() if not left <= entry[0] < width]


def _grid_pieces(
    title: str,
    rows: Iterator[Sequence[Any]],
    texts: Callable[[Sequence[Any]], Row],
    content: Callable[[Sequence[Any]], Sequence[Any]],
    rules: Rules,
) -> Iterator[Piece]:
    top = list(islice(rows, rows_needed(rules.read)))
    heading = find_heading(list(map(texts, top)), rules.read)
    yield title, list(map(content, top[: heading.first_row]))
    body = map(content, chain(top[heading.first_row :], rows))
    yield from row_pieces(body, heading.columns, rules, title)


WORKBOOK = Format("workbook", "a workbook", _ENDINGS, _recognise, _read, _same)
