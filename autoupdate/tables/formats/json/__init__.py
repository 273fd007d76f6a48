"""JSON, JSON Lines and GeoJSON. Every collection of records is a table, wherever it sits."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from autoupdate.tables.cells import as_json
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import JSON_LINES_ENDINGS
from autoupdate.tables.formats.format import Format
from autoupdate.tables.formats.json.collect import Collector
from autoupdate.tables.formats.json.same import pieces, rules_for
from autoupdate.tables.formats.json.stream import walk
from autoupdate.tables.pieces import Piece, differ_early, same_pieces
from autoupdate.tables.raw import blocks
from autoupdate.tables.same_text import same_text
from autoupdate.tables.table import Contents, reading
from autoupdate.tables.write_text import Batch, json_array, json_lines, write_text

Layout = Callable[[Iterable[Sequence[str]]], Iterator[str]]

_ENDINGS = (".json", ".geojson")
_START = re.compile(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*(\{\s*"|\[\s*["\d-]))')
_SPELLING = b" \t\r\n\xef\xbb\xbf"


def _recognise(file: DataFile, endings: tuple[str, ...]) -> bool:
    if file.ending in endings:
        return file.start.lstrip().startswith(("{", "["))
    return bool(_START.match(file.start))


def _read(file: DataFile, lines: bool) -> Contents:
    collector = Collector(file)
    with reading(file.name, "JSON"):
        return collector.collect(walk(file, lines=lines, shortcut=collector.shortcut))


def _same(old: DataFile, new: DataFile, lines: bool) -> bool:
    if same_text(old, new):
        return True
    if old.start.lstrip()[:1] != new.start.lstrip()[:1]:  # An array is not JSON Lines.
        return False
    rules = rules_for(old, partial(_read, lines=lines))

    def both() -> list[Iterator[Piece]]:
        return [pieces(walk(file, lines=lines), rules) for file in (old, new)]

    if not rules.ignores_cells and (differ_early(*both()) or not _may_match(old.utf8, new.utf8)):
        return False
    before, after = both()
    return same_pieces(before, after, rules.tolerance)


def _may_match(a: Path, b: Path) -> bool:
    """Equal content without escapes has equally many marks. Most changes show in that, which spares the parsing."""
    sizes = []
    for path in (a, b):
        sizes.append(0)
        for block in blocks(path):
            if b"\\" in block:
                return True
            sizes[-1] += len(block.translate(None, _SPELLING))
    return sizes[0] == sizes[1]


def _write(target: Path, name: str, columns: Sequence[str], batches: Iterable[Batch], layout: Layout) -> None:
    template = "{" + ",".join(as_json(column).replace("%", "%%") + ":%s" for column in columns) + "}"
    write_text(target, name, layout([template % tuple(map(as_json, row)) for row in batch] for batch in batches))


JSON = Format(
    "json",
    "JSON",
    _ENDINGS,
    partial(_recognise, endings=_ENDINGS),
    partial(_read, lines=False),
    partial(_same, lines=False),
    partial(_write, layout=json_array),
)
JSON_LINES = Format(
    "jsonl",
    "JSON Lines",
    JSON_LINES_ENDINGS,
    partial(_recognise, endings=JSON_LINES_ENDINGS),
    partial(_read, lines=True),
    partial(_same, lines=True),
    partial(_write, layout=json_lines),
)
