"""Sameness of text: line ends, a byte order mark and ignored lines make no difference."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import TextIO

from autoupdate.tables.data_file import CONTROL_CHARACTER, DataFile
from autoupdate.tables.raw import BLOCK


def line_filter(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a line is ignored. A stretch of binary data is no line."""
    searches = [re.compile(pattern).search for pattern in patterns]

    def is_ignored(line: str) -> bool:
        text = line.rstrip("\r\n")
        return any(search(text) for search in searches) and not CONTROL_CHARACTER.search(text)

    return is_ignored


def without_lines(lines: Iterable[str], patterns: Sequence[str]) -> Iterator[str]:
    return filterfalse(line_filter(patterns), lines) if patterns else iter(lines)


def same_text(old: DataFile, new: DataFile) -> bool:
    if not (old.is_text and new.is_text):
        return False
    if not new.rules.ignore_lines:
        return same_utf8(old.utf8, new.utf8)
    with _open(old.utf8) as left, _open(new.utf8) as right:
        kept = [without_lines(file, new.rules.ignore_lines) for file in (left, right)]
        pairs = zip_longest(*((line.removesuffix("\n") for line in lines) for lines in kept))
        # A pattern that swallows a whole file, such as a minified one, proves nothing.
        first = next(pairs, (None, ""))
        return first[0] == first[1] and all(one == other for one, other in pairs)


def same_utf8(a: Path, b: Path) -> bool:
    with _open(a) as left, _open(b) as right:
        while True:
            one, other = left.read(BLOCK), right.read(BLOCK)
            if one != other or not one:
                return (one + left.read(2)).removesuffix("\n") == (other + right.read(2)).removesuffix("\n")


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="surrogateescape")
