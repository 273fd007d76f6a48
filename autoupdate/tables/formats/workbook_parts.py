"""What an xlsx or ods file holds besides the values of its cells, for sameness. Styling is not content."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from autoupdate.tables.archives import Allowance
from autoupdate.tables.text import BLOCK

_PACKAGING = re.compile(r"docProps/.*|meta\.xml|settings\.xml|Thumbnails/.*|.*/")
_REWRITTEN_ON_SAVE = re.compile(
    r"\[Content_Types\]\.xml|(xl/)?_rels/.*|xl/(theme|printerSettings)/.*|xl/(styles|calcChain|sharedStrings)\.xml"
    r"|xl/drawings/[^/]*\.vml|styles\.xml|META-INF/.*|manifest\.rdf|Configurations2/.*"
)


def same_package(a: Path, b: Path, name: str) -> bool:
    """Whether the parts are equal, but for who saved the file and when."""
    with zipfile.ZipFile(a) as old, zipfile.ZipFile(b) as new:
        Allowance(name).take_archive(old)
        Allowance(name).take_archive(new)
        parts = _parts(old)
        return (
            parts == _parts(new)
            and all(old.getinfo(part).CRC == new.getinfo(part).CRC for part in parts)
            and all(_digest(old, part) == _digest(new, part) for part in parts)
        )


def beyond_cells(path: Path) -> Iterator[object]:
    """Formulas, errors, long integers, links, names and comments; and whole any part that we don't know."""
    with zipfile.ZipFile(path) as package:
        for part in _parts(package):
            if re.fullmatch(r"xl/worksheets/[^/]*\.xml|xl/workbook\.xml|content\.xml", part):
                with package.open(part) as file:
                    yield from _hidden_content(file, part)
            elif part.startswith("xl/worksheets/_rels/"):
                yield from re.findall(rb'Target="(\w+:[^"]*)"', package.read(part))
            elif not _REWRITTEN_ON_SAVE.fullmatch(part):
                yield part, _digest(package, part)


def _parts(package: zipfile.ZipFile) -> list[str]:
    return sorted(part for part in package.namelist() if not _PACKAGING.fullmatch(part))


def _digest(package: zipfile.ZipFile, part: str) -> bytes:
    digest = hashlib.sha256()
    with package.open(part) as file:
        while block := file.read(BLOCK):
            digest.update(block)
    return digest.digest()


def _hidden_content(file: IO[bytes], part: str) -> Iterator[object]:
    for _, element in ElementTree.iterparse(file):
        tag = element.tag.rpartition("}")[2]
        if tag == "c":
            formula, value = element.findtext("{*}f"), element.findtext("{*}v") or ""
            kind = element.get("t", "n")
            # calamine shows every error as an empty cell, and rounds long integers.
            unseen = kind == "e" or (kind == "n" and len(value) > 15 and value.lstrip("-").isdecimal())
            if formula is not None or unseen:
                yield part, element.get("r"), formula, value if unseen else None
        elif tag == "table-cell":
            for key, text in element.items():
                if key.endswith("}formula") or (key.endswith("}value") and len(text) > 15):
                    yield text
        elif tag in ("definedName", "annotation", "a", "hyperlink", "mergeCell"):
            target = [text for key, text in element.items() if key.endswith(("name", "ref", "location"))]
            yield tag, sorted(target), "".join(element.itertext())
        elif tag in ("row", "table-row"):
            element.clear()
