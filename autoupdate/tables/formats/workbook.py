"""xlsx, xls and ods, through calamine. Each sheet with cells is a table."""

import datetime
import re
import threading
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.tables.archives import Allowance
from autoupdate.tables.header import ROWS_NEEDED, Heading, find_heading
from autoupdate.tables.scratch import Scratch, Spool
from autoupdate.tables.table import Row, Table, reading

MOST_CELLS = 100_000_000
ONE_AT_A_TIME = threading.RLock()  # calamine holds a whole sheet in memory.


def sheets(path: Path, name: str) -> Iterator[tuple[str, object, Iterator[Sequence[Any]]]]:
    """Each sheet's name, the place of its first cell, and its rows of typed cells."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    _check_size(path, name)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                yield about.name, sheet.start, sheet.iter_rows() if sheet.height else iter(())


def _check_size(path: Path, name: str) -> None:
    """calamine allocates the whole rectangle that a sheet's cells span, and ends the process if it can't."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as package:
        Allowance(name).take_archive(package)
        for member in package.namelist():
            if member.startswith("xl/worksheets/"):
                with package.open(member) as sheet:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
                if corner and _column_number(corner[1]) * int(corner[2]) > MOST_CELLS:
                    raise UpdateError(
                        f"{name}: a sheet spans over {MOST_CELLS:,} cells. Delete its stray cells, or save it as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def cell_text(cell: Any) -> str | None:
    if type(cell) is str:
        return cell or None
    if type(cell) is float:
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e21 else repr(cell)
    if type(cell) is bool:
        return "TRUE" if cell else "FALSE"
    if type(cell) is datetime.datetime:
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


def layout_of(top: Sequence[Sequence[Any]]) -> Heading:
    return find_heading([list(map(cell_text, row)) for row in top])


def read_workbook(path: Path, name: str, scratch: Scratch) -> list[Table]:
    with ONE_AT_A_TIME, reading(name, "a workbook"):
        tables = [_table(title, rows, scratch) for title, _, rows in sheets(path, name)]
    return [table for table in tables if table.columns] or tables[:1]


def _table(title: str, cells: Iterator[Sequence[Any]], scratch: Scratch) -> Table:
    top = list(islice(cells, ROWS_NEEDED))
    layout = layout_of(top)
    rows = (list(map(cell_text, row)) for row in chain(top[layout.first_row :], cells))
    columns = zip(layout.columns, zip(*top[layout.first_row :], strict=True), strict=False)
    types = {name: {type(cell) for cell in column if cell != ""} for name, column in columns}
    width = len(layout.columns)
    spool = Spool(scratch)
    ragged = False

    def body() -> Iterator[Row]:
        nonlocal ragged
        for row in filter(any, rows):
            beyond = any(row[width:])
            ragged |= beyond
            yield row if beyond else row[:width]

    spool.extend(body())
    return Table(
        layout.columns,
        partial(spool.rows, width),
        name=title,
        source=None if ragged else spool.lines,
        count=spool.count,
        header=layout.header,
        empty_is_null=True,
        numbers=frozenset(name for name, found in types.items() if found and found <= {int, float}),
        texts=frozenset(name for name, found in types.items() if found == {str}),
    )
