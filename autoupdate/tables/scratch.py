"""Temporary files. Their names are ours, so no name found in the data ever becomes a path."""

import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from autoupdate.tables.table import Lines, Row

_LONG_BATCH = 1 << 18
_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=("\n", ":"))


class Scratch:
    """A folder that is made when first needed and removed on exit."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="autoupdate-")

    def path(self, suffix: str = "") -> Path:
        return Path(self._folder.name) / f"{next(self._numbers)}{suffix}"

    def __enter__(self) -> "Scratch":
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
            while batch := list(itertools.islice(rest, 64)):
                # One call for many rows is far quicker. JSON escapes the line breaks and NULs within cells.
                text = _encoder.encode(batch)[1:-1].replace("]\n[", "]\0[").replace("\n", ",").replace("\0", "\n")
                file.write(text + "\n")
                self.count += len(batch)
                longest = len(text) if len(text) < _LONG_BATCH else max(map(len, text.split("\n")))
                self._longest = max(self._longest, longest if text.isascii() else 4 * longest)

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
