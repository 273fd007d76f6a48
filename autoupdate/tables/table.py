"""What every reader gives back, whatever the format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from autoupdate.base import disk
from autoupdate.base.errors import Error, UpdateError
from autoupdate.base.records import replace

Row = Sequence[str | None]


class Unreadable(UpdateError):
    """A file is not what its name says. The message never quotes its content."""


class NoData(Unreadable):
    """A file is an error report, or a stand-in for the data. No setting for unreadable files admits it."""


class Lines(Struct, frozen=True):
    """A UTF-8 file that the engine can read in place, as a rule with one row a line."""

    path: Path
    start: int = 0  # The offset of the first row.
    skipped: int = 0  # The number of lines before that offset.
    delimiter: str | None = None  # None for a spool, whose lines are JSON arrays.
    longest: int = 0  # No line of a spool has more bytes.

    def read(self, size: int = -1) -> bytes:
        """The rows as written, or their first bytes."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(size)

    def alike_in(self, path: Path) -> Lines:
        """For a file that has some of these rows, and nothing above them."""
        return replace(self, path=path, start=0, skipped=0)


class Geometry(Struct, frozen=True):
    projection: str
    types: frozenset[str]


class Table(Struct, frozen=True):
    """Cells are text, or None for null. A row may have more cells than there are columns, never fewer."""

    columns: tuple[str, ...]
    rows: Callable[[], Iterator[Row]]
    name: str = ""  # The sheet, layer or JSON path.
    keyed: bool = False  # Its records are the members of a JSON object.
    source: Lines | str | None = None  # A quicker way in for the engine than `rows`: a file, or a query.
    count: int | None = None  # The number of rows, where reading has already told.
    header: Row = ()  # As written, in the formats whose header is a row like any other.
    empty_is_null: bool = False  # The format has one way to leave a cell blank.
    numbers: frozenset[str] = frozenset()  # The columns that the format itself types as numbers,
    texts: frozenset[str] = frozenset()  # and as text.
    incidental: frozenset[str] = frozenset()  # Columns that only stand for a nested JSON object that is null.
    geometry: Geometry | None = None


class Remark(Struct, frozen=True):
    """What a reader noticed about a file. `message` follows the file's name, and quotes none of its content."""

    verdict: Literal["fail", "hold", "note"]
    check: str
    message: str


class Remainder(Struct, frozen=True):
    """A part of a file that is no table."""

    values: int
    size: int
    digest: bytes


class Contents(Struct, frozen=True):
    tables: Sequence[Table] = ()
    remarks: Sequence[Remark] = ()
    remainders: Mapping[str, Remainder] = {}  # By their place in the file.
    left_out: Sequence[Table] = ()  # By the settings. They still tell how the next version divides into tables.


def distinct_names(names: Iterable[str | None]) -> tuple[str, ...]:
    """Blank names are numbered by position, and repeated ones by occurrence."""
    seen: Counter[str] = Counter()
    result: dict[str, None] = {}
    for position, written in enumerate(names, start=1):
        name = base = written if written and written.strip() else f"column {position}"
        while name in result:
            seen[base] += 1
            name = f"{base} ({seen[base] + 1})"
        result[name] = None
    return tuple(result)


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turns whatever a parser raises into `Unreadable`, without the parser's words, which may quote a cell."""
    try:
        yield
    except Error, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        if disk.is_full(error):
            raise UpdateError(f"{name}: the temporary folder is full. Free some space, or set TMPDIR.") from None
        raise Unreadable(f"{name} can't be read as {kind}: it is cut off, damaged or of another type.") from None
