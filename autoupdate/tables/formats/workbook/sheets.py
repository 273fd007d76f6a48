"""The values in a workbook's sheets, through calamine."""

import threading
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from autoupdate.tables.archives import Allowance
from autoupdate.tables.cells import sheet_text
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.footer import footer_start, last_rows_needed
from autoupdate.tables.formats.workbook.span import check_span
from autoupdate.tables.header import find_heading, rows_needed
from autoupdate.tables.scratch import Spool
from autoupdate.tables.table import Row, Table

ONE_AT_A_TIME = threading.RLock()  # calamine holds a whole sheet in memory.


def sheets(file: DataFile) -> Iterator[tuple[str, object, Iterator[Sequence[Any]]]]:
    """Each sheet that counts: its name, the place of its first cell, and its rows of typed cells from row 1 on."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as package:
            Allowance(file.name).take_archive(package)
            check_span(package, file.name)
    with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        titles = [about.name for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        for title in file.rules.chosen(titles, file.name):
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            yield title, sheet.start, sheet.iter_rows() if sheet.height else iter(())


def as_texts(row: Sequence[Any]) -> list[str | None]:
    return list(map(sheet_text, row))


def table_of(title: str, cells: Iterator[Sequence[Any]], file: DataFile) -> Table:
    read = file.rules.read
    top = list(islice(cells, rows_needed(read)))
    heading = find_heading(list(map(as_texts, top)), read)
    width = len(heading.columns)
    first_rows = top[heading.first_row :]
    has_ragged_rows = False

    def without_footer() -> Iterator[Row]:
        rows = map(as_texts, chain(first_rows, cells))
        last = deque(islice(rows, last_rows_needed(read)))
        for row in rows:
            if any(row) or any(last[-1]):  # Of a long gap before a stray note, one blank row is enough.
                last.append(row)
                yield last.popleft()
        yield from islice(last, footer_start(list(last), width, read))

    def body() -> Iterator[Row]:
        nonlocal has_ragged_rows
        for row in filter(any, without_footer()):
            is_ragged = any(row[width:])
            has_ragged_rows |= is_ragged
            yield row if is_ragged else row[:width]

    spool = Spool(file.scratch)
    spool.extend(body())
    columns = zip(heading.columns, zip(*first_rows[: spool.count], strict=True), strict=False)
    types = {name: {type(cell) for cell in column if cell != ""} for name, column in columns}
    return Table(
        heading.columns,
        partial(spool.rows, width),
        name=title,
        source=None if has_ragged_rows else spool.lines,
        count=spool.count,
        header=heading.header,
        empty_is_null=True,
        numbers=frozenset(name for name, found in types.items() if found and found <= {int, float}),
        texts=frozenset(name for name, found in types.items() if found == {str}),
    )
