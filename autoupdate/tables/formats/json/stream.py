"""Walks a JSON file of any size, and loses nothing on the way."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TextIO

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.json.lossless import Packed, Part, Place, decode
from autoupdate.tables.formats.json.shapes import MEMBERS_NEEDED, is_keyed
from autoupdate.tables.table import reading

# Is offered a place, and the text of many records there as one array or object, or as lines. It may take them all, and
# then tells how many they were; those are not walked.
Shortcut = Callable[[Place, str], int]

_DEEPEST_ARRAY = 4
_WINDOW = 1 << 20
_LARGEST_VALUE = 1 << 29
_MOST_PAIRS = 5000
_WALKED_FIRST = 500
_SPACE = re.compile(r"[ \t\r\n]*")
_NESTED_RECORDS = re.compile(r"\[\s*\{")
_KEY = r'("(?:[^"\\]|\\.)*")\s*:\s*'
_NEXT_KEY = re.compile(rf"[{{,\s]*{_KEY}")
_OPENER = re.compile(rf"(?:{_KEY})?(\{{\s*{_KEY})")
_GAPS = {"[": re.compile(r"\}\s*,\s*"), "{": re.compile(rf"\}}\s*,\s*{_KEY}"), "": re.compile(r"\}\s*\n\s*")}
_CLOSING = {"[": "]", "{": "}", "": ""}


def walk(file: DataFile, *, lines: bool = False, shortcut: Shortcut | None = None) -> Iterator[Part]:
    """Every part of the document, in file order. JSON Lines count as the items of one array."""
    with reading(file.name, "JSON"), _open(file) as text:
        walker = _Walker(text, file, shortcut)
        if lines or walker.holds_lines():
            yield from walker.members((), "")
        else:
            yield from walker.parts(())
            walker.take("")


def holds_lines(file: DataFile) -> bool:
    with reading(file.name, "JSON"), _open(file) as text:
        return _Cursor(text).holds_lines()


def _open(file: DataFile) -> TextIO:
    return file.utf8.open(encoding="utf-8-sig", errors="surrogateescape", newline="")


class _Cursor:
    """A window on the text."""

    def __init__(self, text: TextIO) -> None:
        self._file = text
        self._text = ""
        self._at = 0

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        if len(rest) > _LARGEST_VALUE:
            raise MemoryError
        more = self._file.read(max(_WINDOW, len(rest)))
        self._text, self._at = rest + more, 0
        return bool(more)

    def _fill(self) -> None:
        if len(self._text) - self._at < _WINDOW // 2 and (more := self._file.read(_WINDOW)):
            self._text, self._at = self._text[self._at :] + more, 0

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, *expected: str) -> str:
        mark = self.peek()
        if mark not in expected:
            raise ValueError("unexpected character")
        self._at += len(mark)
        return mark

    def key(self) -> str:
        if self.peek() != '"':
            raise ValueError("expected a key")
        key = self.value()
        self.take(":")
        return str(key)

    def turns(self, opening: str) -> Iterator[None]:
        """Stops at the start of each member of an array or object; with no `opening`, at each line."""
        if not opening:
            while self.peek():
                yield
            return
        self.take(opening)
        if self.peek() == _CLOSING[opening]:
            self.take(_CLOSING[opening])
            return
        yield
        while self.take(",", _CLOSING[opening]) == ",":
            yield

    def value(self) -> Any:
        """Decodes the value at the cursor, reading on if the window ends inside it."""
        mark = self.peek()
        while True:
            try:
                value, end = decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if error.pos <= len(self._text) - 16 and not error.msg.startswith("Unterminated"):
                    raise
                if mark in ("[", "{") and len(self._text) - self._at > _WINDOW:
                    return self._large_value(mark)
                if not self._read_more():
                    raise
                continue
            length = end - self._at
            if end < len(self._text) - 2 or not self._read_more():  # "1" may be the start of "1e+5".
                self._at += length
                return value

    def _large_value(self, opening: str) -> Any:
        if opening == "[":
            return Packed(self.value() for _ in self.turns("["))
        pairs = ((self.key(), _packed_if_long(self.value())) for _ in self.turns("{"))
        first = tuple(islice(pairs, _MOST_PAIRS))
        return first if len(first) < _MOST_PAIRS else Packed(chain(first, pairs), is_object=True)

    def holds_lines(self) -> bool:
        """Whether a whole object on the first line is followed by another."""
        if self.peek() != "{":
            return False
        first, _, rest = self._text[self._at :].partition("\n")
        try:
            return rest.lstrip().startswith("{") and bool(decode(first))
        except json.JSONDecodeError:
            return False


def _packed_if_long(value: Any) -> Any:
    return Packed(value) if type(value) is list and len(value) > 100 else value


class _Walker(_Cursor):
    def __init__(self, text: TextIO, file: DataFile, shortcut: Shortcut | None) -> None:
        super().__init__(text)
        self._data_file = file
        self._shortcut = shortcut

    def parts(self, place: Place) -> Iterator[Part]:
        mark = self.peek()
        if mark == "[":
            yield from self.members(place, "[")
        elif mark != "{" or len(place) >= _DEEPEST_ARRAY:
            yield place, None, self.value()
        elif is_keyed(place, self._first_pairs(), self._data_file):
            yield from self.members(place, "{")
        else:
            seen: dict[str, int] = {}
            for _ in self.turns("{"):
                yield from self.parts((*place, _distinct(self.key(), seen)))
            if not seen:
                yield place, None, ()

    def members(self, place: Place, opening: str) -> Iterator[Part]:
        index, next_offer = 0, _WALKED_FIRST
        seen: dict[str, int] = {}
        for _ in self.turns(opening):
            if self._shortcut and index >= next_offer:
                if taken := self._offer(place, opening, self._shortcut):
                    index += taken
                    continue
                next_offer = index + 10 * _WALKED_FIRST
            if opening == "{":
                yield place, _distinct(self.key(), seen), self.value()
            elif opening and not place and index == 1 and self._at_nested_records():  # [paging, [records]]
                yield from self.members((index,), "[")
            else:
                yield place, index, self.value()
            index += 1
        if opening and not index:
            yield place, None, [] if opening == "[" else ()

    def _at_nested_records(self) -> bool:
        self.peek()
        return bool(_NESTED_RECORDS.match(self._text, self._at))

    def _first_pairs(self) -> list[tuple[str, Any]]:
        """Of the object at the cursor, as far as the window shows them. The cursor stays."""
        self._fill()
        pairs: list[tuple[str, Any]] = []
        at = self._at
        with suppress(json.JSONDecodeError):
            while len(pairs) < MEMBERS_NEEDED and (key := _NEXT_KEY.match(self._text, at)):
                value, at = decode(self._text, key.end())
                pairs.append((decode(key[1])[0], value))
        return pairs

    def _offer(self, place: Place, opening: str, shortcut: Shortcut) -> int:
        """Guesses where the window's last whole record ends. After a wrong guess the text won't parse."""
        self.peek()
        self._fill()
        if not (opener := _OPENER.match(self._text, self._at)):
            return 0
        start = min(len(self._text), self._at + _WINDOW // 2)  # Too little for a cell that a spool would abridge.
        for _ in range(20):
            start = self._text.rfind(opener[2], opener.end(), start)
            end = self._text.rfind("}", self._at, max(start, 0))
            if end > 0 and _GAPS[opening].fullmatch(self._text, end, start):
                taken = shortcut(place, f"{opening}{self._text[self._at : end + 1]}{_CLOSING[opening]}")
                self._at = end + 1 if taken else self._at
                return taken
            if start < 0:
                break
        return 0


def _distinct(key: str, seen: dict[str, int]) -> str:
    repeats = seen[key] = seen.get(key, -1) + 1
    return f"{key}\0{repeats}" if repeats else key
