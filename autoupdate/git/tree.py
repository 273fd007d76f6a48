"""The repository's files, at one commit or as they are in the working tree."""

import os
import posixpath
from collections.abc import Iterable
from functools import cached_property

from autoupdate.git.repository import File, Git

_SMALL_BYTES = 1 << 14


def folders_above(path: str) -> list[str]:
    """The nearest first, and the root, which is "", last."""
    steps = path.split("/")[:-1]
    return ["/".join(steps[:depth]) for depth in range(len(steps), -1, -1)]


def below(path: str, name: str) -> str:
    """The path of a file that `Tree.data` gave."""
    return posixpath.join(path, name) if name else path


class Tree:
    def __init__(self, git: Git, commit: str | None) -> None:
        """With no commit: the working tree, with the untracked files that git doesn't ignore."""
        self.git = git
        self.commit = commit
        # A commit never changes, so git need not be asked twice.
        self._modes: dict[str, str] | None = None
        self._small_files: dict[str, bytes] = {}

    @cached_property
    def paths(self) -> frozenset[str]:
        if self.commit:
            self._modes = self._modes_of("-r")
            return frozenset(self._modes)
        return frozenset(self.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def _modes_of(self, *choice: str) -> dict[str, str]:
        listing = self.git.fields("--literal-pathspecs", "ls-tree", "-z", str(self.commit), *choice)
        return {entry.partition("\t")[2]: entry[:6] for entry in listing}

    def has(self, path: str) -> bool:
        if self.commit:
            return path in self.paths
        return os.path.isfile(f"{self.git.root}/{path}")  # noqa: PTH113 - pathlib is slow for thousands of calls.

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Leaves out those that don't exist."""
        paths = list(paths)
        if self.commit:
            return self._read_committed(paths)
        files = {path: self.git.root / path for path in paths if self.has(path)}
        return {path: file.read_bytes() for path, file in files.items() if not file.is_symlink()}

    def _read_committed(self, paths: list[str]) -> dict[str, bytes]:
        if self._modes is not None:
            paths = [path for path in paths if path in self._modes]
        found = {path: self._small_files.get(path) for path in paths}
        unread = [path for path, data in found.items() if data is None]
        found.update(zip(unread, self.git.blobs(f"{self.commit}:{path}" for path in unread), strict=True))
        files = {path: data for path, data in found.items() if data is not None}
        self._small_files |= {path: data for path, data in files.items() if len(data) <= _SMALL_BYTES}
        return files

    def files(self, paths: Iterable[str]) -> dict[str, File]:
        """Like `read`, with each file's mode. Needs a commit."""
        blobs = self.read(paths)
        if not blobs:
            return {}
        modes = self._modes or self._modes_of("--", *blobs)
        return {path: File(blob, modes[path]) for path, blob in blobs.items()}

    def under(self, path: str) -> list[str]:
        """The path itself if it is a file, or the files in it if it is a folder."""
        if self.commit:
            return self.git.fields("--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", self.commit, "--", path)
        return self.git.fields("--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--", path)

    def data(self, path: str) -> dict[str, bytes]:
        """A folder's files by their paths inside it, or a file under the name ""."""
        return {file[len(path) + 1 :]: data for file, data in self.read(self.under(path)).items()}

    def outside_sparse_checkout(self, pathspec: str) -> list[str]:
        if self.commit or not (self.git.directory / "info/sparse-checkout").exists():
            return []
        return [entry[2:] for entry in self.git.fields("ls-files", "-z", "-t", "--", pathspec) if entry[0] == "S"]

    def containing(
        self, texts: Iterable[str], *pathspecs: str, any_case: bool = False, binary: bool = False
    ) -> list[str]:
        """A plain text search: far quicker than parsing every file."""
        patterns = [argument for text in texts for argument in ("-e", text)]
        options = ["-l", "-z", "-F", "--no-color", "--no-recurse-submodules", "-a" if binary else "-I"]
        if any_case:
            options.append("-i")
        found = self.git.fields("grep", *options, *patterns, self.commit or "--untracked", "--", *pathspecs, ok=(0, 1))
        return sorted({path.removeprefix(f"{self.commit}:") for path in found})
