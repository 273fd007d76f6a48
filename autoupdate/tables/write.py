"""Writes what a source fetched in the format that the file's name gives. The same values give the same bytes."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.tables.cells import as_json
from autoupdate.tables.file_names import suffix
from autoupdate.tables.formats import columnar, format_named, json
from autoupdate.tables.formats.delimited.dialect import DELIMITERS
from autoupdate.tables.formats.format import Format
from autoupdate.tables.write_text import Batch, json_array, json_lines, write_text

__all__ = ["DELIMITERS", "PARQUET", "format_of", "write_records", "write_rows"]

PARQUET = columnar.PARQUET.endings
_RECORD_LAYOUTS = {json.JSON.name: json_array, json.JSON_LINES.name: json_lines}


def format_of(name: str) -> str:
    """The ending that picks the writer, under any .gz."""
    _writable(name)
    return suffix(name.lower().removesuffix(".gz"))


def _writable(name: str) -> Format:
    format = format_named(name.lower().removesuffix(".gz"))
    if not (format and format.write) or (format is columnar.PARQUET and suffix(name) == ".gz"):
        raise UpdateError(
            f"can't write or append to a file like {name}. "
            "Its name must end in .csv, .tsv, .json or .jsonl, with or without .gz, or in .parquet."
        )
    return format


def write_rows(target: Path, name: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    write = _writable(name).write
    assert write
    write(target, name, columns, batches)


def write_records(target: Path, name: str, batches: Iterable[Sequence[Any]]) -> None:
    """JSON keeps each record as it is. A table gets a column for each field that any record has."""
    if layout := _RECORD_LAYOUTS.get(_writable(name).name):
        write_text(target, name, layout(list(map(as_json, batch)) for batch in batches))
        return
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:  # The columns are known only at the end.
        for batch in batches:
            records = list(map(_fields, batch))
            columns.update(dict.fromkeys(chain.from_iterable(records)))
            pickle.dump(records, spool)
            Limit.MAX_DOWNLOAD_BYTES.check(spool.tell(), name)
        end = spool.tell()
        spool.seek(0)

        def rows() -> Iterator[Batch]:
            while spool.tell() < end:
                yield [list(map(record.get, columns)) for record in pickle.load(spool)]

        write_rows(target, name, list(columns), rows())


def _fields(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {f"column {position}": value for position, value in enumerate(record, start=1)}
    return record if isinstance(record, dict) else {"value": record}
