"""Changes values in YAML text and nothing else: comments, order, quoting and line ends stay."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from autoupdate.base.errors import UpdateError
from autoupdate.snapshot.document import Bare, Document, Node, Place

REMOVE: Any = object()
Edits = Mapping[Place, Any]

_WORDS = re.compile(r"[\w/$][^\n#:]*(?::\S[^\n#:]*)*(?<!\s)")
_NUMBER_IN_YAML_1_2 = re.compile(r"[\d_.]+[eE][-+]?\d+|\d[\d_]*|0o[0-7]+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def edit(document: Document, edits: Edits) -> Document:
    for place, value in edits.items():
        document = _edit_one(document, place, value)
    return document


def move_under(document: Document, key: str, parent: str) -> Document:
    """Moves a top-level entry into another, with its comments where the layout allows."""
    plain = edit(document, {(parent, key): document.get(key), (key,): REMOVE})
    name, value = next(entry for entry in document.root.entries if entry[0].text == key)
    written = document.text[name.start : _line_end(document.text, _visible_end(document.text, value))]
    new_name, new_value = next(entry for entry in plain.root.route((parent,))[-1].entries if entry[0].text == key)
    indented = f"\n{' ' * new_name.column}".join(written.splitlines())
    with suppress(UpdateError):
        commented = _splice(plain, new_name.start, _visible_end(plain.text, new_value), indented)
        if commented.data == plain.data:
            return commented
    return plain


def _edit_one(document: Document, place: Place, value: Any) -> Document:
    expected = _with(document.data, place, value)
    if expected == document.data:
        return document
    while not isinstance(document.get(*place[:-1]), list if isinstance(place[-1], int) else dict):
        value = [value] if isinstance(place[-1], int) else {place[-1]: value}
        place = place[:-1]
    document = _unshare(document, place)
    # Each way of writing is read back, so an odd layout ends in an error and never in a damaged file.
    for start, end, replacement in _ways(document, place, value):
        with suppress(UpdateError):
            edited = _splice(document, start, end, replacement)
            if edited.data == expected:
                return edited
            if value is REMOVE and edited.has(*place):  # A merged mapping supplies the key too.
                return _edit_one(edited, place, value)
    name = ".".join(map(str, place))
    raise UpdateError(f"{document.where(*place)}: can't edit `{name}` safely. Write it as a plain `key: value` line.")


def _with(data: Any, place: Place, value: Any) -> Any:
    """`data` as it should read after the edit."""
    if not place:
        if isinstance(value, dict):
            return {key: _with(None, (), item) for key, item in value.items()}
        if isinstance(value, list):
            return [_with(None, (), item) for item in value]
        return json.dumps(value) if isinstance(value, int) else value
    key, rest = place[0], place[1:]
    if isinstance(key, int):
        items = list(data) if isinstance(data, list) else []
        if key >= len(items):
            return data if value is REMOVE else [*items, _with(None, rest, value)]
        return [*items[:key], _with(items[key], rest, value), *items[key + 1 :]]
    entries = data if isinstance(data, dict) else {}
    if value is REMOVE and key not in entries:
        return data
    if value is REMOVE and not rest:
        return {name: item for name, item in entries.items() if name != key}
    return entries | {key: _with(entries.get(key), rest, value)}


def _unshare(document: Document, place: Place) -> Document:
    """Spells out the aliases through which the edit would reach other values."""
    while True:
        found = document.root.route(place)
        route = found or document.root.route(place[:-1])
        touched = {*route, *(route[-1].walk() if found else ())}
        passed = route[:-1] if found else route
        aliases = [node for node in document.root.walk() if node.target in touched or (node.target and node in passed)]
        if not aliases:
            return document
        alias = next((node for node in aliases if node in passed), aliases[-1])
        document = _splice(document, alias.start, alias.end, _flow(alias.value()))


def _splice(document: Document, start: int, end: int, replacement: str) -> Document:
    text = document.text
    if "\r\n" in text:
        replacement = replacement.replace("\n", "\r\n")
    mark = codecs.BOM_UTF8 if document.source.startswith(codecs.BOM_UTF8) else b""
    return Document(document.path, mark + (text[:start] + replacement + text[end:]).encode())


def _ways(document: Document, place: Place, value: Any) -> Iterator[tuple[int, int, str]]:
    route = document.root.route(place)
    if not route:
        yield from _insertions(document.text, document.root.route(place[:-1])[-1], place[-1], value)
    elif value is REMOVE:
        yield from _removals(document.text, route[-2], route[-1])
    else:
        yield from _replacements(document.text, route[-2], route[-1], value)


def _replacements(text: str, parent: Node, node: Node, value: Any) -> Iterator[tuple[int, int, str]]:
    end, space = _visible_end(text, node), " " if node.start == node.end else ""
    key = next((key for key, item in parent.entries if item is node), None)
    if key and not parent.style:
        if isinstance(value, dict | list) and not node.style:
            yield key.start, end, _block(key.text, value, key.column)
        if node.style in ("|", ">") and isinstance(value, str):
            lines = "".join(f"\n{' ' * (key.column + 2)}{line}" if line else "\n" for line in value.splitlines())
            yield node.start, end, ("|" if value.endswith("\n") else "|-") + lines
    if node.kind == "scalar" and isinstance(value, str) and not isinstance(value, Bare):
        if node.style in ("'", '"'):
            yield node.start, end, _quoted(value, node.style)
        elif _DATE.fullmatch(node.text) and _DATE.fullmatch(value):
            yield node.start, end, value
    yield node.start, end, space + _flow(value, bool(parent.style))
    if key:
        yield key.start, end, f"{_flow(key.text)}: {_flow(value)}"


def _insertions(text: str, parent: Node, key: str | int, value: Any) -> Iterator[tuple[int, int, str]]:
    if parent.style:
        entry = _flow(value) if isinstance(key, int) else f"{_flow(key)}: {_flow(value)}"
        if parent.children:
            yield parent.children[-1].end, parent.children[-1].end, f", {entry}"
        yield parent.end - 1, parent.end - 1, entry
    elif parent.entries:
        keys = [name for name, _ in parent.entries]
        indent, entry = " " * keys[0].column, _block(str(key), value, keys[0].column)
        # DVC writes `path` last.
        if keys[-1].text != "path":
            end = _line_end(text, _visible_end(text, parent))
            yield end, end, f"\n{indent}{entry}"
        yield keys[-1].start, keys[-1].start, f"{entry}\n{indent}"


def _removals(text: str, parent: Node, node: Node) -> Iterator[tuple[int, int, str]]:
    index = parent.children.index(node)
    key, following = parent.children[index - 1], parent.children[index + 1 :]
    line_start, end = text.rfind("\n", 0, key.start) + 1, _visible_end(text, node)
    if len(parent.children) == 2:
        yield (parent.start, parent.end, "{}") if parent.style else (key.start, end, "{}")
        return
    if not parent.style and not text[line_start : key.start].strip():
        yield line_start, text.find("\n", end) + 1 or len(text), ""
    if following:
        yield key.start, following[0].start, ""
    else:
        yield parent.children[index - 2].end, end, ""


def _visible_end(text: str, node: Node) -> int:
    """A block scalar's own end lies after the blank lines that follow it."""
    return node.start + len(text[node.start : node.end].rstrip(" \r\n"))


