"""Keeps text from the data inert, wherever it is shown."""

import json
import re
from typing import Any

# Controls, line separators, the marks that reverse the direction of text, and lone surrogates.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COMMAND = re.compile(r"(?<=:)(?=:\s*[A-Za-z])|(?<=##)(?=\[)|(?<=##)(?=vso\[)")
_MARKER = re.compile(r"(?i)<!(?=--\s*/?\s*autoupdate)")


def plain(text: str) -> str:
    """For terminals and CI logs. Line breaks and tabs stay."""
    visible = _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _COMMAND.sub(r"\\", visible)


def inert_json(data: Any) -> str:
    # A CI runner takes "##[" for a command anywhere in a line.
    return json.dumps(data, indent=2, default=lambda time: time.isoformat()).replace("##[", "##\\u005b")


def one_line(text: str) -> str:
    return plain(text.replace("\n", "\\n").replace("\t", "\\t"))


def code(text: str) -> str:
    """A Markdown code span, in which nothing is a mention, link or tag. It is safe in a table cell too."""
    inside = _without_markers(one_line(text)).replace("|", "\\|")
    fence = _fence(inside, 1)
    pad = " " if inside.strip() and (inside[0] in "` " or inside[-1] in "` ") else ""
    return f"{fence}{pad}{inside or ' '}{pad}{fence}"


def block(text: str, language: str = "text") -> str:
    inside = _without_markers(plain(text.replace("\r\n", "\n"))).rstrip("\n")
    fence = _fence(inside, 3)
    return f"{fence}{language}\n{inside}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _without_markers(text: str) -> str:
    return _MARKER.sub(r"<!\\", text)
