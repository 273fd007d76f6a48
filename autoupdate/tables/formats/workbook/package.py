"""What an xlsx or ods file holds besides its cells, for sameness. Styling is not content."""

import hashlib
import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from autoupdate.tables.archives import Allowance
from autoupdate.tables.formats.workbook.written import local_name, sheet_parts
from autoupdate.tables.raw import BLOCK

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


def beyond_cells(package: zipfile.ZipFile, left_out: Collection[str]) -> Iterator[object]:
    """Links, names, merged cells and comments; and whole any part that we don't know. `left_out` names sheets."""
    skipped = {posixpath.basename(part) for title, part in sheet_parts(package).items() if title in left_out}
    for part in _parts(package):
        if part.startswith("xl/worksheets/") and posixpath.basename(part).removesuffix(".rels") in skipped:
            continue
        if re.fullmatch(r"xl/worksheets/[^/]*\.xml|xl/workbook\.xml|content\.xml", part):
            with package.open(part) as file:
                yield from _hidden_content(file)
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


def _hidden_content(file: IO[bytes]) -> Iterator[object]:
    for _, element in ElementTree.iterparse(file):
        tag = local_name(element)
        if tag in ("definedName", "annotation", "a", "hyperlink", "mergeCell"):
            target = [text for key, text in element.items() if key.endswith(("name", "ref", "location"))]
            yield tag, sorted(target), "".join(element.itertext())
        elif tag in ("row", "table-row"):
            element.clear()
