"""Tells a web page, such as a login form or an error page, from the data that was expected."""

import re
from pathlib import Path

from autoupdate.tables.file_names import suffix
from autoupdate.tables.raw import head

_PRELUDE = re.compile(r"(?:\s|<!--.*?-->|<\?.*?\?>)*+", re.DOTALL)
_CERTAIN = re.compile(r"(?i)<(!doctype\s+html|html)[\s>]")
_LIKELY = re.compile(
    r"(?i)<(head|body|title|meta|link|script|style|form|div|center|h[1-6]|p|br|hr|pre|span|table|a|b|iframe|main|img"
    r"|section|header|noscript|input|font)[\s>/]"
)
_MARKUP = (".xml", ".svg", ".kml", ".gml", ".rdf", ".md", ".rst")  # These may well begin with such a tag.
_PAGE_ONLY = re.compile(r"(?i)type=[\"']?password|http-equiv=|<h1>\s*\d{3}\b|</head>\s*<body")


def is_web_page(path: Path, name: str) -> bool:
    if suffix(name) in (".html", ".htm", ".xhtml"):
        return False
    start = head(path)
    text = start.decode("utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    text = text[_PRELUDE.match(text).end() :]  # type: ignore[union-attr]
    if _CERTAIN.match(text):
        return True
    if not _LIKELY.match(text):
        return False
    if suffix(name) in _MARKUP:
        return bool(_PAGE_ONLY.search(text))
    return not _is_header_with_markup(text)


def _is_header_with_markup(text: str) -> bool:
    """A CSV file may begin `<b>Name</b>,Value`."""
    lines = text.splitlines()[:5]
    widths = {len(re.split(r"[,;\t]", line)) for line in lines}
    return len(lines) > 1 and len(widths) == 1 and widths != {1}
