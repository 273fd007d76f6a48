"""Stata, SPSS and SAS files, through the optional pyreadstat. Cells are the stored codes, not their labels."""

import importlib.util
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats.format import Format
from autoupdate.tables.pieces import same_tables
from autoupdate.tables.raw import head, tail
from autoupdate.tables.scratch import Spool
from autoupdate.tables.table import Contents, Remark, Table, reading

_SCRIPT = Path(__file__).with_name("statistical_child.py")
_TRANSPORT_RECORD = 80
# How a file starts, and the pyreadstat function that reads it.
_STATA = {rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0": "read_dta"}
_SPSS = {rb"\$FL[23]": "read_sav"}
_SAS = {rb"\0{12}\xc2\xea\x81\x60": "read_sas7bdat", rb"HEADER RECORD\*{7}LIB": "read_xport"}
_NO_EXTRA = Remark("note", "bytes", "was compared by bytes. To check its rows, install the stats extra.")


def _reader(file: DataFile, readers: dict[bytes, str]) -> str:
    start = head(file.path, 32)
    return next((reader for pattern, reader in readers.items() if re.match(pattern, start)), "")


def _lacks_its_end(file: DataFile, reader: str) -> bool:
    """The library reads what there is of these."""
    if head(file.path, 11) == b"<stata_dta>":
        return b"</stata_dta>" not in tail(file.path, 64)
    return reader == "read_xport" and file.size % _TRANSPORT_RECORD > 0


def _load(file: DataFile, readers: dict[bytes, str], description: str) -> tuple[Table, Any]:
    """The table, and all that the file says about its columns."""
    reader, spool = _reader(file, readers), Spool(file.scratch)
    with reading(file.name, description):
        if not reader or _lacks_its_end(file, reader):
            raise ValueError("wrong start or end")
        # In a process of its own, since a damaged file can crash the C library.
        lines = file.scratch.path()
        command = [sys.executable, "-P", _SCRIPT, reader, file.path, lines, file.rules.read.encoding or ""]
        about = json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)
    with lines.open("rb") as rows:
        while batch := rows.readlines(1 << 20):
            spool.add_lines(b"".join(batch), len(batch))
    types = about["readstat_variable_types"]
    table = Table(
        tuple(about["column_names"]),
        partial(spool.rows, len(about["column_names"])),
        source=spool.lines,
        count=spool.count,
        empty_is_null=True,
        numbers=frozenset(column for column, kind in types.items() if kind != "string"),
        texts=frozenset(column for column, kind in types.items() if kind == "string"),
    )
    return table, about


def _format(name: str, description: str, endings: tuple[str, ...], readers: dict[bytes, str]) -> Format:
    def read(file: DataFile) -> Contents:
        if _reader(file, readers) and not importlib.util.find_spec("pyreadstat"):
            return Contents(remarks=[_NO_EXTRA])
        return Contents([_load(file, readers, description)[0]])

    def same(old: DataFile, new: DataFile) -> bool:
        """These files can hold more than the library shows, so their tables decide only under `ignore`."""
        if not new.rules.ignores_cells:
            return False
        (before, old_about), (after, new_about) = (_load(file, readers, description) for file in (old, new))
        return old_about == new_about and same_tables([before], [after], new.rules)

    return Format(name, description, endings, lambda file: bool(_reader(file, readers)), read, same)


STATA = _format("stata", "a Stata file", (".dta",), _STATA)
SPSS = _format("spss", "an SPSS file", (".sav", ".zsav"), _SPSS)
SAS = _format("sas", "a SAS file", (".sas7bdat", ".xpt"), _SAS)