def _line_end(text: str, position: int) -> int:
    found = re.compile(r"\r?\n").search(text, position)
    return found.start() if found else len(text)


def _block(key: str, value: Any, column: int) -> str:
    def lines(entries: dict[str, Any], indent: int) -> str:
        return f"\n{' ' * indent}".join(_block(name, item, indent) for name, item in entries.items())

    if value and isinstance(value, dict):
        return f"{_flow(key)}:\n{' ' * (column + 2)}{lines(value, column + 2)}"
    if value and isinstance(value, list) and all(item and isinstance(item, dict) for item in value):
        return f"{_flow(key)}:" + "".join(f"\n{' ' * column}- {lines(item, column + 2)}" for item in value)
    return f"{_flow(key)}: {_flow(value, in_brackets=False)}"


def _flow(value: Any, in_brackets: bool = True) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    fits = value.isprintable() and not (in_brackets and re.search(r"[,\[\]{}?]", value))
    if fits and (isinstance(value, Bare) or (_WORDS.fullmatch(value) and _reads_as_text(value))):
        return value
    return _quoted(value, "'")


def _reads_as_text(value: str) -> bool:
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, value, (True, False))
    return bool(tag.endswith(":str")) and not _NUMBER_IN_YAML_1_2.fullmatch(value)


def _quoted(value: str, quote: str) -> str:
    style = quote if value.isprintable() else '"'
    return yaml.safe_dump(str(value), default_style=style, allow_unicode=True, width=1 << 30).rstrip("\n")
