"""The registry of formats. Adding one takes a module in this folder and a line here."""

from pathlib import PurePosixPath

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.file_names import suffix
from autoupdate.tables.formats import columnar, delimited, geo, json, plain, sqlite, statistical, workbook, xml
from autoupdate.tables.formats.format import Format

# Where the name doesn't settle it, the first to recognise a file reads it.
_FORMATS = (
    columnar.PARQUET,
    columnar.FEATHER,
    workbook.WORKBOOK,
    geo.MAP_LAYERS,
    sqlite.SQLITE,
    statistical.STATA,
    statistical.SPSS,
    statistical.SAS,
    json.JSON,
    json.JSON_LINES,
    xml.XML,
    delimited.CSV,
    plain.TEXT,
)
FORMATS = {format.name: format for format in _FORMATS}
_BY_ENDING = {ending: format for format in _FORMATS for ending in format.endings}


def format_named(name: str) -> Format | None:
    """The format that a file's name promises."""
    return _BY_ENDING.get(suffix(name))


def promised_format(file: DataFile) -> Format | None:
    """The format of tables that the user or the name promises. In an archive, each member's name comes first."""
    named = format_named(file.name)
    named = None if named is plain.TEXT else named
    told = FORMATS[file.rules.read.format] if file.rules.read.format else None
    return (named or told) if file.is_member else (told or named)


def format_of(file: DataFile) -> Format:
    """The format that reads a file."""
    if PurePosixPath(file.name).name.startswith("._"):  # macOS keeps a file's attributes under this name.
        return plain.TEXT
    promised = promised_format(file)
    if promised and (promised.name == file.rules.read.format or promised.recognise(file)):
        return promised
    if file.ending in plain.DOCUMENTS:
        return plain.TEXT
    if found := next((format for format in _FORMATS if format.recognise(file)), None):
        return found
    # What is left of a table may be too little to recognise.
    was_table = file.previous and file.is_text and format_of(file.previous) is delimited.CSV
    return promised or (delimited.CSV if was_table else plain.TEXT)
