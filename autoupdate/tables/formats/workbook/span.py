"""Refuses a sheet whose cells lie too far apart.

calamine allocates the whole rectangle that they span, and ends the process if it can't.
"""

import re
import zipfile
from collections.abc import Iterator

from autoupdate.base.errors import UpdateError
from autoupdate.tables.formats.workbook.written import column_number, ods_sheets

_MOST_CELLS = 100_000_000
_MOST_EMPTY_CELLS = 15_000_000  # About 500 MB.
_XLSX_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_ODS_FAR_ROW = re.compile(rb'number-rows-repeated="\d{4,}".*value-type', re.DOTALL)


def check_span(package: zipfile.ZipFile, name: str) -> None:
    for span, filled in _spans(package):
        if span > _MOST_CELLS or span > max(_MOST_EMPTY_CELLS, 10 * filled):
            advice = "Delete the stray cells far from its table, or save it as CSV"
            raise UpdateError(f"{name}: a sheet spans {span:,} cells, of which {filled:,} are filled. {advice}.")


def _spans(package: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    """For each sheet, how many cells its rectangle has, and how many are filled. A sheet's own word may be wrong."""
    for part in package.namelist():
        if part.startswith("xl/worksheets/") and part.endswith(".xml"):
            columns, height, filled = {b"A"}, 0, 0
            for block in _blocks(package, part):
                if cells := _XLSX_CELL.findall(block):
                    letters, rows = zip(*cells, strict=True)
                    columns.update(letters)
                    height = max(height, *map(int, set(rows)))
                    filled += len(cells)
            yield height * max(column_number(letters.decode()) + 1 for letters in columns), filled
        elif part == "content.xml" and _has_far_rows(package):
            for _, written in ods_sheets(package):
                width = height = filled = 0
                for number, row in written:
                    width, height, filled = max(width, max(row) + 1), number + 1, filled + len(row)
                    if filled > _MOST_EMPTY_CELLS:  # A row that repeats a million times.
                        break
                yield width * height, filled


def _has_far_rows(package: zipfile.ZipFile) -> bool:
    return any(
        b"number-rows-repeated" in block and _ODS_FAR_ROW.search(block) for block in _blocks(package, "content.xml")
    )


def _blocks(package: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """They overlap, so that no tag is only ever seen cut."""
    with package.open(part) as file:
        block = b""
        while more := file.read(1 << 22):
            block = block[-4096:] + more
            yield block
