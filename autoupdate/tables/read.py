"""Reads a file, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_of, promised_format
from autoupdate.tables.formats.delimited import CSV
from autoupdate.tables.formats.format import Format
from autoupdate.tables.formats.json import JSON, JSON_LINES
from autoupdate.tables.formats.plain import TEXT
from autoupdate.tables.formats.workbook import WORKBOOK
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.screening import refuse_non_data, screen_plain_file
from autoupdate.tables.table import Contents, Remark, Table, Unreadable
from autoupdate.tables.unpack import is_container, unpack

_ENCODING_NAMES = {"cp932": "Shift-JIS", "cp949": "EUC-KR", "cp874": "Windows-874"}


def files_in(path: Path, name: str, rules: Rules, scratch: Scratch, *, flat: bool = False) -> dict[str, DataFile]:
    """The plain files of one version, by name. They and their tables last as long as `scratch`."""
    paths = unpack(path, name, scratch, rules.ignore_members + rules.ignore_tables)
    is_member = is_container(path, name) or len(paths) > 1
    if is_member:  # Only for a lone file do these globs stand for its sheets.
        rules = replace(rules, ignore_members=())
    return {label: DataFile(label, file, scratch, rules, paths, is_member, flat) for label, file in paths.items()}


def read_new(file: DataFile, already_read: Contents | None = None) -> Contents:
    """Reads a version that no one has accepted yet, so it is asked whether it is data, and of the right kind."""
    refuse_non_data(file)
    contents = already_read or read(file)
    remarks = [*_format_remarks(file, contents), *contents.remarks]
    if format_of(file) is TEXT and not file.earlier_tables:
        remarks += screen_plain_file(file)
    if file.previous and file.is_recoded:
        before, after = (_encoding_name(version.encoding) for version in (file.previous, file))
        remarks.append(Remark("hold", "text", f"changed its encoding from {before} to {after}."))
    return replace(contents, remarks=remarks)


def read(file: DataFile) -> Contents:
    format = format_of(file)
    try:
        contents = format.read(file)
    except Unreadable:
        was_table = bool(file.earlier_tables)
        if promised_format(file) or format is TEXT or was_table or not file.is_text or file.start.startswith("<?xml"):
            raise
        return Contents()  # Text that only began like a table.
    if format is WORKBOOK:  # It opens only the sheets that count.
        return contents
    chosen = file.rules.chosen([table.name for table in contents.tables], file.name)
    left_out = [table for table in contents.tables if table.name not in chosen]
    return replace(contents, tables=[table for table in contents.tables if table.name in chosen], left_out=left_out)


@contextmanager
def read_table(path: Path, name: str, rules: Rules | None = None) -> Iterator[Table]:
    """The one table in a file, whose type `name` gives. Each call of its `rows` streams it afresh."""
    with Scratch() as scratch:
        files = files_in(path, name, rules or Rules(), scratch, flat=True)
        tables = [table for file in files.values() for table in read(file).tables]
        if len(tables) != 1:
            raise UpdateError(f"{name} must hold exactly one table, in a format such as CSV, but holds {len(tables)}.")
        yield tables[0]


def _format_remarks(file: DataFile, contents: Contents) -> list[Remark]:
    """The format that was found, against the one that the name promises and the one that the last version had."""
    found, promised = format_of(file), promised_format(file)
    previous = file.previous if file.previous and file.previous.ending == file.ending else None
    last = format_of(previous) if previous and not previous.is_blank else None
    if promised and not _is_same_family(found, promised):
        mismatch = f"holds {found.description}, though its name says {promised.description}"
        if last is found or (last is None and (file.ending, found) == (".xls", CSV)):  # Many servers export so.
            return [Remark("note", "format", f"{mismatch}.")]
        if last or not any(table.count != 0 for table in contents.tables):
            raise Unreadable(f"{file.name} {mismatch}. If that is meant, set read.format to {found.name}.")
        return [Remark("hold", "format", f"{mismatch}. If that is meant, set read.format to {found.name}.")]
    if last and file.earlier_tables and not _is_same_family(found, last):
        return [Remark("hold", "format", f"holds {found.description}; its last version held {last.description}.")]
    return []


def _is_same_family(one: Format, other: Format) -> bool:
    return one is other or {one.name, other.name} == {JSON.name, JSON_LINES.name}


def _encoding_name(encoding: str) -> str:
    return _ENCODING_NAMES.get(encoding) or encoding.upper().replace("CP125", "Windows-125").replace("_", "-")
