"""The paths that DVC does not see: those that a `.dvcignore` at or above them names, and its own few."""

import posixpath
from collections.abc import Collection, Iterable

from pathspec import GitIgnoreSpec

from autoupdate.base.errors import UpdateError
from autoupdate.git.tree import Tree, folders_above
from autoupdate.snapshot.outputs import is_dvc_project

_ALWAYS = GitIgnoreSpec.from_lines([".git", ".hg/", ".dvc/"])


def globs(lines: Iterable[str], where: str) -> GitIgnoreSpec:
    """Patterns that a user wrote, as in a .gitignore."""
    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise UpdateError(f"{where}: {error}. Correct the pattern.") from None


def dvc_ignored(tree: Tree, paths: Collection[str]) -> set[str]:
    folders = {
        above for folder in set(map(posixpath.dirname, paths)) for above in folders_above(posixpath.join(folder, "_"))
    }
    files = tree.read(posixpath.join(folder, ".dvcignore") for folder in sorted(folders))
    verdicts: dict[str, bool] = {}
    for file, source in files.items():  # A deeper file has the last word.
        patterns = globs(source.decode("utf-8-sig", errors="replace").splitlines(), file)
        prefix = file.removesuffix(".dvcignore")
        for path in paths:
            verdict = patterns.check_file(path.removeprefix(prefix)).include if path.startswith(prefix) else None
            if verdict is not None and not _is_in_subproject(tree, path, prefix):
                verdicts[path] = verdict
    return {path for path in paths if verdicts.get(path) or _ALWAYS.match_file(path)}


def _is_in_subproject(tree: Tree, path: str, prefix: str) -> bool:
    """A DVC project reads no `.dvcignore` above its own folder."""
    return any(is_dvc_project(tree, folder) for folder in folders_above(path) if folder and folder.startswith(prefix))
