"""Bytes to text."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

BLOCK = 1 << 18
_ALL_BUT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
_SAMPLE = 1 << 15
_UNUSUAL = re.compile(rb"[\0\x80-\xff]")
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)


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


def unusual_text(path: Path) -> bytes:
    """The file from just before its first byte that is not plain ASCII. Empty if there is none."""
    for number, block in enumerate(blocks(path)):
        if (not block.isascii() or b"\0" in block) and (first := _UNUSUAL.search(block)):
            with path.open("rb") as file:
                file.seek(max(0, number * BLOCK + first.start() - 200))
                return file.read(_SAMPLE)
    return b""


def guess_encoding(sample: bytes) -> str:
    """Python's name for the encoding."""
    if not sample:
        return "ascii"
    import chardet

    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, prefer_superset=True)
    # A few accents fit several code pages about equally well, and the Western one is by far the commonest.
    best = max(guesses, key=lambda guess: guess["confidence"] * (2 if guess["encoding"] == "Windows-1252" else 1))
    return codecs.lookup(best["encoding"] or "utf-8").name.removesuffix("-sig")


def has_open_quote(path: Path) -> bool:
    """Whether some quoted cell spans lines."""
    carried = b""
    for block in blocks(path):
        if carried != b'"' and b'"' not in block:
            continue
        marks = (carried + block.translate(None, _ALL_BUT_QUOTES)).replace(b'""', b"")
        if b'"\n' in marks:
            return True
        carried = marks[-1:]
    return carried == b'"'
