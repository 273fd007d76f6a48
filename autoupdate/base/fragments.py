"""Finds pieces of known texts in other text, whatever their case and however they are escaped."""

import html
import re
from bisect import bisect_right

Span = tuple[int, int]  # A start and an end, as in a slice.

_DEEPEST_ESCAPING = 5
_ESCAPE = re.compile(
    r"%(?:25)*(?P<byte>[0-9A-Fa-f]{2})"
    r"|(?P<entity>&#?\w{1,8};)"
    r"|(?P<code>(?:\\u[0-9A-Fa-f]{4}(?:\\u[Dd][C-Fc-f][0-9A-Fa-f]{2})?|\\x[0-9A-Fa-f]{2}|\\[nrt]))"
    r"|\\(?P<literal>[\W_])"
    r"""|(?P<quote>["'])(?P=quote)"""
)


class Fragments:
    """A piece counts from `shortest` characters on. A known text that is shorter than that counts when whole."""

    def __init__(self, shortest: int) -> None:
        self._shortest = shortest
        self._pieces: set[str] = set()
        self._short: set[str] = set()
        # Every piece holds a probe that starts at a multiple of the stride, so most of a text is never looked at.
        self._probe_length = shortest // 2
        self._stride = shortest - self._probe_length + 1
        self._probes: set[str] = set()

    def add(self, *texts: str) -> None:
        unescaped = [_ESCAPE.sub(_unescaped, text) for text in texts]
        for text in set(map(_folded, [*texts, *unescaped])):
            if len(text) >= self._shortest:
                self._pieces.update(piece for piece in _windows(text, self._shortest) if not piece.isspace())
                self._probes.update(_windows(text, self._probe_length))
            elif len(text) > self._probe_length + 1:
                self._short.add(text)

    def find(self, text: str, depth: int = _DEEPEST_ESCAPING) -> list[Span]:
        if not self._pieces and not self._short:
            return []
        spans = self._find_as_written(_folded(text))
        if depth and (plainer := _ESCAPE.sub(_unescaped, text)) != text:
            spans += _before_unescaping(text, self.find(plainer, depth - 1))
        return spans

    def _find_as_written(self, text: str) -> list[Span]:
        probes, length = self._probes, self._probe_length
        likely = [at for at in range(0, len(text), self._stride) if text[at : at + length] in probes]
        spans: list[Span] = []
        for at in likely:
            for start in range(max(at - self._stride + 1, 0), at + 1):
                end = start + self._shortest
                if text[start:end] not in self._pieces:
                    continue
                if spans and start <= spans[-1][1]:
                    spans[-1] = (spans[-1][0], end)
                else:
                    spans.append((start, end))
        for short in self._short.copy():  # Another thread may add one.
            if short in text:
                spans += [match.span() for match in re.finditer(re.escape(short), text)]
        return spans


def _windows(text: str, length: int) -> list[str]:
    return [text[start : start + length] for start in range(len(text) - length + 1)]


def _folded(text: str) -> str:
    """Of the same length, which is why İ goes first. In a URL's query a plus is a space."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("+", " ")


def _unescaped(escape: re.Match[str]) -> str:
    if escape["byte"]:
        return chr(int(escape["byte"], 16))
    if escape["entity"]:
        return html.unescape(escape["entity"])
    if escape["code"]:
        halves = escape["code"].encode().decode("unicode_escape")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return escape["literal"] or escape["quote"]


def _before_unescaping(text: str, spans: list[Span]) -> list[Span]:
    """Where spans of the unescaped text lie in `text`."""
    if not spans:
        return []
    ends, removed = [0], [0]  # For each escape: its end in the unescaped text, and all the length lost up to there.
    for escape in _ESCAPE.finditer(text):
        removed.append(removed[-1] + len(escape[0]) - len(_unescaped(escape)))
        ends.append(escape.end() - removed[-1])

    def original(position: int) -> int:
        return position + removed[bisect_right(ends, position) - 1]

    return [(original(start), original(end)) for start, end in spans]
