"""Temporary files. Their names are ours, so no name found in the data ever becomes a path."""

import hashlib
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from autoupdate.tables.table import Lines, Row

_LONGEST_CELL = 1 << 19
_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=("\n", ":"))


class Scratch:
    """A folder that is made when first needed and removed on exit."""

    def __init__(self, borrowed: Path | None = None) -> None:
        """`borrowed` is a folder to use instead, which its owner removes."""
        self._numbers = itertools.count()
        self._borrowed = borrowed

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="autoupdate-")

    def path(self, suffix: str = "") -> Path:
        return Path(self._borrowed or self._folder.name) / f"{next(self._numbers)}{suffix}"

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, *_: object) -> None:
        if "_folder" in vars(self):
            self._folder.cleanup()


class Spool:
    """Rows on disk, one JSON array a line: the form in which any table can reach the engine."""

    def __init__(self, scratch: Scratch) -> None:
        self._path = scratch.path()
        self._path.touch()
        self._longest = 0
        self.count = 0

    def extend(self, rows: Iterable[Row]) -> None:
        rest = iter(rows)
        with self._path.open("a", encoding="utf-8", errors="replace") as file:
            size = 1
            while batch := list(itertools.islice(rest, size)):
                text = _as_lines(batch)
                size = 64
                if _longest_line(text) >= _LONGEST_CELL:
                    text = _as_lines([[cell and abridged(cell) for cell in row] for row in batch])
                    size = 1
                file.write(text + "\n")
                self.count += len(batch)
                self._longest = max(self._longest, 4 * _longest_line(text))

    def add_lines(self, lines: bytes, count: int) -> None:
        """Rows that are JSON arrays already."""
        with self._path.open("ab") as file:
            file.write(lines)
        self.count += count
        self._longest = max(self._longest, len(lines))

    @property
    def lines(self) -> Lines:
        return Lines(self._path, longest=self._longest)

    def rows(self, width: int) -> Iterator[Row]:
        with self._path.open(encoding="utf-8") as file:
            for row in map(json.loads, file):
                yield row + [None] * (width - len(row))


def _as_lines(rows: list[Row]) -> str:
    """One call for many rows is far quicker. JSON escapes the line breaks and NULs within cells."""
    return _encoder.encode(rows)[1:-1].replace("]\n[", "]\0[").replace("\n", ",").replace("\0", "\n")


def _longest_line(text: str) -> int:
    """Exact only where it matters."""
    return len(text) if len(text) < _LONGEST_CELL else max(map(len, text.split("\n")))


def abridged(cell: str) -> str:
    """A huge cell as its start and its hash, which tell as well whether it changed."""
    return cell if len(cell) < _LONGEST_CELL else f"{cell[:200]}… {fingerprint(cell)}"


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
