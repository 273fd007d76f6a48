"""Writes an appended CSV file. Rows that stay keep their bytes; new ones take on the file's manner."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.tables.append.edits import Editor
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.engine import Session
from autoupdate.tables.formats.delimited.ending import ending_remark
from autoupdate.tables.formats.delimited.grid import DelimitedGrid
from autoupdate.tables.raw import bom_size
from autoupdate.tables.rules import Reading
from autoupdate.tables.table import Unreadable
from autoupdate.tables.write_text import delimited_lines, open_text

_LINE_ENDS = ("\n", "\r")


def settle_batch(previous: DataFile, new: DataFile) -> DataFile:
    """The batch, set to be read so that no row passes for a header or a footnote. Refuses one that is cut off."""
    old, batch = DelimitedGrid(previous), DelimitedGrid(new)
    if remark := ending_remark(batch, old, is_batch=True):
        way_out = "" if remark.verdict == "fail" else " If it is whole, set read.footer_rows (0 if it has no footnote)."
        raise Unreadable(f"the new batch {remark.message}{way_out}")
    read = new.rules.read
    height = old.heading.first_row - old.heading.start
    if old.width and batch.heading.first_row - batch.heading.start > height and read.header_rows is None:
        read = replace(read, header_row=batch.heading.start + 1, header_rows=height)
    notes = [record for record in batch.footer if batch.is_row(record.cells)]
    if notes and not old.footer and read.footer_rows is None and all(len(note.cells) == batch.width for note in notes):
        read = replace(read, footer_rows=0)
    return new.read_as(read)


def layout_of(previous: DataFile) -> Reading:
    """The settings that read a longer version as this one was read."""
    grid = DelimitedGrid(previous)
    heading = grid.heading
    return replace(
        previous.rules.read,
        format="csv",
        delimiter=grid.dialect.delimiter,
        header_row=heading.start + 1,
        header_rows=heading.first_row - heading.start,
        footer_rows=sum(1 for record in grid.footer if "".join(record.cells).strip()),
    )


def write_delimited(previous: DataFile, new: DataFile, target: Path, name: str, session: Session) -> None:
    old, batch = DelimitedGrid(previous), DelimitedGrid(new)
    first = (old.above or old.last_records)[0].text
    line_end = first[len(first.rstrip("\r\n")) :] or "\n"
    encoding = _encoding(previous)

    def ended(text: str) -> str:
        return text if text.endswith(_LINE_ENDS) else text + line_end

    try:
        with tempfile.TemporaryFile() as shelf, open_text(target, name, encoding, "surrogateescape") as file:
            editor = Editor(session, (row + line_end for row in _restyled(batch, old)), shelf)
            if bom_size(previous.utf8):
                file.write("\ufeff")
            file.writelines(ended(record.text) for record in old.above)
            gap = ""  # Blank lines before the footnotes stay with them.
            for record in old.body():
                if old.is_row(record.cells):
                    file.write(gap + editor.edited(ended(record.text)))
                    gap = ""
                else:
                    gap += ended(record.text)
            added = editor.added()
            file.writelines(chain(added, [gap]) if old.footer else chain([gap], added))
            file.writelines(record.text for record in old.footer)
    except UnicodeEncodeError:
        raise UpdateError(
            f"the new rows hold characters that {name}'s encoding, {encoding}, lacks. Convert the file to UTF-8."
        ) from None


def _encoding(file: DataFile) -> str:
    return "utf-8" if file.encoding == "ascii" else file.encoding


def _restyled(new: DelimitedGrid, old: DelimitedGrid) -> Iterator[str]:
    have, want = new.heading.columns, old.heading.columns
    alike = (have, new.dialect) == (want, old.dialect)
    order = [have.index(column) for column in want]
    delimiter = old.dialect.delimiter
    for record in new.body():
        if not new.is_row(record.cells):
            continue
        if alike:
            yield record.text.rstrip("\r\n")
            continue
        cells = record.cells + [""] * (len(have) - len(record.cells))
        row = [cells[index] for index in order] + cells[len(have) :]
        if old.dialect.quoted:
            yield from delimited_lines([[cell or None for cell in row]], delimiter)
        elif any(mark in cell for cell in row for mark in (delimiter, *_LINE_ENDS)):
            raise UpdateError(
                f"{old.file.name} has no quoting, so a new cell can't hold a tab or line break. Remove it."
            )
        else:
            yield delimiter.join(row)
