"""XML. An element that repeats, with attributes or children, is a record; from there on it is read as JSON is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any
from xml.parsers import expat

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.format import Format
from autoupdate.tables.formats.json.collect import Collector
from autoupdate.tables.formats.json.lossless import Part, Place, label
from autoupdate.tables.formats.json.same import pieces, rules_for
from autoupdate.tables.pieces import same_pieces
from autoupdate.tables.raw import blocks
from autoupdate.tables.same_text import same_text
from autoupdate.tables.table import Contents, reading

_ENDINGS = (".xml", ".gml", ".kml", ".rdf", ".rss", ".atom", ".gpx", ".svg")
_DEEPEST = 200
_NUMBER = re.compile(r"(?<![^ ,])(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![^ ,])")


def _recognise(file: DataFile) -> bool:
    return file.start.lstrip().startswith("<" if file.ending in _ENDINGS else "<?xml")


def _read(file: DataFile) -> Contents:
    if file.ending == ".svg":  # A picture has no records, but it must be whole.
        _Outline(file)
        return Contents()
    with reading(file.name, "XML"):
        contents = Collector(file).collect(_Walker(file).parts())
    tables = [replace(table, numbers=frozenset(), texts=frozenset(), empty_is_null=True) for table in contents.tables]
    return replace(contents, tables=tables)


def _same(old: DataFile, new: DataFile) -> bool:
    """Records don't show comments, prefixes or the order of their fields, so they decide only under `ignore`."""
    if same_text(old, new):
        return True
    if not new.rules.ignores_cells or new.ending == ".svg":
        return False
    rules = rules_for(old, _read)
    text = _with_numbers if rules.tolerance else str
    before, after = (pieces(_Walker(file, text).parts(), rules) for file in (old, new))
    return same_pieces(before, after, rules.tolerance)


def _with_numbers(text: str) -> list[str | bytes]:
    return [part.encode() if index % 2 else part for index, part in enumerate(_NUMBER.split(text))]


def _parse(file: DataFile, start: Any, end: Any, text: Any = None) -> Iterator[None]:
    """Calls the handlers, and pauses after each block. Nothing outside the file is ever loaded."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    if text:
        parser.SkippedEntityHandler = lambda name, _: text(f"&{name};")
    with reading(file.name, "XML"):
        for index, block in enumerate(blocks(file.utf8)):
            parser.Parse(block if index else block.lstrip())
            yield
        parser.Parse(b"", True)
        yield


@lru_cache(maxsize=1024)
def _local(name: str) -> str:
    return name.rpartition(":")[2]


class _Outline:
    """A first pass, for the places where elements repeat. A place leaves the root out."""

    def __init__(self, file: DataFile) -> None:
        self.repeated: set[Place] = set()
        self.structured: set[Place] = set()
        self._open: list[tuple[Place, set[str]]] = []
        for _ in _parse(file, self._start, lambda _: self._open.pop()):
            pass

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        place: Place = ()
        if len(self._open) > _DEEPEST:
            raise RecursionError
        if self._open:
            parent, siblings = self._open[-1]
            name = _local(tag)
            place = (*parent, name)
            if name in siblings:
                self.repeated.add(place)
            elif not siblings:
                self.structured.add(parent)
            siblings.add(name)
        if attributes:
            self.structured.add(place)
        self._open.append((place, set()))


class _Element(Struct):
    place: Place
    in_record: bool
    fields: list[tuple[str, Any]]
    lists: dict[str, list[Any]] = {}
    text: list[str] = []


class _Walker:
    def __init__(self, file: DataFile, convert: Callable[[str], Any] = str) -> None:
        self._file = file
        self._convert = convert
        outline = _Outline(file)
        earlier = {table.name for table in file.earlier_tables}
        self._repeated = outline.repeated | {place for place in outline.structured if place and label(place) in earlier}
        self._structured = outline.structured
        self._open: list[_Element] = []
        self._counts: Counter[Place] = Counter()
        self._ready: list[Part] = []

    def parts(self) -> Iterator[Part]:
        for _ in _parse(self._file, self._start, self._end, lambda text: self._open[-1].text.append(text)):
            yield from self._ready
            self._ready.clear()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else None
        place = (*parent.place, _local(tag)) if parent else ()
        in_record = bool(parent and parent.in_record) or place in self._repeated
        fields = [(_local(name), self._convert(text)) for name, text in attributes.items() if name[:5] != "xmlns"]
        self._open.append(_Element(place, in_record, fields))

    def _end(self, _: str) -> None:
        element = self._open.pop()
        place, text = element.place, "".join(element.text)
        if not element.in_record:
            self._ready += [((*place, f"@{name}"), None, value) for name, value in element.fields]
            self._ready.append((place, None, self._convert(text.strip())))
            return
        if place not in self._structured:
            value = self._convert(text)
        elif text.strip():
            value = (*element.fields, ("text", self._convert(text.strip())))
        else:
            value = tuple(element.fields) or None
        parent, name = self._open[-1], str(place[-1])
        if not parent.in_record:
            self._ready.append((place, self._counts[place], () if value is None else value))
            self._counts[place] += 1
        elif place not in self._repeated:
            parent.fields.append((name, value))
        elif name in parent.lists:
            parent.lists[name].append(value)
        else:
            parent.lists[name] = [value]
            parent.fields.append((name, parent.lists[name]))


XML = Format("xml", "XML", _ENDINGS, _recognise, _read, _same)
