"""CSV, TSV and their relatives."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from autoupdate.base.records import replace
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import suffix
from autoupdate.tables.formats.delimited.dialect import DELIMITERS, is_clearly_delimited, may_be_delimited
from autoupdate.tables.formats.delimited.ending import ending_remark
from autoupdate.tables.formats.delimited.grid import DelimitedGrid, GridTable
from autoupdate.tables.formats.delimited.same import same
from autoupdate.tables.formats.format import Format
from autoupdate.tables.table import Contents, Remark
from autoupdate.tables.write_text import Batch, delimited_lines, write_text


def _recognise(file: DataFile) -> bool:
    return may_be_delimited(file) if file.ending in DELIMITERS else is_clearly_delimited(file)


def _read(file: DataFile) -> Contents:
    grid = DelimitedGrid(file)
    old = next((table.grid for table in file.earlier_tables if isinstance(table, GridTable)), None)
    table = grid.table()
    remarks = [remark] if (remark := ending_remark(grid, old)) else []
    if table.header and len(table.header) < grid.width:
        message = f"has a header of {len(table.header)} names over rows of {grid.width} fields, so names may be amiss."
        remarks.append(Remark("note", "header", message))
    if old and old.heading.header == table.header and not grid.last_records:  # Only rows show unnamed columns.
        table = replace(table, columns=old.heading.columns)
    return Contents([table], remarks)


def _write(target: Path, name: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    delimiter = DELIMITERS[suffix(name.lower().removesuffix(".gz"))]
    lines = (delimited_lines(batch, delimiter) for batch in chain([[columns]], batches))
    write_text(target, name, ("\n".join(batch) + "\n" for batch in lines if batch))


CSV = Format("csv", "delimited text", tuple(DELIMITERS), _recognise, _read, same, _write)
