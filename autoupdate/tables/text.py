"""Bytes to text."""

import codecs
from collections.abc import Iterator
from pathlib import Path

BLOCK = 1 << 18
_ALL_BUT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf_16", "cp1252": "cp1252"}


def head(path: Path, size: int = 1 << 16) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def tail(path: Path, size: int = 1 << 16) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read()


def bom_size(path: Path) -> int:
    """Of UTF-8's byte order mark; 0 if the file has none."""
    return len(codecs.BOM_UTF8) if head(path, 3) == codecs.BOM_UTF8 else 0


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        while block := file.read(BLOCK):
            yield block


def encoding_of(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252. A wider choice would read two versions of one file in two ways."""
    with path.open("rb") as file:
        while (sample := file.read(BLOCK)) and sample.isascii():
            pass
        if more := file.read(BLOCK):  # Cut where neither UTF-8 nor UTF-16 is in the middle of a character.
            sample += more[: next((end for end in range(2, len(more), 2) if more[end - 1] < 128), None)]
    if not sample:
        return "utf-8-sig"

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=10, preemptive_behaviour=False)
    # We go by our own order: by looks, short UTF-8 often passes for Windows-1252.
    possible = {encoding for match in matches for encoding in match.could_be_from_charset}
    return next((codec for encoding, codec in _ENCODINGS.items() if encoding in possible), "utf-8-sig")


def has_open_quote(path: Path) -> bool:
    """Whether some quoted cell spans lines."""
    carried = b""
    for block in blocks(path):
        marks = (carried + block.translate(None, _ALL_BUT_QUOTES)).replace(b'""', b"")
        if b'"\n' in marks:
            return True
        carried = marks[-1:]
    return carried == b'"'
