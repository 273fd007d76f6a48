"""A delimited file, divided into titles, header, rows and footnotes.

Reading, sameness and appending all go through `DelimitedGrid`, so they can't disagree on what a row is.
"""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.footer import footer_start, last_rows_needed
from autoupdate.tables.formats.delimited.dialect import LONGEST_LINE, find_dialect, may_be_delimited
from autoupdate.tables.header import find_heading, rows_needed
from autoupdate.tables.raw import bom_size, tail
from autoupdate.tables.same_text import line_filter
from autoupdate.tables.screening import describe
from autoupdate.tables.table import Lines, Row, Table, Unreadable, reading

_END = "\0end\0"
_TOP_CHARACTERS = 1 << 22
_TAIL_BYTES = 1 << 17
_PART_CHARACTERS = 1 << 14


class DelimitedRecord(NamedTuple):
    text: str  # As written, with its line end.
    cells: list[str]


class DelimitedGrid:
    def __init__(self, file: DataFile) -> None:
        if not may_be_delimited(file) and not file.is_blank:
            kind = "another format, perhaps an error message" if file.is_text else describe(file)
            raise Unreadable(f"{file.name} can't be read as CSV: it holds {kind}.")
        self.file = file
        with reading(file.name, "CSV"):
            self.dialect = find_dialect(file)
            self.path = self._without_ignored_lines() if file.rules.ignore_lines else file.utf8
            top = self._top()
            self.heading = find_heading(top, file.rules.read)
            self.above = list(islice(self._records(self._lines(self.path, "surrogateescape")), self.heading.first_row))
        self.width = len(self.heading.columns)
        widths = [len(cells) for cells in top[self.heading.start :] if any(cells)]
        is_padded = sum(width > self.width for width in widths) > len(widths) / 4
        self._trims = is_padded or self.dialect.delimiter == " "  # Elsewhere a surplus blank shows shifted cells.

    def is_row(self, cells: list[str]) -> bool:
        """The engine, which reads tidy files by itself, keeps a row of spaces that has every cell."""
        return any(cells) and (len(cells) == self.width or bool("".join(cells).strip()))

    def rows(self) -> Iterator[Row]:
        """Cells that a row lacks are None. A quote that stays open swallows the marker after the last line."""
        width, name = self.width, self.file.name
        with reading(name, "CSV"):
            records = self.dialect.parse(chain(self._lines(self.without_footer), [f"{_END}\n", _END]))
            for cells in islice(records, self.heading.first_row, None):
                if len(cells) == width > 1 and cells[0] and not cells[-1].endswith(_END):  # Nearly all.
                    yield cells
                    continue
                if not self.is_row(cells):
                    continue
                if cells[-1].endswith(_END):
                    if cells == [_END]:
                        return
                    break
                while len(cells) > width and self._trims and not cells[-1]:
                    cells.pop()
                yield cells if len(cells) >= width else [*cells, *[None] * (width - len(cells))]
        raise Unreadable(f"{name} ends inside a quoted cell: it is cut off, or has a stray quote.")

    def body(self, *, strict: bool = False) -> Iterator[DelimitedRecord]:
        """All between the header and the footnotes, blank lines too."""
        records = self._records(self._lines(self.without_footer, "surrogateescape"), strict)
        return islice(records, self.heading.first_row, None)

    def table(self) -> GridTable:
        columns, header = self.heading.columns, self.heading.header
        return GridTable(columns, self.rows, source=self._in_place(), header=header, empty_is_null=True, grid=self)

    @cached_property
    def last_records(self) -> list[DelimitedRecord]:
        """The end of the file below the header, footnotes included."""
        size = self.path.stat().st_size - self._body_start
        lines = list(io.StringIO(_decoded(tail(self.path, min(size, _TAIL_BYTES))), newline=""))
        needed = last_rows_needed(self.file.rules.read)
        if size > _TAIL_BYTES or len(lines) > 2 * needed:
            lines = _from_a_record_start(lines[1:][-2 * needed :])
        with reading(self.file.name, "CSV"):
            return list(self._records(lines))[-needed:]

    @cached_property
    def footer(self) -> list[DelimitedRecord]:
        last = self.last_records
        return last[footer_start([record.cells for record in last], self.width, self.file.rules.read) :]

    @cached_property
    def without_footer(self) -> Path:
        if not self.footer:
            return self.path
        copy = shutil.copyfile(self.path, self.file.scratch.path())
        os.truncate(copy, copy.stat().st_size - _size(self.footer))
        return copy

    @property
    def _body_start(self) -> int:
        return bom_size(self.path) + _size(self.above)

    def _top(self) -> list[list[str]]:
        """Enough records to find the header by; fewer if they are huge."""
        top: list[list[str]] = []
        size = 0
        for cells in islice(self.dialect.parse(self._lines(self.path)), rows_needed(self.file.rules.read)):
            top.append(cells)
            size += sum(map(len, cells))
            if size > _TOP_CHARACTERS and len(top) > 3:
                break
        return top

    def _in_place(self) -> Lines | None:
        texts = [record.text for record in self.above]
        spans_lines = any(len(text.splitlines()) > 1 for text in texts)
        if spans_lines or (len(texts) > 1 and any('"' in text for text in texts)):  # The engine would count otherwise.
            return None
        if not self.dialect.quoted or self.dialect.delimiter == " " or _ends_in_long_line(self.without_footer):
            return None
        return Lines(self.without_footer, self._body_start, len(texts), self.dialect.delimiter)

    def _lines(self, path: Path, errors: str = "backslashreplace") -> Iterator[str]:
        return chain.from_iterable(self._parts(path, errors))

    def _parts(self, path: Path, errors: str) -> Iterator[io.StringIO]:
        """Whole lines, many at a time, so that a line's length is bounded without a look at each."""
        with path.open(encoding="utf-8-sig", errors=errors, newline="") as file:
            while part := file.read(_PART_CHARACTERS):
                rest_of_line = file.readline(LONGEST_LINE)
                if len(rest_of_line) == LONGEST_LINE:
                    limit = f"{LONGEST_LINE:,} characters"
                    raise Unreadable(f"{self.file.name} has a line of over {limit}, so it is no CSV.")
                yield io.StringIO(part + rest_of_line, newline="")

    def _records(self, lines: Iterable[str], strict: bool = False, ignoring: bool = False) -> Iterator[DelimitedRecord]:
        is_ignored = line_filter(self.file.rules.ignore_lines)
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                if taken or not (ignoring and is_ignored(line)):  # A line within a quoted cell is data.
                    taken.append(line)
                    yield line

        for cells in self.dialect.parse(feed(), strict=strict):
            yield DelimitedRecord("".join(taken), cells)
            taken.clear()

    def _without_ignored_lines(self) -> Path:
        target = self.file.scratch.path()
        with target.open("w", encoding="utf-8", errors="surrogateescape", newline="") as copy:
            records = self._records(self._lines(self.file.utf8, "surrogateescape"), ignoring=True)
            copy.writelines(record.text for record in records)
        return target


class GridTable(Table, frozen=True, kw_only=True):
    grid: DelimitedGrid  # The next version is judged by how this one ended.


def _from_a_record_start(lines: list[str]) -> list[str]:
    """A line starts a record if an even number of quotes follows it, unless one of them is a stray."""
    quotes = "".join(lines).count('"')
    for index, line in enumerate(lines[: len(lines) // 2 + 1]):
        if quotes % 2 == 0:
            return lines[index:]
        quotes -= line.count('"')
    return lines


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _size(records: Iterable[DelimitedRecord]) -> int:
    return sum(len(record.text.encode(errors="surrogateescape")) for record in records)


def _ends_in_long_line(path: Path) -> bool:
    """DuckDB refuses a line that outgrows its buffer, except the last: that one it drops without a word."""
    return path.stat().st_size > 1 << 20 and b"\n" not in tail(path, 1 << 20).rstrip()
