"""Checks the data behind any change to `.dvc` files, ours or a person's. It runs nothing from the repository."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from autoupdate.base.errors import Error, SetupError, UpdateError
from autoupdate.compare import Finding
from autoupdate.git.remote import Remote
from autoupdate.git.tree import Tree
from autoupdate.model.results import ACCEPT, Member
from autoupdate.proposal.commits import History, newest_record
from autoupdate.snapshot.dependents import dependents
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import flag
from autoupdate.snapshot.update import Output, Snapshot
from autoupdate.tables.rules import HOLDS
from autoupdate.workspace.against_stored import compare_with
from autoupdate.workspace.checkout import Checkout, actions_event
from autoupdate.workspace.lookup import snapshots_in

_FORK = (
    "This pull request comes from a fork, which gets no secrets, so it has no access to the store and the data was "
    "not checked. A maintainer can run `autoupdate review` on it, or push it to a branch here."
)


def _pull_request() -> Any:
    return actions_event().get("pull_request") or {}


def is_accepted() -> bool:
    return any(label["name"] == ACCEPT for label in _pull_request().get("labels") or ())


def _is_from_fork() -> bool:
    head, base = (((_pull_request().get(side) or {}).get("repo") or {}).get("full_name") for side in ("head", "base"))
    return head != base


class Review:
    def __init__(self, checkout: Checkout, base: str) -> None:
        if not (head := checkout.clone.resolve("HEAD")):
            raise SetupError("there is no commit to review. Commit the change first.")
        self._checkout, self._git, self._head = checkout, checkout.shadow, head
        self._fork = self._find_fork(base)
        self._before = Tree(self._git, self._fork)
        checkout.tree, checkout.uses_real_store = Tree(self._git, head), True
        self.errors: list[str] = []  # Files that can't be read at all.

    def _find_fork(self, name: str) -> str:
        clone = self._checkout.clone
        base = clone.resolve(name) or clone.resolve(f"origin/{name}")
        if base and (fork := clone.merge_base(base, self._head)):
            return fork
        remote = self._checkout.origin()
        remote.refresh()
        base = base or (name if re.fullmatch("[0-9a-f]{40}", name) else remote.tip(name.removeprefix("origin/")))
        if not base:
            raise SetupError(f"git knows no revision {name!r}. Fetch it, or name another with --base.")
        remote.fetch([base, self._head], history=True)
        History(remote, base).unmerged(self._head)
        if fork := self._git.merge_base(base, self._head):
            return fork
        raise SetupError(f"HEAD shares no history with {name}. Name the branch that it is to be merged into.")

    def members(self) -> list[Member]:
        members: list[Member] = []
        for path, old_path in self._changed_files().items():
            try:
                members += self._review_file(path, old_path)
            except UpdateError as error:
                self.errors.append(str(error))
        readers = dependents(self._checkout.tree, [member.snapshot for member in members if member.snapshot.pointer])
        return [replace(member, dependents=readers.get(member.snapshot.key, ())) for member in members]

    def _changed_files(self) -> dict[str, str]:
        """Each file, and the one on the base that it follows: itself, its old name, or its last dated version."""
        fields = iter(
            self._git.fields("diff-tree", "-r", "-z", "-M", "--name-status", self._fork, self._head, "--", "*.dvc")
        )
        changes = [(status[0], old := next(fields), next(fields) if status[0] == "R" else old) for status in fields]

        def family(path: str) -> tuple[str, str]:
            return posixpath.dirname(posixpath.dirname(path)), posixpath.basename(path)

        edited = {family(old): old for status, old, _ in changes if status in "MD"}
        return {
            new: edited.get(family(new), new) if status == "A" else old for status, old, new in changes if status != "D"
        }

    def _review_file(self, path: str, old_path: str) -> Iterator[Member]:
        document = Document(path, self._checkout.tree.read([path])[path])
        for update in self._checkout.updates:
            self.errors += [error for error in update.errors if path in update.files and error not in self.errors]
        try:
            sources = self._before.read([old_path]).values()
            olds = [old for source in sources for old in self._checkout.layout.outputs(Document(old_path, source))]
        except UpdateError:  # The change may be the repair.
            olds = []
        for snapshot in snapshots_in(self._checkout, document):
            old = next((old for old in olds if old.name == snapshot.name or len(olds) == 1), None)
            kept_elsewhere = document.has("deps", 0, "repo") or False in [
                flag(document, "outs", snapshot.index, key) for key in ("cache", "push")
            ]
            if snapshot.pointer and not kept_elsewhere and (not old or _object(old) != _object(snapshot)):
                yield self._review(snapshot, old)

    def _review(self, snapshot: Snapshot, old: Output | None) -> Member:
        assert snapshot.pointer
        stores, before = self._checkout.stores, old.pointer if old else None
        show_values = snapshot.shows_values(self._checkout.private_repository) and not (old and old.public is False)
        member = Member(replace(snapshot, pointer=before), snapshot.pointer, show_values)
        try:
            new = stores.confirm(snapshot, snapshot.pointer)
            comparison = compare_with(stores, old, new, snapshot, profile=True)
        except Error as error:
            return replace(
                member, history_findings=(Finding("fail", "object", _FORK if _is_from_fork() else str(error)),)
            )
        stores.release(new)
        return replace(member, comparison=comparison, history_findings=self._recorded_holds(snapshot))

    def _recorded_holds(self, snapshot: Snapshot) -> tuple[Finding, ...]:
        """The holds that a run knew of and the data alone can't show."""
        history = History(Remote.local(self._checkout.clone, self._git), self._fork)
        record = newest_record(history.unmerged(self._head))
        if not record or snapshot.pointer not in [entry.pointer for entry in record.changes.values()]:
            return ()
        holds = [hold for hold in record.holds if hold not in HOLDS]
        return tuple(Finding("hold", hold, f"The run that proposed this held it: “{hold}”.") for hold in holds)


def _object(output: Output) -> object:
    """All that decides which object `dvc pull` asks for, and what it expects."""
    return output.pointer and vars(output.pointer), output.remote, output.public is False
