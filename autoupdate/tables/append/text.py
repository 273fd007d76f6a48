"""Writes an appended CSV or JSON file in the manner of its previous version."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.tables.append.edits import Editor
from autoupdate.tables.cells import Number, as_json
from autoupdate.tables.engine import Session
from autoupdate.tables.formats.delimited import DelimitedFile, sniff
from autoupdate.tables.formats.json_stream import Part, Place, walk
from autoupdate.tables.header import ROWS_NEEDED, find_heading
from autoupdate.tables.kinds import Kind, kind_of
from autoupdate.tables.table import Table
from autoupdate.tables.text import bom_size
from autoupdate.tables.unpack import inner_name
from autoupdate.tables.write_text import delimited_lines, json_array, json_lines, open_text, write_text


def write_delimited(previous: Path, new: Path, target: Path, name: str, session: Session) -> None:
    """Rows that stay keep their bytes. New ones take on the delimiter, column order, line end and encoding."""
    old_file, new_file = sniff(previous, inner_name(name)), sniff(new, inner_name(name))
    first = next(_as_written(old_file))[0]
    line_end = first[len(first.rstrip("\r\n")) :] or "\n"
    has_no_mark = old_file.encoding == "utf-8-sig" and not bom_size(previous)
    encoding = "utf-8" if has_no_mark else old_file.encoding
    try:
        with tempfile.TemporaryFile() as shelf, open_text(target, name, encoding, "surrogateescape") as file:
            editor = Editor(session, (row + line_end for row in _restyled(new_file, old_file)), shelf)
            for text, cells in _as_written(old_file):
                line = text if text.endswith(("\n", "\r")) else text + line_end
                file.write(editor.edited(line) if cells else line)
            file.writelines(editor.added())
    except UnicodeEncodeError:
        raise UpdateError(
            f"the new rows hold characters that {name}'s encoding, {encoding}, lacks. Convert the file to UTF-8."
        ) from None


def _as_written(file: DelimitedFile) -> Iterator[tuple[str, list[str]]]:
    """Each record's text and cells. Titles, the header and blank lines are no rows, so they get no cells."""
    first_row = find_heading(list(islice(file.records(), ROWS_NEEDED))).first_row
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in file.lines("surrogateescape"):
            taken.append(line)
            yield line

    for index, cells in enumerate(file.parse(lines())):
        yield "".join(taken), cells if index >= first_row and any(cells) else []
        taken.clear()


def _restyled(new: DelimitedFile, old: DelimitedFile) -> Iterator[str]:
    have, want = (find_heading(list(islice(file.records(), ROWS_NEEDED))).columns for file in (new, old))
    alike = (have, new.delimiter, new.quoted) == (want, old.delimiter, old.quoted)
    order = [have.index(column) for column in want]
    for text, cells in filter(itemgetter(1), _as_written(new)):
        if alike:
            yield text.rstrip("\r\n")
            continue
        cells += [""] * (len(have) - len(cells))
        row = [cells[index] for index in order] + cells[len(have) :]
        if old.quoted:
            yield from delimited_lines([[cell or None for cell in row]], old.delimiter)
        elif any(mark in cell for cell in row for mark in (old.delimiter, "\n", "\r")):
            raise UpdateError(f"{old.name} has no quoting, so a new cell can't hold a tab or line break. Remove it.")
        else:
            yield old.delimiter.join(row)


def write_json(
    previous: Path, new: Path, target: Path, name: str, session: Session, tables: tuple[Table, Table]
) -> None:
    """What surrounds the records, such as a GeoJSON collection, stays as it was."""
    old_table, new_table = tables
    lines = kind_of(inner_name(name)) is Kind.JSON_LINES
    new_parts = (part for part in walk(new, name, lines=lines) if _label(part[0]) == new_table.name)

    with tempfile.TemporaryFile() as shelf:
        editor = Editor(session, _items(new_parts), shelf)

        def records(parts: Iterable[Part]) -> Iterator[list[str]]:
            return ([text] for text in chain(map(editor.edited, _items(parts)), editor.added()) if text)

        def value(place: Place, parts: Iterator[Part]) -> Iterable[str]:
            if _label(place) == old_table.name:
                return json_array(records(parts))
            first = next(parts)
            if first[1] is None:
                return [as_json(_plain(first[2]))]
            return json_array([text] for text in _items(chain([first], parts)))

        old_parts = walk(previous, name, lines=lines)
        if lines:
            pieces = json_lines(records(old_parts))
        elif old_table.name:
            pieces = _object((place, value(place, parts)) for place, parts in groupby(old_parts, itemgetter(0)))
        else:
            pieces = json_array(records(old_parts))
        write_text(target, name, pieces)


def _label(place: Place) -> str:
    return ".".join(map(str, place))


def _items(parts: Iterable[Part]) -> Iterator[str]:
    return (as_json(_plain(item)) for _, index, item in parts if index is not None)


def _plain(value: Any) -> Any:
    """From the reader's spelling of objects and numbers to the writer's."""
    match value:
        case tuple():
            return {key: _plain(item) for key, item in value}
        case list():
            return list(map(_plain, value))
        case bytes():
            return Number(value.decode())
    return value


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
