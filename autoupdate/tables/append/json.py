"""Writes an appended JSON file. What surrounds the records, such as a GeoJSON collection, stays as it was."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.tables.append.edits import Editor
from autoupdate.tables.cells import as_json
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.engine import Session
from autoupdate.tables.formats import format_of
from autoupdate.tables.formats.json import JSON_LINES
from autoupdate.tables.formats.json.lossless import Part, Place, is_array, is_object, label, to_text
from autoupdate.tables.formats.json.stream import walk
from autoupdate.tables.write_text import json_array, json_lines, write_text


def write_json(
    previous: DataFile, new: DataFile, target: Path, name: str, session: Session, places: tuple[str, str]
) -> None:
    """`places` names the array of records in each file."""
    old_place, new_place = places
    old_parts, new_parts = (walk(file, lines=format_of(file) is JSON_LINES) for file in (previous, new))

    with tempfile.TemporaryFile() as shelf:
        editor = Editor(session, _items(part for part in new_parts if label(part[0]) == new_place), shelf)

        def records(parts: Iterable[Part]) -> Iterator[list[str]]:
            return ([text] for text in chain(map(editor.edited, _items(parts)), editor.added()) if text)

        def value(place: Place, parts: Iterator[Part]) -> Iterable[str]:
            if label(place) == old_place:
                return json_array(records(parts))
            first = next(parts)
            if first[1] is None:
                return [_as_written(first[2])]
            return json_array([text] for text in _items(chain([first], parts)))

        if format_of(previous) is JSON_LINES:
            pieces = json_lines(records(old_parts))
        elif old_place:
            pieces = _object((place, value(place, parts)) for place, parts in groupby(old_parts, itemgetter(0)))
        else:
            pieces = json_array(records(old_parts))
        write_text(target, name, pieces)


def _items(parts: Iterable[Part]) -> Iterator[str]:
    return (_as_written(item) for _, index, item in parts if index is not None)


def _as_written(value: Any) -> str:
    """Compact, with its keys in their own order."""
    if is_object(value):
        return "{" + ",".join(f"{as_json(key)}:{_as_written(item)}" for key, item in value) + "}"
    if is_array(value):
        return f"[{','.join(map(_as_written, value))}]"
    return to_text(value)


def _object(values: Iterable[tuple[Place, Iterable[str]]]) -> Iterator[str]:
    """Nests values, which come in file order, by their places."""
    inside: Place = ()
    for index, (place, pieces) in enumerate(values):
        if not place:
            raise UpdateError("can't append to records that sit in a list within a list. Store them as a plain list.")
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(inside, place[:-1], strict=False))))
        yield "}" * (len(inside) - shared) + ("," if index else "{")
        yield "{".join(f"{as_json(key)}:" for key in place[shared:])
        yield from pieces
        inside = place[:-1]
    yield "}" * len(inside) + "}\n"
