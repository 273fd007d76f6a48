"""How a delimited file separates and quotes its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.same_text import without_lines
from autoupdate.tables.values import is_number

DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
LONGEST_LINE = 1 << 25
csv.field_size_limit(LONGEST_LINE)

_OTHER_FORMAT = re.compile(r'\s*(<\?xml|\{\s*"[^"\n]*"\s*:|\[\s*\{\s*")')
_LINES_NEEDED = 200


class Dialect(Struct, frozen=True):
    delimiter: str = ","  # A space stands for any number of them.
    quoted: bool = True

    def parse(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        is_aligned = self.delimiter == " "
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=strict, skipinitialspace=is_aligned)  # type: ignore[arg-type]


def may_be_delimited(file: DataFile) -> bool:
    return file.is_text and not _OTHER_FORMAT.match(file.start)


def is_clearly_delimited(file: DataFile) -> bool:
    """Whether nearly all lines split evenly, and into cells rather than clauses."""
    if not may_be_delimited(file) or file.start.lstrip().startswith(("<", "{", "[")):
        return False
    dialect = find_dialect(file)
    records = _records(dialect, _top(file))
    width, even = _commonest_width(records)
    if even < 2:
        return False
    places = [index for index, record in enumerate(records) if len(record) == width]
    body = records[places[0] : places[-1] + 1]
    cells = [cell for record in body for cell in record[1:]]
    is_prose = sum(cell.startswith(" ") and not is_number(cell) for cell in cells) > len(cells) * 0.7
    is_code = dialect.delimiter in ";," and not any(cells)
    return even >= 0.9 * len(body) and even > len(records) / 2 and not is_prose and not is_code


def find_dialect(file: DataFile) -> Dialect:
    top = _top(file)
    if file.rules.read.delimiter:
        dialect = Dialect(file.rules.read.delimiter)
    elif top and (told := re.fullmatch(r"sep=(.)\s*", top[0])):  # Excel's way to name the delimiter.
        dialect = Dialect(told[1])
    else:
        candidates = map(Dialect, dict.fromkeys(DELIMITERS.get(file.ending, ",") + ",;\t|"))
        dialect = max(candidates, key=lambda candidate: _fit(candidate, top))
        if file.ending not in DELIMITERS and _fit(dialect, top)[0] < _aligned_lines(top):
            dialect = Dialect(" ")
    if dialect.delimiter == "\t" and _has_stray_quotes(dialect, top):
        return Dialect("\t", quoted=False)
    return dialect


def _top(file: DataFile) -> list[str]:
    lines = without_lines(io.StringIO(file.start, newline=""), file.rules.ignore_lines)
    first = (file.rules.read.header_row or 1) - 1
    top = list(islice(lines, first, first + _LINES_NEEDED))
    is_cut = len(top) > 2 and not top[-1].endswith(("\n", "\r"))
    return top[:-1] if is_cut else top


def _records(dialect: Dialect, top: list[str]) -> list[list[str]]:
    lines = [line.rstrip() if dialect.delimiter == " " else line for line in top if not line.startswith("# ")]
    return [record for record in dialect.parse(lines) if "".join(record).strip()]


def _commonest_width(records: list[list[str]]) -> tuple[int, int]:
    """Among the records of several cells; and how many have it."""
    widths = Counter(len(record) for record in records if len(record) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _fit(dialect: Dialect, top: list[str]) -> tuple[int, int]:
    """How many lines the delimiter splits evenly, then how many cells it leaves whole."""
    if not any(dialect.delimiter in line for line in top):
        return (0, 0)
    records = _records(dialect, top)
    width, even = _commonest_width(records)
    if not even or (dialect.delimiter != "," and len(records[0]) == 1 and even <= len(records) / 2):
        return (0, 0)  # One column, with this mark in a few cells.
    # With decimal commas, both the comma and the semicolon may split every line evenly.
    cut = sum(";" in cell or "\t" in cell for record in records[:20] for cell in record)
    numbers = sum(bool(is_number(cell)) for record in records[:20] for cell in record)
    return (even, numbers + width - cut)


def _aligned_lines(top: list[str]) -> int:
    """How many lines are evenly many numbers with spaces between them, as instruments write."""
    records = _records(Dialect(" "), [line for line in top if "," not in line and "\t" not in line])
    numeric = [record for record in records if 2 * sum(bool(is_number(cell)) for cell in record) > len(record)]
    even = _commonest_width(numeric)[1]
    return even if even >= 3 else 0


def _has_stray_quotes(dialect: Dialect, top: list[str]) -> bool:
    """Many TSV files know no quoting, so a cell may well begin with a quote."""
    try:
        list(dialect.parse(top, strict=True))
    except csv.Error:
        return len({line.count("\t") for line in top if line.strip()}) == 1
    return False
