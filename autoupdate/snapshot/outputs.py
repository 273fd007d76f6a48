"""Reads the `outs` of any `.dvc` file, opted in or not."""

import posixpath
import re
from functools import cached_property
from typing import Any

from autoupdate.base.content import MD5, Pointer
from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.update import Output

_FLAGS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def inside(where: str, *parts: str) -> str:
    """Joins a path from the repository's root, and refuses one that leaves the repository."""
    path = posixpath.normpath(posixpath.join(*parts))
    steps = path.lower().split("/")
    if path.startswith("/") or steps[0] == ".." or ".git" in steps or "://" in parts[-1] or "\0" in path:
        raise UpdateError(f"{where}: {parts[-1]!r} is outside the repository. Use a relative path that stays inside.")
    return path


def flag(document: Document, *place: str | int) -> bool | None:
    value = document.get(*place)
    if value is not None and str(value).lower() not in _FLAGS:
        raise UpdateError(f"{document.where(*place)}: `{place[-1]}` must be true or false.")
    return None if value is None else _FLAGS[value.lower()]


def pointer_in(document: Document, index: int) -> Pointer | None:
    entry: Place = ("outs", index)
    md5 = document.get(*entry, "md5")
    if not md5:
        return None
    if not isinstance(md5, str) or not MD5.fullmatch(md5):
        raise UpdateError(f"{document.where(*entry, 'md5')}: not an MD5. Remove the line, and the next run fills it.")
    size, nfiles = (_number(document.get(*entry, key)) for key in ("size", "nfiles"))
    return Pointer(str(md5), size, nfiles, legacy=not document.has(*entry, "hash"))


def _number(value: Any) -> int | None:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[0-9]{1,20}", value) else None


class Layout:
    """What this repository's conventions make of a `.dvc` file."""

    def __init__(self, tree: Tree, project: ProjectSettings) -> None:
        self._tree = tree
        self._project = project

    @cached_property
    def uses_dvc(self) -> bool:
        return bool(self._tree.read([".dvc/config", ".dvc/.gitignore"]))

    @cached_property
    def is_flat(self) -> bool:
        """Whether there is no DVC here, and most entries have no `hash`."""
        if self.uses_dvc:
            return False
        hashed = set(self._tree.containing(["hash: md5"], "*.dvc"))
        return len(set(self._tree.containing(["md5:"], "*.dvc")) - hashed) > len(hashed)

    def _stays_flat(self, entry: dict[str, Any]) -> bool:
        if "hash" in entry:
            return False
        if self._project.store.layout:
            return self._project.store.layout == "flat"
        return not self.uses_dvc and bool(entry.get("md5") or self.is_flat)

    def outputs(self, document: Document) -> list[Output]:
        file, entries = document.path, document.get("outs") or [{}]
        folder, wdir = posixpath.dirname(file), document.get("wdir") or "."
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise UpdateError(f"{document.where('outs')}: `outs` must be a list of entries, each like `- path: x.csv`.")
        outputs = []
        for index, entry in enumerate(entries):
            where = document.where("outs", index, "path")
            name = entry.get("path") or (posixpath.basename(file).removesuffix(".dvc") if len(entries) == 1 else None)
            if not isinstance(name, str) or not isinstance(wdir, str):
                raise UpdateError(f"{where}: `path` and `wdir` must each be one path.")
            path = place = inside(where, folder, wdir, name)
            if self._project.data_dir:
                place = inside(where, self._project.data_dir.replace("{dir}", folder or "."), name)
            if path == "." or path == file or file.startswith(f"{path}/"):
                raise UpdateError(f"{where}: the data can't be the .dvc file or a folder around it. Change `path`.")
            outputs.append(
                Output(
                    file=file,
                    index=index,
                    key=f"{file}#{name}" if len(entries) > 1 else file,
                    path=path,
                    place=place,
                    pointer=pointer_in(document, index),
                    remote=str(entry["remote"]) if entry.get("remote") else None,
                    public=flag(document, "meta", "is_public"),
                    flat=self._stays_flat(entry),
                )
            )
        return outputs
