"""Takes the packaging off: folders, archives and compression, within the limits."""

import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from autoupdate.base.errors import UpdateError
from autoupdate.tables.archives import ARCHIVES, DECOMPRESSORS, Allowance, ArchivedFile, decompress
from autoupdate.tables.file_names import VAGUE_ENDINGS, is_litter, matches, suffix
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.signatures import ZIP, signature_of
from autoupdate.tables.table import Unreadable

DEEPEST_NESTING = 8
_SHORT_ENDINGS = {".tgz": ".tar.gz", ".tbz2": ".tar.bz2", ".txz": ".tar.xz", ".tzst": ".tar.zst", ".zstd": ".zst"}
_MOST_LISTED = 30


def is_container(path: Path, name: str) -> bool:
    return path.is_dir() or suffix(inner_name(name)) in ARCHIVES or _packaging(path, name) in ARCHIVES


def inner_name(name: str) -> str:
    """The name without its compression: fires.csv for fires.csv.gz."""
    name = _spelled_out(name)
    while (ending := suffix(name)) in DECOMPRESSORS:
        name = name[: -len(ending)]
    return name


def _spelled_out(name: str) -> str:
    ending = suffix(name)
    return name[: -len(ending)] + _SHORT_ENDINGS[ending] if ending in _SHORT_ENDINGS else name


def _packaging(path: Path, name: str) -> str:
    """The ending of the outermost layer. The content tells it where the name says nothing."""
    ending = suffix(_spelled_out(name))
    if ending not in VAGUE_ENDINGS or not (signature := signature_of(path)):
        return ending
    if signature is ZIP and _is_document(path):
        return ending
    return signature.endings[0] if signature.endings else ending


def _is_document(path: Path) -> bool:
    """Workbooks are zip archives too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return False


def unpack(path: Path, name: str, scratch: Scratch, ignored: Sequence[str] = ()) -> dict[str, Path]:
    """The plain files inside, by name. A member's name is its path within the folder or archive."""
    files: dict[str, Path] = {}
    unpacker = _Unpacker(scratch, ignored, name)
    for label, file in unpacker.files(path, name, prefix="", depth=0):
        unique = label
        while unique in files:  # A zip may hold one name twice, and a folder both a.csv and a.csv.gz.
            unique = f"{unique} (again){suffix(label)}"
        files[unique] = file
    return files


def member_sizes(path: Path) -> dict[str, int]:
    """The files in a zip or tar archive, which may be compressed. Empty for a file of any other type."""
    with Scratch() as scratch, _opened(path, "the archive", scratch) as (_, members):
        return {member.name: member.size for member in members}


def extract(path: Path, glob: str, target: Path) -> str:
    """Copies the one member that `glob` names, and gives its name. The content tells the type of archive.

    A file that is only compressed counts as an archive of one member, which any glob names.
    """
    with Scratch() as scratch, _opened(path, "the download", scratch) as (plain, members):
        if not members and plain != path:
            shutil.copyfile(plain, target)
            return glob
        if not members:
            raise Unreadable("the download is no zip or tar archive, or an empty one. Check `url`, or drop `extract`.")
        real = [member for member in members if not is_litter(member.name)]
        found = [member for member in real if member.name == glob]
        found = found or [member for member in real if matches(member.name, [glob])]
        if len(found) != 1:
            names = "\n".join(member.name for member in (found or real)[:_MOST_LISTED])
            raise UpdateError(
                f"`extract: {glob}` names {len(found)} of the archive's {len(real)} members. Make it name exactly one.",
                private=f"{'It names' if found else 'The members are'}:\n{names}",
            )
        _save(found[0], target)
        return found[0].name


@contextmanager
def _opened(path: Path, name: str, scratch: Scratch) -> Iterator[tuple[Path, list[ArchivedFile]]]:
    allowance = Allowance(name)
    if (ending := _packaging(path, "")) in DECOMPRESSORS:
        path = decompress(path, name, ending, scratch.path(), allowance)
    if (ending := _packaging(path, "")) in ARCHIVES:
        with ARCHIVES[ending](path, name, allowance) as members:
            yield path, members
    else:
        yield path, []


def _save(member: ArchivedFile, target: Path) -> Path:
    with target.open("wb") as copy:
        copy.writelines(member.blocks())
    return target


class _Unpacker:
    def __init__(self, scratch: Scratch, ignored: Sequence[str], name: str) -> None:
        self._name = name
        self._scratch = scratch
        self._ignored = ignored
        self._allowance = Allowance(name)

    def files(self, path: Path, name: str, prefix: str, depth: int) -> Iterator[tuple[str, Path]]:
        called = f"a member of {self._name}" if prefix else name  # Its own name is data.
        if depth > DEEPEST_NESTING:
            raise UpdateError(
                f"{self._name}: archives are nested over {DEEPEST_NESTING} deep. Unpack them in a script."
            )
        if path.is_dir():
            members = self._folder(path, name)
        elif (ending := _packaging(path, name)) in ARCHIVES:
            members = self._archive(path, called, ending, prefix)
        elif ending in DECOMPRESSORS:
            label = name if suffix(name) in VAGUE_ENDINGS else _spelled_out(name)[: -len(ending)]
            plain = decompress(path, called, ending, self._scratch.path(), self._allowance)
            # A member keeps its place in the name, or a.csv.gz could become a.csv unnoticed.
            for inner, file in self.files(plain, label, prefix, depth + 1):
                yield (f"{name}/{PurePosixPath(inner).name}" if prefix and inner == label else inner), file
            return
        else:
            yield name, path
            return
        for label, file in members:
            yield from self.files(file, label, f"{label}/", depth + 1)

    def _folder(self, root: Path, name: str) -> Iterator[tuple[str, Path]]:
        def refuse(error: OSError) -> None:
            raise UpdateError(f"{name}: a folder in it can't be listed ({error.strerror}).")

        for folder, folders, names in os.walk(root, onerror=refuse):
            folders.sort()
            links = [entry for entry in folders if Path(folder, entry).is_symlink()]
            for file in (Path(folder, entry) for entry in sorted(names + links)):
                label = file.relative_to(root).as_posix()
                if self._ignored and matches(label, self._ignored):
                    continue
                self._allowance.take(members=1)
                if not file.is_file() or (file.is_symlink() and not file.resolve().is_relative_to(root.resolve())):
                    message = f"{name}: a member is not a file inside the folder. Put the file itself there."
                    raise UpdateError(message, private=label)
                yield label, file

    def _archive(self, path: Path, name: str, ending: str, prefix: str) -> Iterator[tuple[str, Path]]:
        with ARCHIVES[ending](path, name, self._allowance) as members:
            for member in sorted(members, key=lambda member: member.name):
                if not matches(prefix + member.name, self._ignored):
                    yield prefix + member.name, _save(member, self._scratch.path())
