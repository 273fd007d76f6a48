"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import TYPE_CHECKING

from autoupdate.tables.header import ROWS_NEEDED, find_heading
from autoupdate.tables.kinds import suffix
from autoupdate.tables.table import Lines, Row, Table, Unreadable, reading
from autoupdate.tables.text import bom_size, encoding_of, head
from autoupdate.tables.values import is_number

if TYPE_CHECKING:
    from _csv import Reader

LONGEST_LINE = 1 << 25
csv.field_size_limit(LONGEST_LINE)

_END = "\0end\0"
_OTHER_FORMAT = re.compile(r'\s*(<\?xml|\{\s*"[^"\n]*"\s*:|\[\s*\{\s*"|%PDF-)')


@dataclass(frozen=True)
class DelimitedFile:
    path: Path
    name: str
    encoding: str
    ignored: Sequence[str] = ()  # Patterns of lines to leave out.
    delimiter: str = ","
    quoted: bool = True

    def lines(self, errors: str = "backslashreplace") -> Iterator[str]:
        with self.path.open(encoding=self.encoding, errors=errors, newline="") as file:
            for line in without_lines(iter(partial(file.readline, LONGEST_LINE), ""), self.ignored):
                if len(line) == LONGEST_LINE:
                    raise Unreadable(f"{self.name} has a line of over {LONGEST_LINE:,} characters, so it is no CSV.")
                yield line

    def parse(self, lines: Iterable[str], *, strict: bool = False) -> "Reader":
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=strict)  # type: ignore[arg-type]

    def records(self) -> Iterator[list[str]]:
        """Lenient about stray quotes, but not about one that stays open: it swallows the marker after the last line."""
        with reading(self.name, "CSV"):
            for record in self.parse(chain(self.lines(), [_END])):
                if record and record[-1].endswith(_END):
                    if record == [_END]:
                        return
                    raise Unreadable(f"{self.name} ends inside a quoted cell: it is cut off, or has a stray quote.")
                yield record


def without_lines(lines: Iterator[str], patterns: Sequence[str]) -> Iterator[str]:
    searches = [re.compile(pattern).search for pattern in patterns]
    if not searches:
        return lines
    return filterfalse(lambda line: any(search(line.rstrip("\r\n")) for search in searches), lines)


def sniff(path: Path, name: str, ignored: Sequence[str] = ()) -> DelimitedFile:
    file = DelimitedFile(path, name, encoding_of(path), ignored)
    start = head(path, 2048).decode(file.encoding, "replace")
    if start.count("\0") > 1 or _OTHER_FORMAT.match(start):
        raise Unreadable(f"{name} can't be read as CSV: it holds another format, perhaps an error message.")
    with reading(name, "CSV"):
        top = list(islice(file.lines(), ROWS_NEEDED))
        if top and (told := re.fullmatch(r"sep=(.)\s*", top[0])):  # Excel's way to name the delimiter.
            return replace(file, delimiter=told[1])
        likeliest = {".tsv": "\t", ".tab": "\t", ".psv": "|"}.get(suffix(name), ",")
        candidates = [replace(file, delimiter=mark) for mark in dict.fromkeys(likeliest + ",;\t|")]
        file = max(candidates, key=lambda candidate: _fit(candidate, top))
    return replace(file, quoted=False) if file.delimiter == "\t" and _has_stray_quotes(file, top) else file


def _fit(file: DelimitedFile, top: list[str]) -> tuple[int, int]:
    """How many lines the delimiter splits evenly, then how many cells it leaves whole."""
    if not any(file.delimiter in line for line in top):
        return (0, 0)
    records = [record for record in file.parse(top) if any(record)]
    widths = Counter(len(record) for record in records if len(record) > 1)
    if not widths:
        return (0, 0)
    width, even = widths.most_common(1)[0]
    if file.delimiter != "," and len(records[0]) == 1 and even <= len(records) / 2:
        return (0, 0)  # One column, with this mark in a few cells.
    # With decimal commas, both the comma and the semicolon may split every line evenly.
    cut = sum(";" in cell or "\t" in cell for record in records[:20] for cell in record)
    numbers = sum(bool(is_number(cell)) for record in records[:20] for cell in record)
    return (even, numbers + width - cut)


def _has_stray_quotes(file: DelimitedFile, top: list[str]) -> bool:
    """Many TSV files know no quoting, so a cell may well begin with a quote."""
    try:
        list(file.parse(top, strict=True))
    except csv.Error:
        return len({line.count("\t") for line in top if line.strip()}) == 1
    return False


def read_delimited(path: Path, name: str, ignored: Sequence[str] = ()) -> Table:
    file = sniff(path, name, ignored)
    layout = find_heading(list(islice(file.records(), ROWS_NEEDED)))
    width = len(layout.columns)

    def rows() -> Iterator[Row]:
        for record in filter(any, islice(file.records(), layout.first_row, None)):
            if len(record) != width:
                if not "".join(record).strip():
                    continue
                record += [None] * (width - len(record))  # type: ignore[list-item]
                while len(record) > width and not record[-1]:
                    record.pop()
            yield record

    source = _in_place(file, layout.first_row)
    return Table(layout.columns, rows, source=source, header=layout.header, empty_is_null=True)


def _in_place(file: DelimitedFile, first_row: int) -> Lines | None:
    if file.encoding != "utf-8-sig" or file.ignored or not file.quoted or _ends_in_long_line(file.path):
        return None
    parser = file.parse(file.lines())
    list(islice(parser, first_row))
    above = "".join(islice(file.lines("surrogateescape"), parser.line_num))
    if parser.line_num != first_row or (first_row > 1 and '"' in above):  # The engine would count these otherwise.
        return None
    mark = bom_size(file.path)
    return Lines(file.path, mark + len(above.encode("utf-8", "surrogateescape")), first_row, file.delimiter)


def _ends_in_long_line(path: Path) -> bool:
    """DuckDB refuses a line that outgrows its buffer, except the last: that one it drops without a word."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - (1 << 20)))
        return start > 0 and b"\n" not in file.read().rstrip()
