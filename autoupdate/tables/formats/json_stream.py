"""Walks a JSON file of any size, and loses nothing on the way.

A number stays the bytes that were written, so nothing rounds it. An object is a tuple of pairs, so no key is lost.
"""

import json
import re
from collections.abc import Iterator
from json.encoder import encode_basestring
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

from autoupdate.tables.table import reading
from autoupdate.tables.text import encoding_of

Place = tuple[str | int, ...]
Part = tuple[Place, int | None, Any]  # An array's place, an index and that item; or a value's place, None and it.

_DEEPEST_ARRAY = 4
_LARGEST_VALUE = 1 << 29
_SPACE = re.compile(r"[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_NESTED_RECORDS = re.compile(r"\[\s*\{")
_decode = json.JSONDecoder(
    parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode, object_pairs_hook=tuple, strict=False
).raw_decode


def walk(path: Path, name: str, *, lines: bool = False) -> Iterator[Part]:
    """Every part of the document, in file order. JSON Lines count as the items of one array."""
    with reading(name, "JSON"), path.open(encoding=encoding_of(path), errors="surrogateescape", newline="") as file:
        cursor = _Cursor(file)
        if lines or cursor.holds_lines():
            index = 0
            while cursor.peek():
                yield (), index, cursor.value()
                index += 1
        else:
            yield from cursor.parts(())
            cursor.take("")


def to_text(value: Any) -> str:
    """Compact JSON with sorted keys: equal text means equal content."""
    match value:
        case str():
            return encode_basestring(value)
        case bytes():
            return value.decode()
        case list():
            return f"[{','.join(map(to_text, value))}]"
        case tuple():
            pairs = sorted(value, key=itemgetter(0))
            return "{" + ",".join(f"{encode_basestring(key)}:{to_text(item)}" for key, item in pairs) + "}"
    return json.dumps(value)


class _Cursor:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        if len(rest) > _LARGEST_VALUE:
            raise MemoryError
        more = self._file.read(max(1 << 20, len(rest)))
        self._text, self._at = rest + more, 0
        return bool(more)

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, *expected: str) -> str:
        mark = self.peek()
        if mark not in expected:
            raise ValueError("unexpected character")
        self._at += 1
        return mark

    def value(self) -> Any:
        """Decodes the value that starts at the cursor, reading on if the buffer ends inside it."""
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut_short and self._read_more()):
                    raise
                continue
            length = end - self._at
            if end < len(self._text) - 2 or not self._read_more():  # "1" may be the start of "1e+5".
                self._at += length
                return value

    def holds_lines(self) -> bool:
        """Whether a whole object on the first line is followed by another."""
        if self.peek() != "{":
            return False
        first, _, rest = self._text[self._at :].partition("\n")
        try:
            return rest.lstrip().startswith("{") and bool(_decode(first))
        except json.JSONDecodeError:
            return False

    def parts(self, place: Place) -> Iterator[Part]:
        mark = self.peek()
        if mark == "[":
            yield from self._items(place)
        elif mark == "{" and len(place) < _DEEPEST_ARRAY:
            yield from self._fields(place)
        else:
            yield place, None, self.value()

    def _fields(self, place: Place) -> Iterator[Part]:
        self.take("{")
        if self.peek() == "}":
            self.take("}")
            yield place, None, ()
            return
        seen: dict[str, int] = {}
        while True:
            if self.peek() != '"':
                raise ValueError("expected a key")
            key = self.value()
            self.take(":")
            repeats = seen[key] = seen.get(key, -1) + 1
            yield from self.parts((*place, f"{key}\0{repeats}" if repeats else key))
            if self.take(",", "}") == "}":
                return

    def _items(self, place: Place) -> Iterator[Part]:
        self.take("[")
        if self.peek() == "]":
            self.take("]")
            yield place, None, []
            return
        index = 0
        while True:
            if not place and index == 1 and _NESTED_RECORDS.match(self._text, self._at):  # [paging, [records]]
                yield from self._items((index,))
            else:
                yield place, index, self.value()
            index += 1
            if (comma := _COMMA.match(self._text, self._at)) and comma.end() < len(self._text):
                self._at = comma.end()
            elif self.take(",", "]") == "]":
                return
            else:
                self.peek()
