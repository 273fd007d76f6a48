"""The cells of an xlsx or ods file as they are written. calamine rounds long integers, and drops much else."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

Cell = tuple[str, Any]  # Its value; and its type, formula and number format.
Rows = Iterator[tuple[int, dict[int, Cell]]]  # The filled cells by column, of each row that has some. All count from 0.

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUES = ("value", "date-value", "time-value", "boolean-value", "string-value")


@lru_cache(maxsize=1 << 14)
def column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def written_sheets(package: zipfile.ZipFile) -> Iterator[tuple[str, Rows]]:
    return ods_sheets(package) if "content.xml" in package.namelist() else _xlsx_sheets(package)


def sheet_parts(package: zipfile.ZipFile) -> dict[str, str]:
    """Where in an xlsx file each sheet is, by its name."""
    targets = {link.get("Id"): link.get("Target", "") for link in _tree(package, "xl/_rels/workbook.xml.rels")}
    parts = {}
    for sheet in _tree(package, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet"):
        (link,) = (text for key, text in sheet.items() if key.endswith("}id"))
        parts[sheet.get("name", "")] = posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")
    return parts


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _tree(package: zipfile.ZipFile, part: str) -> Element:
    return ElementTree.fromstring(package.read(part)) if part in package.namelist() else Element("none")


def _ended(package: zipfile.ZipFile, part: str, name: str) -> Iterator[Element]:
    """The elements of one name, each emptied after its turn."""
    if part in package.namelist():
        with package.open(part) as file:
            for _, element in ElementTree.iterparse(file):
                if element.tag.endswith("}" + name):
                    yield element
                    element.clear()


def _xlsx_sheets(package: zipfile.ZipFile) -> Iterator[tuple[str, Rows]]:
    strings = ["".join(item.itertext()) for item in _ended(package, "xl/sharedStrings.xml", "si")]
    styles = _tree(package, "xl/styles.xml")
    codes = {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind("{*}numFmts/{*}numFmt")}
    numbers = [style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf")] or ["0"]
    formats = [codes.get(number) or int(number) for number in numbers]
    counts_from_1904 = any(
        entry.get("date1904") in ("1", "true") for entry in _tree(package, "xl/workbook.xml").iterfind("{*}workbookPr")
    )

    def content(cell: Element) -> Cell | None:
        kind, value, formula = cell.get("t", "n"), cell.findtext("{*}v") or "", cell.findtext("{*}f")
        if kind == "s" and value:
            kind, value = "str", strings[int(value)]
        elif kind == "inlineStr":
            kind, value = "str", "".join(text for part in cell.iterfind("{*}is") for text in part.itertext())
        elif kind == "n" and value and not re.fullmatch(r"-?\d{16,}", value):  # Programs spell one number in many ways.
            value = repr(float(value)).removesuffix(".0")
        shown_as = (formats[int(cell.get("s", 0))], counts_from_1904) if kind in ("n", "d") else None
        return (value, (kind, formula, shown_as)) if value or formula is not None else None

    def rows(part: str) -> Rows:
        number = -1
        for row in _ended(package, part, "row"):
            number = int(row.get("r", number + 2)) - 1
            cells, column = {}, -1
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_number(letters) if letters else column + 1
                if found := content(cell):
                    cells[column] = found
            if cells:
                yield number, cells

    return ((title, rows(part)) for title, part in sheet_parts(package).items())


def ods_sheets(package: zipfile.ZipFile) -> Iterator[tuple[str, Rows]]:
    with package.open("content.xml") as file:
        events = ElementTree.iterparse(file, ("start", "end"))
        for event, element in events:
            if event == "start" and element.tag == f"{_TABLE}table":
                yield element.get(f"{_TABLE}name", ""), _ods_rows(events)


def _ods_rows(events: Iterator[tuple[str, Any]]) -> Rows:
    number = 0
    for event, element in events:
        if event == "end" and element.tag == f"{_TABLE}table":
            return
        if event == "end" and element.tag == f"{_TABLE}table-row":
            cells, column = {}, 0
            for cell in element:
                repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if found := _ods_content(cell):
                    cells.update(dict.fromkeys(range(column, column + min(repeats, 1 << 14)), found))
                column += repeats
            repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            if cells:
                yield from ((number + step, cells) for step in range(repeats))
            number += repeats
            element.clear()


def _ods_content(cell: Element) -> Cell | None:
    """An ods cell holds the text that it shows. Its units stand for the number format."""
    shown = "\n".join(map(_ods_text, cell))
    value = next((text for name in _ODS_VALUES if (text := cell.get(_OFFICE + name)) is not None), None)
    facts = [cell.get(name) for name in (f"{_OFFICE}value-type", f"{_OFFICE}currency", f"{_TABLE}formula")]
    if value is None:
        return (shown, facts) if shown or facts[2] else None
    return value, (facts, re.sub(r"[-\d.,\s]", "", shown))


def _ods_text(element: Element) -> str:
    """Spaces, tabs and line breaks are elements, which stand here as their names and counts."""
    name = local_name(element)
    mark = f"<{name}{''.join(element.attrib.values())}>" if name in ("s", "tab", "line-break") else ""
    return mark + (element.text or "") + "".join(_ods_text(child) + (child.tail or "") for child in element)
