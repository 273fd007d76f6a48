"""Builds a proposal's commit. An open branch only gains commits, and takes in the base only when it must."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.git.repository import File, Git, Merge
from autoupdate.git.tree import Tree
from autoupdate.proposal.files import FileChange, FileChanges


class Draft(Struct, frozen=True):
    commit: str
    conflicts: tuple[str, ...] = ()  # With the base, left for people.
    plain: Draft | None = None  # The same without taking in the base, for a forge that refuses the merge.


def start(base: Tree, changes: FileChanges, message: str, leftover: str | None) -> Draft:
    assert base.commit
    git = base.git
    commit = git.commit([base.commit], _differences(base, changes), message)
    # A killed or racing run may have pushed this very proposal already.
    if leftover and len(set(git.fields("show", "-z", "-s", "--format=%T %P %cn %B", commit, leftover))) == 1:
        return Draft(leftover)
    return Draft(commit)


def extend(git: Git, tip: str, base: str, changes: FileChanges, message: str, *, record_changed: bool) -> Draft:
    files = _differences(Tree(git, tip), changes)
    plain = git.commit([tip], files, message) if files or record_changed else tip
    trial = git.merge(plain, base)
    if not trial.conflicts and not _differences(Tree(git, trial.tree), changes):
        return Draft(plain)
    merge = git.merge(tip, base)
    settled = _settle(git, merge, changes)
    if left := tuple(path for path in merge.conflicts if path not in settled):
        return Draft(plain, left)
    files = settled | _differences(
        Tree(git, merge.tree), {p: change for p, change in changes.items() if p not in settled}
    )
    return Draft(git.commit([tip, base], files, message, merge.tree), plain=Draft(plain, tuple(merge.conflicts)))


def _differences(tree: Tree, changes: FileChanges) -> dict[str, File | None]:
    current = tree.files(changes)
    wanted = {path: change.apply(path, current.get(path)) for path, change in changes.items()}
    return {path: file for path, file in wanted.items() if file != current.get(path)}


def _settle(git: Git, merge: Merge, changes: FileChanges) -> dict[str, File | None]:
    """The conflicted files whose conflict is only about our own fields."""
    settled: dict[str, File | None] = {}
    marked = Tree(git, merge.tree).files(merge.conflicts)
    for path, blobs in merge.conflicts.items():
        if change := changes.get(path):
            with suppress(UpdateError, _Unsettled):
                versions = {
                    side: data for side, data in zip(blobs, git.blobs(blobs.values()), strict=True) if data is not None
                }
                settled[path] = _settle_file(git, path, change, versions, marked.get(path))
    return settled


class _Unsettled(Exception):
    pass


def _settle_file(
    git: Git, path: str, change: FileChange, versions: Mapping[int, bytes], marked: File | None
) -> File | None:
    if change.overwrite:
        return change.apply(path, None)
    # With our fields set alike on all three sides, what still conflicts is between people.
    ancestor, ours, theirs = (change.edited(path, versions[side]) if side in versions else None for side in (1, 2, 3))
    if ours in (ancestor, theirs):
        merged = theirs
    elif ours is None or theirs is None or (merged := git.merge_texts(ancestor or b"", ours, theirs)) is None:
        raise _Unsettled
    if merged is None:
        return None
    data = change.edited(path, merged)
    return File(data, marked.mode) if marked else File(data)
