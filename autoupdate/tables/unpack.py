"""Takes the packaging off: folders, zip archives and compression, within the limits."""

import bz2
import gzip
import lzma
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.tables.kinds import suffix
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import reading
from autoupdate.tables.text import BLOCK

DEEPEST_NESTING = 8
_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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
        """zipfile never gives more than a member's declared size, so this can come first."""
        members = archive.infolist()
        self.take(size=sum(member.file_size for member in members), members=len(members))


def is_container(path: Path, name: str) -> bool:
    return path.is_dir() or suffix(inner_name(name)) == ".zip"


def inner_name(name: str) -> str:
    """The name without its compression: fires.csv for fires.csv.gz."""
    while (ending := suffix(name)) in _DECOMPRESSORS:
        name = name[: -len(ending)]
    return name


def unpack(path: Path, name: str, scratch: Scratch, ignored: Sequence[str] = ()) -> dict[str, Path]:
    """The plain files inside, by name. A member's name is its path within the folder or archive."""
    files: dict[str, Path] = {}
    unpacker = _Unpacker(scratch, ignored, Allowance(name))
    for label, file in unpacker.files(path, name, prefix="", depth=0):
        unique = label
        while unique in files:  # A zip may hold one name twice, and a folder both a.csv and a.csv.gz.
            unique = f"{unique} (again){suffix(label)}"
        files[unique] = file
    return files


class _Unpacker:
    def __init__(self, scratch: Scratch, ignored: Sequence[str], allowance: Allowance) -> None:
        self._scratch = scratch
        self._ignored = ignored
        self._allowance = allowance

    def files(self, path: Path, name: str, prefix: str, depth: int) -> Iterator[tuple[str, Path]]:
        if depth > DEEPEST_NESTING:
            raise UpdateError(f"{name}: archives are nested over {DEEPEST_NESTING} deep. Unpack them in a script.")
        if path.is_dir():
            members = self._folder(path, name)
        elif suffix(name) == ".zip":
            members = self._archive(path, name, prefix)
        elif suffix(name) in _DECOMPRESSORS:
            label = name[: -len(suffix(name))]
            # A member keeps its place in the name, or a.csv.gz could become a.csv unnoticed.
            for inner, file in self.files(self._decompress(path, name), label, prefix, depth + 1):
                yield (f"{name}/{PurePosixPath(inner).name}" if prefix and inner == label else inner), file
            return
        else:
            yield name, path
            return
        for label, file in members:
            yield from self.files(file, label, f"{label}/", depth + 1)

    def _is_ignored(self, label: str) -> bool:
        path = PurePosixPath(label)
        spellings = [label, path.name, *map(str, path.parents[:-1])]
        return any(fnmatchcase(spelling, glob.rstrip("/")) for glob in self._ignored for spelling in spellings)

    def _folder(self, root: Path, name: str) -> Iterator[tuple[str, Path]]:
        def refuse(error: OSError) -> None:
            raise UpdateError(f"{name}: a folder in it can't be listed ({error.strerror}).")

        for folder, folders, names in os.walk(root, onerror=refuse):
            folders.sort()
            links = [entry for entry in folders if Path(folder, entry).is_symlink()]
            for file in (Path(folder, entry) for entry in sorted(names + links)):
                label = file.relative_to(root).as_posix()
                if self._is_ignored(label):
                    continue
                self._allowance.take(members=1)
                if not file.is_file() or (file.is_symlink() and not file.resolve().is_relative_to(root.resolve())):
                    raise UpdateError(f"{name}: {label} is not a file inside the folder. Put the file itself there.")
                yield label, file

    def _archive(self, path: Path, name: str, prefix: str) -> Iterator[tuple[str, Path]]:
        with reading(name, "a zip archive"), zipfile.ZipFile(path) as archive:
            self._allowance.take_archive(archive)
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                if not member.is_dir() and not self._is_ignored(prefix + member.filename):
                    target = self._scratch.path()
                    with archive.open(member) as source, target.open("wb") as copy:
                        shutil.copyfileobj(source, copy, BLOCK)
                    yield prefix + member.filename, target

    def _decompress(self, path: Path, name: str) -> Path:
        target = self._scratch.path()
        with reading(name, suffix(name)), _DECOMPRESSORS[suffix(name)](path) as source, target.open("wb") as copy:
            while block := source.read(BLOCK):
                self._allowance.take(size=len(block))
                copy.write(block)
        return target
