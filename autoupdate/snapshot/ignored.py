"""The paths that DVC does not see: those that a `.dvcignore` at or above them names, and its own few."""

import posixpath
from collections.abc import Collection
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree

_ALWAYS = GitIgnoreSpec.from_lines([".git", ".hg/", ".dvc/"])


def dvc_ignored(tree: Tree, paths: Collection[str]) -> set[str]:
    folders = {above for folder in set(map(posixpath.dirname, paths)) for above in PurePosixPath(folder, "_").parents}
    files = tree.read(str(folder / ".dvcignore") for folder in sorted(folders))
    verdicts: dict[str, bool] = {}
    for file, source in files.items():  # A deeper file has the last word.
        try:
            patterns = GitIgnoreSpec.from_lines(source.decode("utf-8-sig", errors="replace").splitlines())
        except ValueError as error:
            raise UpdateError(f"{file}: {error}. Correct the pattern.") from None
        prefix = file.removesuffix(".dvcignore")
        checks = {path: patterns.check_file(path.removeprefix(prefix)) for path in paths if path.startswith(prefix)}
        verdicts |= {path: check.include for path, check in checks.items() if check.include is not None}
    return {path for path in paths if verdicts.get(path) or _ALWAYS.match_file(path)}
