"""What an update's verdict rests on, and so whether the verdict of its open proposal still stands."""

from functools import cached_property

from msgspec import Struct

from autoupdate.base import clock
from autoupdate.base.content import digest
from autoupdate.git.tree import Tree
from autoupdate.model.trailers import Record
from autoupdate.proposal.files import dated_copies
from autoupdate.proposal.survey import ProposalState
from autoupdate.snapshot.update import Update
from autoupdate.store import Stores
from autoupdate.workspace.against_stored import rule_files


class Basis(Struct, frozen=True, dict=True):
    update: Update
    standing: ProposalState
    tree: Tree
    stores: Stores

    @property
    def record(self) -> Record:
        return self.standing.record or Record(self.update.name)

    @cached_property
    def folder(self) -> str | None:
        """Of a dated version. An open proposal keeps its folder, and its way of versioning."""
        if not self.record.basis and self.update.settings.versioning == "dated":
            return clock.today()
        return self.record.folder

    @cached_property
    def fingerprint(self) -> str:
        """Of all that the verdict depends on, other than the new data."""
        snapshots, tree = self.update.snapshots, self.tree
        judged_by = {"key", "ignore", "read", "checks", "expect"}
        rules: dict[str, list[object]] = {
            s.key: [s.md5, s.public, s.settings.model_dump(include=judged_by, exclude_defaults=True)] for s in snapshots
        }
        for snapshot in snapshots:
            if (edited := self.stores.basis(snapshot)) is not None:
                rules[snapshot.key].append(edited)
        originals = tree.read(dated_copies(tree, snapshots, self.folder).values()) if self.folder else {}
        return digest([rules, originals | tree.read(path for s in snapshots for path in rule_files(tree, s))])

    @property
    def is_current(self) -> bool:
        """Whether the open proposal's verdict still stands. Automerge takes no other."""
        if self.standing.is_from_another_source(self.update):
            return False
        return self.record.basis == self.fingerprint and self.standing.is_described(self.update)

    @property
    def could_follow_a_revert(self) -> bool:
        """Whether checking the open proposal again takes the ended pull requests, which tell of reverts."""
        if not self.standing.is_open or not self.update.settings.automerge:
            return False
        entries = self.record.entries
        base_moved = any(entries[s.key].was != s.md5 for s in self.update.snapshots if s.key in entries)
        return base_moved or "refused" in self.record.holds or not self.record.basis
