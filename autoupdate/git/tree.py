"""The repository's files, at one commit or as they are in the working tree."""

import os
import posixpath
from collections.abc import Iterable
from functools import cached_property

from autoupdate.git.repository import File, Git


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

    @cached_property
    def paths(self) -> frozenset[str]:
        if self.commit:
            return frozenset(self.git.fields("ls-tree", "-r", "-z", "--name-only", self.commit))
        return frozenset(self.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def has(self, path: str) -> bool:
        if self.commit:
            return path in self.paths
        return os.path.isfile(f"{self.git.root}/{path}")  # noqa: PTH113 - pathlib is slow for thousands of calls.

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Leaves out those that don't exist."""
        paths = list(paths)
        if self.commit:
            blobs = self.git.blobs(f"{self.commit}:{path}" for path in paths)
            return {path: blob for path, blob in zip(paths, blobs, strict=True) if blob is not None}
        files = {path: self.git.root / path for path in paths if self.has(path)}
        return {path: file.read_bytes() for path, file in files.items() if not file.is_symlink()}

    def files(self, paths: Iterable[str]) -> dict[str, File]:
        """Like `read`, with each file's mode. Needs a commit."""
        blobs = self.read(paths)
        listing = (
            self.git.fields("--literal-pathspecs", "ls-tree", "-z", str(self.commit), "--", *blobs) if blobs else []
        )
        modes = {entry.partition("\t")[2]: entry[:6] for entry in listing}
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
