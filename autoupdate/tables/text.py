"""Bytes to text."""

from collections.abc import Iterator
from pathlib import Path

BLOCK = 1 << 18


def head(path: Path, size: int = 1 << 16) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        while block := file.read(BLOCK):
            yield block


def encoding_of(path: Path) -> str:
    """UTF-8, UTF-16 or Windows-1252. A wider choice would read two versions of one file in two ways."""
    with path.open("rb") as file:
        while (sample := file.read(BLOCK)) and sample.isascii():
            pass
        sample += file.readline(BLOCK)
    if not sample:
        return "utf-8-sig"

    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False)
    best = match.best()
    return best.encoding if best and best.encoding != "utf_8" else "utf-8-sig"
