"""Data and its identity, hashed the way DVC does it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit

CHUNK = 1 << 20
MD5 = re.compile(r"[0-9a-f]{32}(\.dir)?")


@dataclass(frozen=True)
class Pointer:
    """What an `outs` entry says. Two pointers are equal when they name the same content."""

    md5: str
    size: int | None = field(default=None, compare=False)
    nfiles: int | None = field(default=None, compare=False)
    legacy: bool = field(default=False, compare=False)  # No `hash: md5`, so stored without `files/md5/`.

    @property
    def is_folder(self) -> bool:
        return self.md5.endswith(".dir")


class Content(Struct, frozen=True):
    """A file or folder on this machine, already hashed."""

    path: Path
    pointer: Pointer
    files: Mapping[str, str] = {}  # A folder's MD5s, by relative path.


def digest(value: object) -> str:
    """A short, stable fingerprint of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def md5_of_bytes(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def folded_md5_of(path: Path) -> str:
    """DVC 2's hash, which turns CRLF into LF in whatever looks like text."""
    from dvc_data.hashfile.hash import fobj_md5

    with path.open("rb") as file:
        return str(fobj_md5(file, name="md5-dos2unix"))


def write_stream(chunks: Iterable[bytes], target: Path, subject: str) -> Content:
    """Writes and hashes in one pass. MD5 is the slow part, so large data is hashed on a second core."""
    md5, size = hashlib.md5(usedforsecurity=False), 0
    hashing: Future[None] | None = None
    with target.open("wb") as file, ThreadPoolExecutor(1) as hasher:
        for chunk in chunks:
            size += len(chunk)
            Limit.MAX_DOWNLOAD_BYTES.check(size, subject)
            if size <= CHUNK:
                md5.update(chunk)
            else:
                if hashing:
                    hashing.result()
                hashing = hasher.submit(md5.update, chunk)
            file.write(chunk)
    return Content(target, Pointer(md5.hexdigest(), size))


def manifest(files: Mapping[str, str]) -> bytes:
    """The `.dir` object that lists a folder."""
    return json.dumps([{"md5": files[path], "relpath": path} for path in sorted(files)]).encode()


def hash_path(path: Path, hash_file: Callable[[Path], str] = md5_of) -> Content:
    if not path.is_dir():
        return Content(path, Pointer(hash_file(path), path.stat().st_size))
    members = {member.relative_to(path).as_posix(): member for member in path.rglob("*") if member.is_file()}
    Limit.MAX_ARCHIVE_MEMBERS.check(len(members), path.name)
    if any(member.name == ".dvcignore" for member in members.values()):
        raise UpdateError(f"{path.name} holds a .dvcignore, which DVC forbids in a tracked folder. Remove it.")
    files = {name: hash_file(member) for name, member in members.items()}
    size = sum(member.stat().st_size for member in members.values())
    return Content(path, Pointer(md5_of_bytes(manifest(files)) + ".dir", size, len(files)), files)


def pointer_of(files: Mapping[str, bytes]) -> Pointer | None:
    """For data in memory: a folder's files by their paths, or one file under the name ""."""
    if not files:
        return None
    size = sum(map(len, files.values()))
    md5s = {name: md5_of_bytes(data) for name, data in files.items()}
    if "" in md5s:
        return Pointer(md5s[""], size)
    return Pointer(md5_of_bytes(manifest(md5s)) + ".dir", size, len(md5s))


def matches(content: Content, pointer: Pointer) -> bool:
    """An entry with no `hash` may hold either convention's MD5."""
    return content.pointer == pointer or (pointer.legacy and hash_path(content.path, folded_md5_of).pointer == pointer)
