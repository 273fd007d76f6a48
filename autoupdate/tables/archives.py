"""Zip and tar archives and compressed files, one layer at a time."""

import bz2
import gzip
import lzma
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from autoupdate.base.limits import Limit
from autoupdate.tables.raw import BLOCK, head
from autoupdate.tables.table import Unreadable, reading

_DEFLATE64 = 9
_TAR_BLOCK = 512


class ArchivedFile(Struct, frozen=True):
    name: str
    size: int
    blocks: Callable[[], Iterator[bytes]]


class Allowance:
    """Counts what one snapshot unpacks to, nested archives included."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._bytes = self._members = 0

    def take(self, *, size: int = 0, members: int = 0) -> None:
        self._bytes += size
        self._members += members
        Limit.MAX_UNPACKED_BYTES.check(self._bytes, self._name)
        Limit.MAX_ARCHIVE_MEMBERS.check(self._members, self._name)

    def take_archive(self, archive: zipfile.ZipFile) -> None:
        """No member gives more than its declared size, so this can come first."""
        members = archive.infolist()
        self.take(size=sum(member.file_size for member in members), members=len(members))


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


def decompress(path: Path, name: str, ending: str, target: Path, allowance: Allowance) -> Path:
    with reading(name, ending), DECOMPRESSORS[ending](path) as source, target.open("wb") as copy:
        for block in _blocks(source):
            allowance.take(size=len(block))
            copy.write(block)
    return target


@contextmanager
def open_zip(path: Path, name: str, allowance: Allowance) -> Iterator[list[ArchivedFile]]:
    with reading(name, "a zip archive"), zipfile.ZipFile(path) as archive:
        allowance.take_archive(archive)
        members = archive.infolist()
        # Cut off after a stored inner archive, a zip would read as that one.
        if head(path, 4) == b"PK\3\4" and all(member.header_offset for member in members):
            raise ValueError("the index is another archive's")
        yield [
            ArchivedFile(member.filename, member.file_size, partial(_zipped, archive, member, path, name))
            for member in members
            if not member.is_dir()
        ]


def _zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, name: str) -> Iterator[bytes]:
    if member.flag_bits & 1:
        raise Unreadable(f"{name} is protected by a password. Unpack it in a script.")
    if member.compress_type == _DEFLATE64:
        yield from _inflated(path, member)
        return
    try:
        source = archive.open(member)
    except NotImplementedError:
        method = f"zip method {member.compress_type}"
        raise Unreadable(f"{name} is compressed with {method}, which we can't read. Unpack it in a script.") from None
    with source:
        yield from _blocks(source)


def _inflated(path: Path, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Deflate64, which Windows uses for large files and zipfile lacks."""
    from inflate64 import Inflater

    inflater, checksum, size = Inflater(), 0, 0
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)  # Past the name and the extra fields.
        for rest in range(member.compress_size, 0, -2048):  # Small steps, since one byte can swell 20,000 times.
            block = inflater.inflate(file.read(min(rest, 2048)))
            checksum = zlib.crc32(block, checksum)
            size += len(block)
            if size > member.file_size:
                break
            yield block
    if (size, checksum) != (member.file_size, member.CRC):
        raise ValueError("wrong size or checksum")


@contextmanager
def open_tar(path: Path, name: str, allowance: Allowance) -> Iterator[list[ArchivedFile]]:
    import tarfile

    def content(member: tarfile.TarInfo) -> Iterator[bytes]:
        if member.isfile():
            yield from _blocks(archive.extractfile(member))
        else:  # A link is never followed, but where it points is content.
            yield f"link to {member.linkname}\n".encode(errors="replace")

    with reading(name, "a tar archive"), tarfile.open(path, "r:") as archive:
        members = []
        for member in archive:
            allowance.take(size=member.size, members=1)
            if not member.isdir():
                members.append(ArchivedFile(member.name.removeprefix("./"), member.size, partial(content, member)))
        with path.open("rb") as file:  # tarfile takes a cut between two members for the end.
            file.seek(archive.offset)
            if file.read(_TAR_BLOCK) != bytes(_TAR_BLOCK):
                raise ValueError("no end mark")
        yield members


ARCHIVES = {".zip": open_zip, ".tar": open_tar}


def _blocks(source: Any) -> Iterator[bytes]:
    return iter(partial(source.read, BLOCK), b"")
