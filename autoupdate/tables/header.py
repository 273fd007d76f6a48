"""Finds the header in a grid of cells as people save it: under titles, over several rows, or absent."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from autoupdate.tables.rules import Reading
from autoupdate.tables.table import Row, distinct_names
from autoupdate.tables.values import filled, has_text, is_date, is_value, is_year

_MOST_HEADER_ROWS = 4
_UNIT = re.compile(r"\s*[(\[].*[)\]]\s*|.*[%°/].*")
_USUAL_NAME = re.compile(r"(?i)date|year|time(stamp)?|period|id|code|name|country")


class Heading(Struct, frozen=True):
    start: int  # Where the header starts. Above it are the titles.
    first_row: int  # Where the data starts.
    header: Row  # The names as written. Rows may well be wider.
    columns: tuple[str, ...]


def rows_needed(read: Reading) -> int:
    """How much of a grid's start `find_heading` looks at."""
    return 120 + (read.header_row or 0) + (read.header_rows or 0)


def find_heading(top: Sequence[Row], read: Reading) -> Heading:
    """`top` is the start of the grid, blank rows included."""
    used = [index for index, row in enumerate(top) if has_text(row) and index >= (read.header_row or 1) - 1]
    if not used:
        return Heading(len(top), len(top), (), ())
    start = used[0]
    if read.header_row is None:
        width = _usual_width([top[index] for index in used])
        start = next((index for index in used if not _is_title(top, index, width)), start)
    below = [top[index] for index in used if index > start]
    extent = max(map(_extent, [top[start], *below]))  # Spreadsheets pad every row with cells that are no columns.
    if read.header_rows == 0 or (read.header_rows is read.header_row is None and _is_data(top[start], below)):
        return Heading(start, start, (), distinct_names([None] * extent))

    if read.header_row is None and read.header_rows != 1 and start and _spans(top[start - 1], top[start]):
        start -= 1
        height = read.header_rows or 2
    else:
        height = read.header_rows or _header_height(top[start:])
    header = _names(top[start : start + height], joined=read.header_rows is not None)[:extent]
    extents = sorted(_extent(row) for row in top[start + height :] if has_text(row))
    unnamed = extents[(len(extents) - 1) // 2] - len(header) if len(extents) > 1 else 0  # Most rows are this wide.
    return Heading(start, start + height, header, distinct_names([*header, *[None] * unnamed]))


def _spans(above: Row, row: Row) -> bool:
    """Whether the row above names groups of columns, and so tells apart the names that repeat below it."""
    names = [cell for cell in row if cell]
    is_label_row = _count(above) > 1 and len(above) >= _extent(row) - 1 and not _is_comment(above)
    return is_label_row and len(set(names)) < len(names)


def _header_height(grid: Sequence[Row]) -> int:
    """The header goes on while rows have words in every column that has only values further down."""
    if len(grid) < 2 or any(map(is_value, filled(grid[1]))):
        return 1
    body = [row for row in grid[_MOST_HEADER_ROWS:] if _count(row) > 1] or grid[2:]
    columns = (filled(row[index] for row in body if index < len(row)) for index in range(len(grid[0])))
    of_values = [index for index, cells in enumerate(columns) if cells and all(map(is_value, cells))]
    height = 1
    for row in grid[1:_MOST_HEADER_ROWS]:
        labels = filled(row[index] for index in of_values if index < len(row))
        if not labels or any(map(is_value, filled(row))) or row == grid[0]:
            break
        # A first row of data may have words there too, such as "withheld" after a name, or "all" for a code.
        has_units = any(map(_UNIT.fullmatch, labels))
        if row[0] and not has_units and (0 not in of_values or len(labels) < 2):
            break
        height += 1
    return height


def _names(rows: Sequence[Row], joined: bool) -> Row:
    """A row that names every column is enough, since the others then hold units or codes."""
    if len(rows) == 1:
        return rows[0]
    width = max(map(_extent, rows))
    complete = [row for row in rows if len({cell for cell in row if cell}) == width]
    if not joined and complete and complete[0] is rows[0]:
        return next((row for row in complete if any(_USUAL_NAME.fullmatch(cell or "") for cell in row)), rows[0])
    levels = [[*row, *[None] * (width - len(row))] for row in rows]
    for upper, lower in reversed(list(pairwise(levels))):
        for index in range(1, width):
            if not upper[index] and lower[index]:  # A merged cell has its text in its first column only.
                upper[index] = upper[index - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=False)]


def _is_comment(row: Row) -> bool:
    return bool(row) and (row[0] or "").startswith("#")


def _extent(row: Row) -> int:
    extent = len(row)
    while extent and not row[extent - 1]:
        extent -= 1
    return extent


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of filled cells, among the rows that have several; unless these are mere strays."""
    rows = [row for row in rows if not _is_comment(row)] or rows
    counts = Counter(count for count in map(_count, rows) if count > 1)
    if not counts or (len(rows[0]) == 1 and counts.total() == 1 < len(rows) - 2):
        return 1
    return max(counts, key=lambda count: (counts[count], count))


def _is_title(top: Sequence[Row], index: int, width: int) -> bool:
    row, following = top[index], top[index + 1 : index + 12]
    count = _count(row)
    is_comment = _is_comment(row)
    if is_comment and following and not _is_comment(top[-1]):  # The last of the comments may be the header.
        has_header_below = any(map(is_value, filled(top[-1]))) and not any(map(is_value, filled(following[0])))
        if count > width > 1 or _is_comment(following[0]) or has_header_below:
            return True
    if not following or count >= width > 1:
        return False
    if width == 1:
        return count == 1 and is_comment
    if count == 1:
        return _extent(row) == 1 or width > 2  # pandas leaves the first name of two blank.
    if count <= width / 2 or is_comment:
        return True
    # Nearly as wide as the table: a title only if a better header comes soon.
    candidate = next((other for other in following if _count(other) >= width), None)
    better = candidate is not None and not any(map(is_value, filled(candidate)))
    return better and _extent(row) < width and any(is_value(cell) for other in following for cell in filled(other))


def _are_dates_like(date: str, cells: Sequence[str]) -> bool:
    """A count such as 2020 looks like a date, but a whole column of counts doesn't."""
    alike = [cell for cell in cells if is_date(cell) and cell.isdecimal() == date.isdecimal()]
    return len(alike) > len(cells) / 2


def _is_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether the first row looks like the rest, so that there is no header."""
    columns = []
    for position, cell in enumerate(first):
        if cell and filled([cell]):
            cells = filled(row[position] for row in below if position < len(row))
            if cells and not is_value(cell) and all(map(is_value, cells)):
                return False
            columns.append((cell, cells))
    values = [(cell, cells) for cell, cells in columns if is_value(cell)]
    if not values:
        return any(cells.count(cell) > sum(row == first for row in below) + 1 for cell, cells in columns)
    if all(is_date(cell) and not _are_dates_like(cell, cells) for cell, cells in values):
        return False  # A wide table, with a column for each period.
    names = [cell for cell, _ in values]
    if len(names) > 2 and all(name.isdecimal() and len(name) < 5 for name in names):
        steps = {int(later) - int(earlier) for earlier, later in pairwise(names)}
        return not (steps == {1} and (names[0] == "0" or is_year(names[0]) or len(names) < len(columns)))
    return True
