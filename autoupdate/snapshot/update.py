"""Snapshots, and the updates that group them."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from msgspec import Struct

from autoupdate.base.content import Pointer, digest
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.settings import Settings
from autoupdate.sources import KINDS, SourceSettings

BRANCH_PREFIX = "auto-"
SAVED_PREFIX = "autoupdate-saved/"  # Of the branches that keep people's commits.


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
    project: str = field(default="", kw_only=True)  # The folder of its DVC project, if that is not the root.
    in_git: bool = field(default=False, kw_only=True)  # `cache: false`: git tracks the data, and no store has it.
    fetched_md5: str | None = field(default=None, kw_only=True)  # The last version that no person edited.
    commit: str | None = field(default=None, kw_only=True)  # In git: where the data is, if not on the base.

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def md5(self) -> str | None:
        return self.pointer.md5 if self.pointer else None

    @property
    def notes_fetches(self) -> bool:
        """Whether it has `fetched_md5`: data in git does, and data that was moved to a store with an edit in it."""
        return self.in_git or bool(self.fetched_md5)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file)


def counterpart(output: Output, others: Sequence[Output]) -> Output | None:
    """Its entry among those of another version of its .dvc file."""
    if len(others) == 1 and output.key == output.file:  # An only output may have been renamed.
        return others[0]
    namesakes = [other for other in others if other.name == output.name]
    written = posixpath.relpath(output.path, output.folder or ".")
    exact = [other for other in namesakes if posixpath.relpath(other.path, other.folder or ".") == written]
    return next(iter(exact or namesakes), None)


def moving_command(output: Output, to: str) -> str:
    return f"autoupdate move {shlex.quote(output.path)} --to {to}"


class Privacy(IntEnum):
    PUBLIC = 0
    LIKELY_PRIVATE = 1  # Its source shows a sign of it, so only a private repository shows its values.
    PRIVATE = 2  # Someone said so.


class Source(Struct, frozen=True):
    kind: str  # A key of `sources.KINDS`.
    target: str | tuple[str, ...]  # The URL, script path or command, with `${}` unexpanded.
    owner: str  # Snapshots with the same owner are filled by one fetch.
    private: bool  # Shows a sign of not being public data.
    reads_private: bool = False  # One of its `inputs` hides its values everywhere.

    @property
    def runs_code(self) -> bool:
        return KINDS[self.kind].runs_code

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

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting that bears on what is fetched or how it is judged."""
        own = self.settings.model_dump(exclude=set(GroupSettings.model_fields), exclude_defaults=True)
        return digest([own, self.source.target])

    @property
    def source_fingerprint(self) -> str:
        """Changes with any setting that bears on what is fetched."""
        own = self.settings.model_dump(include={*SourceSettings.model_fields, "mode"}, exclude_defaults=True)
        return digest([own, self.source.target])

    @property
    def privacy(self) -> Privacy:
        if self.public is False or self.source.reads_private or self.settings.show_values is False:
            return Privacy.PRIVATE
        if self.source.private and not (self.public or self.settings.show_values):
            return Privacy.LIKELY_PRIVATE
        return Privacy.PUBLIC

    def shows_values(self, private_repository: bool) -> bool:
        if self.settings.show_values is not None:
            return self.settings.show_values
        return self.privacy is Privacy.PUBLIC or (self.privacy is Privacy.LIKELY_PRIVATE and private_repository)


class Update(Struct, frozen=True):
    name: str
    files: tuple[str, ...]
    snapshots: tuple[Snapshot, ...]
    settings: GroupSettings
    errors: tuple[str, ...] = ()
    nameless: bool = False  # One of its files can't be read, so the name that this file gives is a guess.

    @property
    def slug(self) -> str:
        return slug_of(self.name)

    @property
    def branch(self) -> str:
        return BRANCH_PREFIX + self.slug

    def is_touched_by(self, paths: Collection[str]) -> bool:
        """Whether a change to these paths changes its .dvc files, or data that it keeps in git."""
        kept = tuple(f"{snapshot.path}/" for snapshot in self.snapshots if snapshot.in_git)
        return any(path in self.files or f"{path}/".startswith(kept) for path in paths)

    @property
    def manual(self) -> bool:
        return not self.errors and all(snapshot.source.kind == "manual" for snapshot in self.snapshots)

    @property
    def fingerprint(self) -> str:
        own = self.settings.model_dump(exclude_defaults=True)
        return digest([own, [snapshot.fingerprint for snapshot in self.snapshots]])
