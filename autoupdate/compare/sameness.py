"""Whether two versions have the same content. In doubt, they don't. Each format knows what that means for it."""

from collections.abc import Mapping
from pathlib import Path

from autoupdate.base.errors import UpdateError
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_named, format_of
from autoupdate.tables.pieces import same_bytes
from autoupdate.tables.read import files_in
from autoupdate.tables.rules import Rules
from autoupdate.tables.scratch import Scratch
from autoupdate.tables.table import reading


def same(a: Path, b: Path, name: str, rules: Rules) -> bool:
    try:
        with reading(name, "its type"), Scratch() as scratch:
            if a.is_dir() != b.is_dir():
                return False
            if a.is_file() and same_bytes(a, b):
                return True
            return same_files(files_in(a, name, rules, scratch), files_in(b, name, rules, scratch))
    except UpdateError:
        return False


def same_files(old: Mapping[str, DataFile], new: Mapping[str, DataFile]) -> bool:
    return old.keys() == new.keys() and all(same_file(old[name], new[name]) for name in independent(new))


def same_file(old: DataFile, new: DataFile) -> bool:
    try:
        with reading(new.name, "its type"):
            if old.ending != new.ending:
                return False
            before, after = ([file.path, *companions(file).values()] for file in (old, new))
            if len(before) == len(after) and all(map(same_bytes, before, after, strict=True)):
                return True
            new.follow(old)
            format = format_of(new)
            return format is format_of(old) and not new.is_recoded and format.same(old, new)
    except UpdateError:
        return False


def independent(files: Mapping[str, DataFile]) -> list[str]:
    """The names of those that are not part of another, as a shapefile's .dbf is."""
    parts = {name for file in files.values() for name in companions(file)}
    return [name for name in files if name not in parts]


def companions(file: DataFile) -> Mapping[str, Path]:
    format = format_named(file.name)
    return format.companions(file) if format else {}
