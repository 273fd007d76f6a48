"""Reads a proposal branch's commits: which are ours, and what they record."""

import glob
import posixpath
from collections.abc import Iterable, Sequence

from msgspec import Struct

from autoupdate.base.content import Pointer
from autoupdate.git.remote import Remote
from autoupdate.git.repository import IDENTITY
from autoupdate.model.trailers import FIRST_TRAILER, Record, parse
from autoupdate.snapshot.update import Update, file_of


class Commit(Struct, frozen=True):
    sha: str
    tree: str
    parents: str  # Empty where history begins, or where a shallow clone cuts it.
    committer: str
    message: str

    @property
    def is_ours(self) -> bool:
        """Amending or rebasing one of ours makes a person its committer."""
        return self.committer == IDENTITY and FIRST_TRAILER in self.message


class BranchLog:
    def __init__(self, remote: Remote, base: str) -> None:
        self._remote = remote
        self._git = remote.git
        self._base = base

    def _log(self, *arguments: str, paths: Sequence[str] = ()) -> list[Commit]:
        options = ("-z", "--no-show-signature", "--no-follow", "--format=%H%n%T%n%P%n%cn <%ce>%n%B")
        output = self._git.run("log", *options, *arguments, "--", *paths).decode(errors="replace")
        return [Commit(*entry.split("\n", 4)) for entry in output.split("\0") if entry]

    def commits(self, shas: Iterable[str]) -> dict[str, Commit]:
        shas = sorted(set(shas))
        return {commit.sha: commit for commit in self._log("--no-walk", *shas)} if shas else {}

    def unmerged(self, tip: str) -> list[Commit]:
        """What the branch has and the base has not, newest first. A shallow clone is deepened until that is sure."""
        self._remote.fetch([tip], history=True)
        while True:
            commits = self._log("--topo-order", tip, f"^{self._base}")
            if all(commit.parents for commit in commits) or not self._remote.deepen():
                return commits

    def peoples(self, unmerged: Sequence[Commit]) -> tuple[Commit, ...]:
        """The commits that hold a person's work. A clean merge of the base, as by "Update branch", holds none."""
        on_branch = {commit.sha for commit in unmerged}

        def only_merges_the_base(commit: Commit) -> bool:
            parents = commit.parents.split()
            if len(parents) != 2 or parents[1] in on_branch:
                return False
            merge = self._git.merge(*parents)
            return not merge.conflicts and merge.tree == commit.tree

        return tuple(commit for commit in unmerged if not commit.is_ours and not only_merges_the_base(commit))

    def last_record(self, tip: str, *, merged: bool) -> Record | None:
        limits = [] if merged else [f"^{self._base}"]
        return newest_record(
            self._log("-1", "--topo-order", "--fixed-strings", f"--grep={FIRST_TRAILER}", tip, *limits)
        )

    def paths_touched(self, commits: Sequence[Commit]) -> frozenset[str]:
        if not commits:
            return frozenset()
        options = ("-z", "--no-walk", "--format=", "--name-only", "--no-renames", "--cc", "--no-show-signature")
        return frozenset(
            path.strip("\n") for path in self._git.fields("log", *options, *(c.sha for c in commits), "--")
        )

    def base_has_held(self, record: Record, tip: str) -> bool:
        """Whether each proposed pointer has been on the base since the branch left it, as after a squash."""
        for key, entry in record.changes.items():
            assert entry.pointer
            anywhere = f":(glob)**/{glob.escape(posixpath.basename(file_of(key)))}"
            if not self._log("-1", f"-S{entry.pointer.md5}", self._base, f"^{tip}", paths=[anywhere]):
                return False
        return True


def newest_record(commits: Iterable[Commit]) -> Record | None:
    return next((record for commit in commits if (record := parse(commit.message))), None)


def absent_from_base(update: Update, record: Record) -> dict[str, tuple[Pointer, ...]]:
    base = {snapshot.key: snapshot.pointer for snapshot in update.snapshots}
    return {
        key: (entry.pointer,)
        for key, entry in record.changes.items()
        if entry.pointer and entry.pointer != base.get(key)
    }
