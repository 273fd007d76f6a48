"""YAML as a tree that remembers where each value stands in the text.

Scalars stay text, since YAML's own guesses would turn `no` into false and some MD5s into numbers.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

import yaml
from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit

Place = tuple[str | int, ...]
_ABSENT = object()
_NULL = re.compile(r"|~|null|Null|NULL")


class Bare(str):
    """A scalar written without quotes. Writing it back the same way keeps its type."""


class Node(Struct, eq=False):
    kind: Literal["scalar", "sequence", "mapping", "alias"]
    start: int
    end: int
    line: int
    column: int
    text: str = ""
    style: str = ""  # A scalar's quote or block sign, or "flow" for a collection in brackets.
    children: list[Node] = []  # A mapping's keys and values alternate.
    target: Node | None = None
    weight: int = 1  # How many nodes it stands for once aliases are expanded.

    @property
    def actual(self) -> Node:
        return self.target or self

    @property
    def entries(self) -> list[tuple[Node, Node]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True)) if self.kind == "mapping" else []

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def value(self) -> Any:
        node = self.actual
        if node.kind == "scalar":
            if node.style:
                return node.text
            return None if _NULL.fullmatch(node.text) else Bare(node.text)
        if node.kind == "sequence":
            return [child.value() for child in node.children]
        inherited = {key: value for route in node._merged()[::-1] for key, value in route[-1].value().items()}
        return inherited | {key.actual.text: value.value() for key, value in node.entries if key.text != "<<"}

    def route(self, place: Place) -> list[Node]:
        """The nodes passed on the way to a place, through aliases and merges. Empty if nothing is there."""
        if not place:
            return [self]
        if self.target:
            steps, rest = [[self.target]], place
        elif self.kind == "sequence":
            steps, rest = [[child] for index, child in enumerate(self.children) if index == place[0]], place[1:]
        elif own := [[value] for key, value in self.entries if key.actual.text == place[0]]:
            steps, rest = own, place[1:]
        else:
            steps, rest = [route for route in self._merged() if route[-1].route(place[:1])][:1], place
        for step in steps:
            if tail := step[-1].route(rest):
                return [self, *step[:-1], *tail]
        return []

    def _merged(self) -> list[list[Node]]:
        """The route to each mapping that `<<` brings in."""
        routes = []
        for key, value in self.entries:
            if key.text == "<<":
                routes += [[value, child] for child in value.children] if value.kind == "sequence" else [[value]]
        return [route for route in routes if route[-1].actual.kind == "mapping"]


class Document:
    def __init__(self, path: str, source: bytes) -> None:
        Limit.MAX_YAML_BYTES.check(len(source), path)
        self.path = path
        self.source = source
        try:
            self.text = source.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = source.count(b"\n", 0, error.start) + 1
            where = f"{path}:{line}" if error.start else path  # From its first byte, it is the whole file.
            raise UpdateError(f"{where}: not UTF-8, so DVC can't read it. Save it as UTF-8.") from None
        self.root = self._parse()
        self.data: dict[str, Any] = self.root.value()

    def get(self, *place: str | int) -> Any:
        """The value is part of `data`, so it is for reading only."""
        value = self._at(place)
        return None if value is _ABSENT else value

    def has(self, *place: str | int) -> bool:
        return self._at(place) is not _ABSENT

    def _at(self, place: Place) -> Any:
        value: Any = self.data
        for step in place:
            if isinstance(value, dict):
                value = value.get(step, _ABSENT)
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                value = value[step]
            else:
                return _ABSENT
        return value

    def where(self, *place: str | int) -> str:
        """`file:line` of a place, or of the nearest one above it."""
        while not (route := self.root.route(place)):
            place = place[:-1]
        keys = [key for key, value in route[-2].entries if value is route[-1]] if len(route) > 1 else []
        return f"{self.path}:{(keys or route)[-1].line}"

    def _parse(self) -> Node:
        stream = Node("sequence", 0, 0, 1, 0)
        open_nodes = [stream]
        anchors: dict[str, Node] = {}
        unfinished: dict[Node, str] = {}  # An anchor counts only once its node is whole, which rules out cycles.
        try:
            for event in yaml.parse(self.text, Loader=yaml.CBaseLoader):
                if isinstance(event, yaml.NodeEvent):
                    node = self._begin(event, anchors)
                    open_nodes[-1].children.append(node)
                    if event.anchor and not node.target:
                        unfinished[node] = event.anchor
                    if isinstance(event, yaml.CollectionStartEvent):
                        open_nodes.append(node)
                        Limit.MAX_YAML_DEPTH.check(len(open_nodes), self.path)
                        continue
                elif isinstance(event, yaml.CollectionEndEvent):
                    node = open_nodes.pop()
                    self._finish(node, event)
                else:
                    continue
                if node in unfinished:
                    anchors[unfinished.pop(node)] = node
                open_nodes[-1].weight += node.weight
                if open_nodes[-1].weight > 1000:
                    Limit.MAX_YAML_NODES.check(open_nodes[-1].weight, self.path)
        except yaml.YAMLError as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a control character")
            raise UpdateError(
                f"{self.path}:{mark.line + 1 if mark else 1}: not valid YAML ({problem}). "
                "Check the indentation, and quote values that hold `: ` or start with `*`, `@` or `{`."
            ) from None
        documents = [node for node in stream.children if node.kind != "scalar" or node.text]
        if len(documents) != 1 or documents[0].kind != "mapping":
            raise UpdateError(f"{self.path}:1: must be one YAML mapping, with keys such as `meta` and `outs`.")
        return documents[0]

    def _begin(self, event: Any, anchors: dict[str, Node]) -> Node:
        start = event.start_mark
        node = Node("scalar", start.index, event.end_mark.index, start.line + 1, start.column)
        if isinstance(event, yaml.ScalarEvent):
            node.text, node.style = event.value, event.style or ""
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UpdateError(f"{self.path}:{node.line}: *{event.anchor} names no earlier anchor. Quote it.")
            node.kind, node.target = "alias", anchors[event.anchor]
            node.weight = node.target.weight
        else:
            node.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
            node.style = "flow" if event.flow_style else ""
        return node

    def _finish(self, node: Node, event: Any) -> None:
        node.end = event.end_mark.index if node.style else node.children[-1].end
        seen = set()
        for key, _ in node.entries:
            if key.actual.text in seen:
                raise UpdateError(f"{self.path}:{key.line}: `{key.actual.text}` appears twice. Keep one.")
            seen.add(key.actual.text)
