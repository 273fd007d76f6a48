"""Strikes out the lines that two large files share, before any cell is parsed.

It never strikes a line without an equal one on the other side, and may leave some: the engine settles the rest.
"""

import io
import os
from itertools import pairwise
from operator import indexOf
from typing import BinaryIO

from autoupdate.tables.raw import has_open_quote
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import Lines

_BUFFER = 1 << 18  # Both windows then fit in the processor's cache.
_REACHES = (1 << 9, 1 << 12, 1 << 15, 1 << 18, 1 << 21)  # Bytes to look ahead for a shared line.
_GLIMPSE = 32  # So that short lines, which often repeat, are not taken for a match on their own.
# Whether this is worth it is reckoned in bytes that the engine could have joined meanwhile.
_STEP_COST = 400  # To find one difference.
_PATIENCE = 1 << 22  # How far behind the engine we may fall.


class _Side:
    """A window of whole lines on one file, and the file that takes its leftovers."""

    def __init__(self, file: BinaryIO, start: int, rest: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        self._rest = rest
        self.text = b""
        self.at = 0
        self.end = start  # Of the window, in the file.
        self.left_over = 0
        self.has_quotes = False

    def fill(self, size: int) -> int:
        """Tries to have `size` bytes ahead, and tells how many there are."""
        if len(self.text) - self.at < size and self.end < self._size:
            self._move_window(max(size, _BUFFER))
        return len(self.text) - self.at

    def _move_window(self, more: int) -> None:
        """To read the unused part again is quicker than to join it to the rest."""
        start = self.end - (len(self.text) - self.at)
        self.end = self._file.seek(min(self.end + more, self._size)) + len(self._file.readline())
        self._file.seek(start)
        self.text, self.at = self._file.read(self.end - start), 0
        self.has_quotes = self.has_quotes or b'"' in self.text

    def line_end(self, start: int) -> int:
        return self.text.find(b"\n", start) + 1 or len(self.text)

    def ahead(self, size: int) -> list[bytes]:
        self.fill(size)
        return io.BytesIO(self.text[self.at : self.line_end(self.at + size)]).readlines()

    def leave(self, size: int) -> None:
        self._rest.write(self.text[self.at : self.at + size])
        self.at += size
        self.left_over += size


def cancel(old: Lines, new: Lines, scratch: Scratch) -> tuple[Lines, Lines] | None:
    """The lines left of each file; None if too many differ, or if a line is not always a row."""
    gone, came = old.alike_in(scratch.path()), new.alike_in(scratch.path())
    with old.path.open("rb") as a, new.path.open("rb") as b, gone.path.open("wb") as x, came.path.open("wb") as y:
        left, right = _Side(a, old.start, x), _Side(b, new.start, y)
        cost = 0
        while left.fill(_REACHES[1]) and right.fill(_REACHES[1]):
            if not _skip_shared(left, right):
                _leave_differing(left, right)
                cost += _STEP_COST
                if cost + 2 * left.left_over > left.end + _PATIENCE:
                    return None
        for side in (left, right):
            while size := side.fill(_BUFFER):
                side.leave(size)
    may_span_lines = old.delimiter and (left.has_quotes or right.has_quotes)
    return None if may_span_lines and any(map(has_open_quote, (new.path, gone.path))) else (gone, came)


def _skip_shared(left: _Side, right: _Side) -> bool:
    """Moves both past their common lines, by doubling and then halving. True if that emptied a window."""
    starts_with, other = left.text.startswith, memoryview(right.text)
    at, shift = right.at, left.at - right.at
    end = min(len(other), len(left.text) - shift)
    step = 1 << 12
    while at + step <= end and starts_with(other[at : at + step], at + shift):
        at += step
        step *= 2
    while step > 16:
        step //= 2
        if at + step <= end and starts_with(other[at : at + step], at + shift):
            at += step
    right.at = right.text.rfind(b"\n", right.at, at) + 1 or right.at
    left.at = right.at + shift
    while (stop := right.text.find(b"\n", right.at) + 1) and starts_with(other[right.at : stop], left.at):
        right.at, left.at = stop, stop + shift
    return right.at == len(other) or left.at == len(left.text)


def _leave_differing(left: _Side, right: _Side) -> None:
    """Leaves over the lines before the next ones that both have."""
    old_end, new_end = left.line_end(left.at), right.line_end(right.at)
    # The usual cases: one line was revised, removed or added.
    for old_next, new_next in ((old_end, new_end), (old_end, right.at), (left.at, new_end)):
        if left.text[old_next : old_next + _GLIMPSE] == right.text[new_next : new_next + _GLIMPSE] and (
            left.text.startswith(right.text[new_next : right.line_end(new_next)], old_next)
        ):
            left.leave(old_next - left.at)
            right.leave(new_next - right.at)
            return
    for reach in _REACHES:
        old, new = left.ahead(reach), right.ahead(reach)
        # Single lines meet by chance where they repeat or are shuffled. Two in a row rarely do.
        if shared := set(pairwise(new)).intersection(pairwise(old)):
            first, lines = next((index, lines) for index, lines in enumerate(pairwise(old)) if lines in shared)
            second = indexOf(pairwise(new), lines)
            old, new = (old[:first], new[:second]) if first or second else (old, new)
            break
    left.leave(sum(map(len, old)))
    right.leave(sum(map(len, new)))
