"""Reads the `outs` of any `.dvc` file, opted in or not."""

import posixpath
import re
from functools import cached_property
from typing import Any

from autoupdate.base.content import MD5, Pointer, pointer_of
from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree, folders_above
from autoupdate.snapshot.document import Document, Place
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.section import FLAGS
from autoupdate.snapshot.update import Output

FETCHED_MD5: Place = ("meta", "fetched_md5")  # In an entry. `dvc commit` leaves it, so an edit by hand still shows.


def inside(where: str, *parts: str) -> str:
    """Joins a path from the repository's root, and refuses one that leaves the repository."""
    path = posixpath.normpath(posixpath.join(*parts))
    steps = path.lower().split("/")
    if path.startswith("/") or steps[0] == ".." or ".git" in steps or "://" in parts[-1] or "\0" in path:
        raise UpdateError(f"{where}: {parts[-1]!r} is outside the repository. Use a relative path that stays inside.")
    return path


def is_dvc_project(tree: Tree, folder: str) -> bool:
    return any(tree.has(posixpath.join(folder, ".dvc", name)) for name in ("config", ".gitignore"))


def flag(document: Document, *place: str | int) -> bool | None:
    value = document.get(*place)
    if value is not None and str(value).lower() not in FLAGS:
        raise UpdateError(f"{document.where(*place)}: `{place[-1]}` must be true or false.")
    return None if value is None else FLAGS[value.lower()]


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


def data_paths(document: Document, name: str) -> list[str]:
    """Where DVC puts the outputs that have this file name."""
    entries = document.get("outs")
    paths = [str(entry.get("path")) for entry in entries if isinstance(entry, dict)] if entries else []
    named = [path for path in paths if posixpath.basename(path) == name] or [name]
    folder = posixpath.dirname(document.path), str(document.get("wdir") or ".")
    return [inside(document.path, *folder, path) for path in named]


class Layout:
    """What this repository's conventions make of a `.dvc` file."""

    def __init__(self, tree: Tree, project: ProjectSettings) -> None:
        self._tree = tree
        self._project = project
        self._is_project: dict[str, bool] = {}

    def dvc_project(self, path: str) -> str | None:
        """The nearest folder above a path that has a .dvc folder; "" is the root."""
        for folder in folders_above(path):
            if folder not in self._is_project:
                self._is_project[folder] = is_dvc_project(self._tree, folder)
            if self._is_project[folder]:
                return folder
        return None

    @cached_property
    def uses_dvc(self) -> bool:
        """At the root."""
        return self.dvc_project("") is not None

    @cached_property
    def is_flat(self) -> bool:
        """Whether there is no DVC here, and most entries have no `hash`."""
        if self.uses_dvc:
            return False
        hashed = set(self._tree.containing(["hash: md5"], "*.dvc"))
        return len(set(self._tree.containing(["md5:"], "*.dvc")) - hashed) > len(hashed)

    def _stays_flat(self, entry: dict[str, Any], project: str | None) -> bool:
        if "hash" in entry:
            return False
        if self._project.store.layout:
            return self._project.store.layout == "flat"
        return project is None and bool(entry.get("md5") or self.is_flat)

    def outputs(self, document: Document) -> list[Output]:
        file, entries = document.path, document.get("outs") or [{}]
        folder, wdir = posixpath.dirname(file), document.get("wdir") or "."
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise UpdateError(f"{document.where('outs')}: `outs` must be a list of entries, each like `- path: x.csv`.")
        outputs, project = [], self.dvc_project(file)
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
            in_git = flag(document, "outs", index, "cache") is False
            pointer = pointer_in(document, index)
            if in_git and not pointer:  # The file that git has is the base all the same.
                pointer = pointer_of(self._tree.data(path))
            fetched_md5 = document.get("outs", index, *FETCHED_MD5)
            outputs.append(
                Output(
                    file=file,
                    index=index,
                    key=f"{file}#{name}" if len(entries) > 1 else file,
                    path=path,
                    place=place,
                    pointer=pointer,
                    remote=str(entry["remote"]) if entry.get("remote") else None,
                    public=flag(document, "meta", "is_public"),
                    flat=not in_git and self._stays_flat(entry, project),
                    project=project or "",
                    in_git=in_git,
                    fetched_md5=str(fetched_md5) if fetched_md5 else None,
                )
            )
        return outputs
