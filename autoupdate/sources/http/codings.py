"""Takes a body's content codings off, in bounded memory. A stream that ends early is an error in each of them."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from msgspec import Struct

from autoupdate.base.content import CHUNK
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import excerpt

Chunks = Iterator[bytes]
_NO_CODING = {"", "identity", "none", "binary", "7bit", "8bit", "chunked", "aws-chunked"}  # As servers misuse it.
_DEEPEST = 5


class Damaged(Exception):
    """The coded stream is cut off or corrupt."""


class _File(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _gunzip(chunks: Chunks) -> Chunks:
    try:
        with gzip.GzipFile(fileobj=_File(chunks), mode="rb") as file:
            while chunk := file.read1(CHUNK):
                yield chunk
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise Damaged from None


def _unzstd(chunks: Chunks) -> Chunks:
    from compression import zstd

    try:
        with zstd.ZstdFile(_File(chunks)) as file:
            while chunk := file.read1(CHUNK):
                yield chunk
    except EOFError, zstd.ZstdError:
        raise Damaged from None


def _inflate(chunks: Chunks) -> Chunks:
    first = next(chunks, b"")
    has_header = len(first) > 1 and first[0] & 15 == 8 and int.from_bytes(first[:2]) % 31 == 0  # Some servers omit it.
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    try:
        for chunk in chain([first], chunks):
            while data := inflater.decompress(chunk, CHUNK):
                yield data
                chunk = inflater.unconsumed_tail
    except zlib.error:
        raise Damaged from None
    if not inflater.eof or inflater.unused_data:
        raise Damaged


def _unbrotli(chunks: Chunks) -> Chunks:
    import brotli  # type: ignore[import-untyped]

    decoder = brotli.Decompressor()
    try:
        for chunk in chunks:
            while data := decoder.process(chunk, output_buffer_limit=CHUNK):
                yield data
                chunk = b""
    except brotli.error:
        raise Damaged from None
    if not decoder.is_finished():
        raise Damaged


class _Coding(Struct, frozen=True):
    decode: Callable[[Chunks], Chunks]
    starts: tuple[bytes, ...] = (b"",)  # How such a stream can begin.
    endings: tuple[str, ...] = ()  # Of files that are themselves in this form.

    def may_begin(self, first: bytes) -> bool:
        """Also if the stream was cut off within its first bytes."""
        return any(start.startswith(first[: len(start)]) for start in self.starts)


_GZIP = _Coding(_gunzip, (b"\x1f\x8b",), (".gz", ".tgz"))
_ZSTD_STARTS = (b"\x28\xb5\x2f\xfd", *(bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)))
_CODINGS = {
    "gzip": _GZIP,
    "x-gzip": _GZIP,
    "zstd": _Coding(_unzstd, _ZSTD_STARTS, (".zst", ".tzst")),
    "deflate": _Coding(_inflate),
    "br": _Coding(_unbrotli),
}


def is_packed(name: str) -> bool:
    """Whether a file of this name is itself compressed in a way that is also a content coding."""
    return any(name.lower().endswith(coding.endings) for coding in _CODINGS.values())


def decoded(chunks: Chunks, header: str, origin: str, name: str = "") -> Chunks:
    """`header` is Content-Encoding. The compression that a file called `name` has of its own stays."""
    layers = [label.strip() for label in header.lower().split(",") if not _says_nothing(label.strip())]
    if len(layers) > _DEEPEST or any(layer not in _CODINGS for layer in layers):
        raise UpdateError(
            f"{origin} sent its body in the content coding {excerpt(header, 40)!r}, which we can't decode. "
            "Ask for none with `headers: {Accept-Encoding: identity}`."
        )
    while layers:
        coding = _CODINGS[layers.pop()]
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        is_the_files_own = not layers and name.lower().endswith(coding.endings) and not _is_packed_twice(coding, first)
        if coding.may_begin(first) and not is_the_files_own:  # Some servers label plain data as gzip.
            chunks = coding.decode(chunks)
    return chunks


def _says_nothing(label: str) -> bool:
    if label in _CODINGS:
        return False
    with suppress(LookupError, ValueError):
        return codecs.lookup(label).name.startswith(("utf-", "iso8859", "cp", "ascii"))  # A misplaced character set.
    return label in _NO_CODING


def _is_packed_twice(coding: _Coding, first: bytes) -> bool:
    with suppress(Damaged):
        return next(coding.decode(iter([first])), b"").startswith(coding.starts)
    return False
