"""The links on a page: in HTML, in a feed, or in an API's JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urldefrag, urljoin

import chardet

from autoupdate.sources.files.site import Link

_ADDRESS = re.compile(r"(?i)(https?|ftp)://\S+")
_NO_ADDRESS = ("#", "javascript:", "mailto:", "tel:", "data:")
_DECORATION = re.compile(r"stylesheet|icon|preload|preconnect|prefetch|manifest|canonical")


def links_in(page: bytes, url: str) -> list[Link]:
    text = page.decode(chardet.detect(page)["encoding"] or "utf-8", errors="replace")
    try:
        found = list(_in_json(json.loads(text)))
    except ValueError, RecursionError:
        parser = _Anchors()
        parser.feed(text)
        parser.close()
        found = [Link(address, " ".join("".join(words).split())) for address, words in parser.anchors]
        with suppress(ValueError):
            url = urljoin(url, parser.base)
    links = []
    for link in found:
        with suppress(ValueError):  # One malformed link doesn't spoil the page.
            links.append(Link(urldefrag(urljoin(url, link.url)).url, link.text))
    return links


def _in_json(value: Any, label: str = "") -> Iterator[Link]:
    """An address's text is the name or title of the object that holds it."""
    if isinstance(value, dict):
        label = str(value.get("name") or value.get("title") or "")
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _in_json(item, label)
    elif isinstance(value, str) and _ADDRESS.fullmatch(value):
        yield Link(value, label)


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.anchors: list[tuple[str, list[str]]] = []
        self.base = ""
        self._words: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: (value or "").strip() for name, value in attrs}
        address = attributes.get("url" if tag == "enclosure" else "href", "")
        if tag == "base":
            self.base = self.base or address
        elif tag in ("a", "area", "link", "enclosure") and not _DECORATION.search(attributes.get("rel", "")):
            self._words = []
            if address and not address.lower().startswith(_NO_ADDRESS):
                self.anchors.append((address, self._words if tag == "a" else [attributes.get("title", "")]))
        else:
            self._words.append(attributes.get("alt", " " if tag == "br" else ""))

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            self._words = []

    def handle_data(self, data: str) -> None:
        self._words.append(data)
