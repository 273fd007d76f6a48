"""Finds the header in a grid of cells as people save it: under titles, or absent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from autoupdate.tables.table import Row, distinct_names
from autoupdate.tables.values import filled, is_date, is_number, is_year

ROWS_NEEDED = 120


@dataclass(frozen=True)
class Heading:
    first_row: int  # Where the data starts. Above it are the titles and the header.
    header: Row
    columns: tuple[str, ...]


def find_heading(top: Sequence[Row]) -> Heading:
    """`top` is the start of the grid, blank rows included."""
    used = [index for index, row in enumerate(top) if any(row)]
    if not used:
        return Heading(len(top), (), ())
    width = _usual_width([top[index] for index in used])
    start = next((index for index in used if not _is_title(top, index, width)), used[0])
    first, below = top[start], [top[index] for index in used if index > start]
    if _is_data(first, below):
        return Heading(start, (), distinct_names([None] * max(map(_extent, [first, *below]))))
    # Spreadsheets pad every row with empty cells, which are no columns.
    header = first[: max(map(_extent, [first, *below]))]
    return Heading(start + 1, header, distinct_names(header))


def _extent(row: Row) -> int:
    extent = len(row)
    while extent and not row[extent - 1]:
        extent -= 1
    return extent


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of filled cells, among the rows that have several; unless these are mere strays."""
    counts = Counter(count for count in map(_count, rows) if count > 1)
    if not counts or (len(rows[0]) == 1 and counts.total() == 1 < len(rows) - 2):
        return 1
    return max(counts, key=lambda count: (counts[count], count))


def _is_title(top: Sequence[Row], index: int, width: int) -> bool:
    row, following = top[index], top[index + 1 : index + 12]
    count = _count(row)
    if not following or count >= width > 1:
        return False
    is_comment = (row[0] or "").startswith("#")
    if width == 1:
        return count == 1 and is_comment
    if count == 1:
        return _extent(row) == 1 or width > 2  # pandas leaves the first name of two blank.
    if count <= width / 2 or is_comment:
        return True
    # Nearly as wide as the table: a title only if a better header comes soon.
    candidate = next((other for other in following if _count(other) >= width), None)
    better = candidate is not None and not any(map(_is_value, filled(candidate)))
    return better and _extent(row) < width and any(_is_value(cell) for other in following for cell in filled(other))


def _is_value(cell: str) -> bool:
    return bool(is_number(cell) or is_date(cell) or ("@" in cell[1:] and "." in cell))


def _is_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether the first row looks like the rest, so that there is no header."""
    columns = [
        (cell, filled(row[position] for row in below if position < len(row)))
        for position, cell in enumerate(first)
        if filled([cell])
    ]
    if any(cells and not _is_value(cell or "") and all(map(_is_value, cells)) for cell, cells in columns):
        return False
    values = [(cell, cells) for cell, cells in columns if cell and _is_value(cell)]
    if not values:
        return any(cells.count(cell or "") > sum(row == first for row in below) + 1 for cell, cells in columns)
    if all(is_date(cell) and not any(map(is_date, cells[:3])) for cell, cells in values):
        return False  # A wide table, with a column for each period.
    names = [cell for cell, _ in values]
    if len(names) > 2 and all(name.isdecimal() and len(name) < 5 for name in names):
        steps = {int(later) - int(earlier) for earlier, later in pairwise(names)}
        return not (steps == {1} and (names[0] == "0" or is_year(names[0]) or len(names) < len(columns)))
    return True
