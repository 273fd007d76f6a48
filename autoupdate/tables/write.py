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
from autoupdate.tables.formats.write_parquet import write_parquet
from autoupdate.tables.kinds import suffix
from autoupdate.tables.write_text import Batch, delimited_lines, json_array, json_lines, write_text

DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".psv": "|"}
PARQUET = (".parquet", ".pq")
_JSON = {".json": json_array, ".geojson": json_array, ".jsonl": json_lines, ".ndjson": json_lines}


def format_of(name: str) -> str:
    """The ending that picks the writer, under any .gz."""
    ending = suffix(name.lower().removesuffix(".gz"))
    if ending not in (*DELIMITERS, *_JSON) and suffix(name) not in PARQUET:
        raise UpdateError(
            f"can't write or append to a file like {name}. "
            "Its name must end in .csv, .tsv, .json or .jsonl, with or without .gz, or in .parquet."
        )
    return ending


def write_rows(target: Path, name: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
    ending = format_of(name)
    if ending in PARQUET:
        write_parquet(target, name, columns, batches)
    elif ending in DELIMITERS:
        lines = (delimited_lines(batch, DELIMITERS[ending]) for batch in chain([[columns]], batches))
        write_text(target, name, ("\n".join(batch) + "\n" for batch in lines if batch))
    else:
        template = "{" + ",".join(as_json(column).replace("%", "%%") + ":%s" for column in columns) + "}"
        write_text(target, name, _JSON[ending]([template % tuple(map(as_json, row)) for row in b] for b in batches))


def write_records(target: Path, name: str, batches: Iterable[Sequence[Any]]) -> None:
    """JSON keeps each record as it is. A table gets a column for each field that any record has."""
    ending = format_of(name)
    if ending in _JSON:
        write_text(target, name, _JSON[ending](list(map(as_json, batch)) for batch in batches))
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
