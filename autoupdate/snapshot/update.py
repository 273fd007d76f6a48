"""Snapshots, and the updates that group them."""

import posixpath
import re
import shlex
import unicodedata
from dataclasses import dataclass

from autoupdate.base.content import Pointer, digest
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.settings import Settings

BRANCH_PREFIX = "auto-"


def slug_of(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).lower()
    # Combining marks are part of the word in scripts such as Devanagari.
    words = "".join(c if c.isalnum() or unicodedata.category(c) == "Mc" else " " for c in folded).split()
    slug = "-".join(words)
    return slug if 0 < len(slug.encode()) <= 120 else f"{slug[:28]}-{digest(name)[:8]}".strip("-")


def file_of(key: str) -> str:
    """The .dvc file in an output's key, which is `file` or, where it has several outputs, `file#path`."""
    file, separator, _ = key.partition(".dvc#")
    return f"{file}.dvc" if separator else key


@dataclass(frozen=True)
class Output:
    """One `outs` entry. Paths are relative to the repository's root."""

    file: str  # The .dvc file.
    index: int
    key: str  # Names this output in commit trailers and run state.
    path: str  # Where DVC puts the data.
    place: str  # Where scripts put it, which differs under `data_dir`.
    pointer: Pointer | None
    remote: str | None
    public: bool | None
    flat: bool  # New versions get no `hash` and no `files/md5/`.

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def md5(self) -> str | None:
        return self.pointer.md5 if self.pointer else None

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)


@dataclass(frozen=True)
class Source:
    kind: str  # A key of `sources.KINDS`, or "manual".
    target: str | tuple[str, ...]  # The URL, script path or command, with `${}` unexpanded.
    owner: str  # Snapshots with the same owner are filled by one fetch.
    private: bool  # Shows a sign of not being public data.

    def __str__(self) -> str:
        text = self.target if isinstance(self.target, str) else shlex.join(self.target)
        return re.sub(r"(?<=://)[^/\s]*@", "", text) or self.kind


@dataclass(frozen=True)
class Snapshot(Output):
    settings: Settings
    source: Source

    @property
    def appends(self) -> bool:
        return self.settings.mode == "append" or bool(self.settings.sql and self.settings.sql.incremental)

    @property
    def fingerprint(self) -> str:
        """Changes with any setting that bears on what is fetched or how it is judged."""
        own = self.settings.model_dump(exclude=set(GroupSettings.model_fields), exclude_defaults=True)
        return digest([own, self.source.target])

    def shows_values(self, private_repository: bool) -> bool:
        if self.settings.show_values is not None:
            return self.settings.show_values
        if self.public is not None:
            return self.public
        return private_repository or not self.source.private


@dataclass(frozen=True)
class Update:
    name: str
    files: tuple[str, ...]
    snapshots: tuple[Snapshot, ...]
    settings: GroupSettings
    errors: tuple[str, ...] = ()
    nameless: bool = False  # A file so broken that its path stands in for the name.

    @property
    def slug(self) -> str:
        return slug_of(self.name)

    @property
    def branch(self) -> str:
        return BRANCH_PREFIX + self.slug

    @property
    def manual(self) -> bool:
        return not self.errors and all(snapshot.source.kind == "manual" for snapshot in self.snapshots)

    @property
    def fingerprint(self) -> str:
        own = self.settings.model_dump(exclude_defaults=True)
        return digest([own, [snapshot.fingerprint for snapshot in self.snapshots]])
