"""CSV and JSON as we write them."""

import gzip
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from autoupdate.base.limits import Limit
from autoupdate.tables.cells import column_as_text
from autoupdate.tables.file_names import suffix

Batch = Sequence[Sequence[Any]]  # Some rows of typed values.


@contextmanager
def open_text(target: Path, name: str, encoding: str = "utf-8", errors: str = "backslashreplace") -> Iterator[TextIO]:
    """Compresses if `name` says so, with no time or file name in the gzip header."""
    with target.open("wb") as file:
        stream = gzip.GzipFile("", "wb", 6, file, mtime=0) if suffix(name) == ".gz" else file
        with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
            yield text


def write_text(target: Path, name: str, pieces: Iterable[str]) -> None:
    size = 0
    with open_text(target, name) as file:
        for piece in pieces:
            size += file.write(piece)
            Limit.MAX_DOWNLOAD_BYTES.check(size, name)


def delimited_lines(batch: Batch, delimiter: str) -> list[str]:
    """Null is nothing and empty text is `""`, as in PostgreSQL. The csv module can do that only by quoting all text."""
    columns = [_quoted(values, delimiter) for values in zip(*batch, strict=True)]
    return list(map(delimiter.join, zip(*columns, strict=True)))


def _quoted(values: Sequence[Any], delimiter: str) -> list[str]:
    def is_special(text: str) -> bool:
        return delimiter in text or '"' in text or "\n" in text or "\r" in text

    texts = column_as_text(values)
    if not is_special("".join(texts)) and (all(texts) or texts.count("") == values.count(None)):
        return texts

    def written(text: str, value: Any) -> str:
        is_empty_text = not text and value is not None
        return '"' + text.replace('"', '""') + '"' if is_empty_text or is_special(text) else text

    return list(map(written, texts, values, strict=True))


def json_lines(batches: Iterable[Sequence[str]]) -> Iterator[str]:
    return ("\n".join(batch) + "\n" for batch in batches if batch)


def json_array(batches: Iterable[Sequence[str]]) -> Iterator[str]:
    """One record a line."""
    yield "["
    for index, batch in enumerate(filter(None, batches)):
        yield (",\n" if index else "\n") + ",\n".join(batch)
    yield "\n]\n"
