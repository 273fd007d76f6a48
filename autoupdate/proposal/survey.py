"""Where each update's proposal stands, read from git and the forge in a few calls for the whole run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from autoupdate.base.content import Pointer, digest
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Pull
from autoupdate.git.tree import Tree
from autoupdate.model.trailers import Entry, Record, parse
from autoupdate.proposal import body
from autoupdate.proposal.commits import Commit, History, absent_from_base, newest_record
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.update import BRANCH_PREFIX, Output, Snapshot, Update, slug_of
from autoupdate.workspace.checkout import Workspace

_REMEMBERED_PULLS = 20  # For each branch.


@dataclass(frozen=True)
class ProposalState:
    lease: str | None = None  # Where the branch is, if it exists.
    tip: str | None = None  # Set while a proposal is open, as are the next four.
    record: Record | None = None
    pull: Pull | None = None
    peoples_commits: tuple[Commit, ...] = ()
    private: frozenset[str] = frozenset()  # Snapshots that the branch marks `is_public: false`.
    refused: Mapping[str, tuple[Pointer, ...]] = field(default_factory=dict)  # By snapshot key, oldest first.
    last_closed: Record | None = None  # The latest proposal, if people closed it.
    merged_tip: str | None = None  # Of the latest merged pull request.
    error: UpdateError | None = None
    private_repository: bool = False

    @property
    def is_open(self) -> bool:
        return self.tip is not None

    @property
    def held(self) -> bool:
        return bool(self.record and self.record.holds and not (self.pull and body.is_accepted(self.pull, self.record)))

    def stamp(self, update: Update, record: Record) -> str:
        """A fingerprint of all that the pull request's report is written from."""
        shown = [s.key not in self.private and s.shows_values(self.private_repository) for s in update.snapshots]
        return f"{record.fingerprint}-{digest([update.settings.pr_note, shown])}"

    def is_described(self, update: Update) -> bool:
        """Whether the pull request's report, if there is one, is about what the branch has now."""
        if not self.pull or not self.record:
            return True
        return body.stamp_of(self.pull) == self.stamp(update, self.record)

    def proposed(self, snapshot: Snapshot) -> Pointer | None:
        entry = self.record.changes.get(snapshot.key) if self.record else None
        return replace(entry.pointer, legacy=snapshot.flat) if entry and entry.pointer else None

    def latest(self, snapshot: Snapshot) -> Pointer | None:
        return self.proposed(snapshot) or snapshot.pointer


class Survey:
    """A look at the remote and the forge, as they are now."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._remote, self._forge = workspace.remote, workspace.forge
        # Refs first: a branch that moves after this breaks our lease, while a pull request has no such guard.
        self._remote.refresh()
        pulls = self._forge.open_pulls() if self._forge else []
        self._pulls = {pull.branch: pull for pull in sorted(pulls, key=lambda pull: -pull.number)}
        moved = None if self._remote.is_local else self._remote.tip(workspace.base)
        self.base = moved or workspace.base_commit
        self.history = History(self._remote, self.base or "")

    def standings(self, updates: Sequence[Update]) -> dict[str, ProposalState]:
        tips = {update.name: tip for update in updates if self.base and (tip := self._tip(update.branch))}
        self._remote.fetch([self.base, *tips.values()], history=bool(tips))
        commits = self.history.commits(tips.values())
        standings = {}
        for update in updates:
            standing = ProposalState(
                self._remote.tip(update.branch), private_repository=self._workspace.private_repository
            )
            try:
                standings[update.name] = (
                    self._read(update, standing, commits[tips[update.name]]) if update.name in tips else standing
                )
            except UpdateError as error:
                standings[update.name] = replace(standing, error=error)
        return standings

    def _tip(self, branch: str) -> str | None:
        if not self._forge:
            return self._remote.tip(branch)
        pull = self._pulls.get(branch)
        return (self._remote.tip(branch) or self._remote.pull_head(pull.number)) if pull else None

    def _read(self, update: Update, standing: ProposalState, tip: Commit) -> ProposalState:
        pull, record = self._pulls.get(update.branch), parse(tip.message)
        if not pull and record and not absent_from_base(update, record):
            return standing
        commits = self.history.unmerged(tip.sha)
        record = newest_record(commits)
        if pull and pull.base != self._workspace.base:
            raise UpdateError(
                f"pull request {pull.number} goes into {pull.base}. Run with --base {pull.base}, or close it."
            )
        if pull and not record and not body.stamp_of(pull):
            raise UpdateError(f"someone else's pull request {pull.number} uses {update.branch}. Rename the update.")
        if not pull and (not commits or (record and self.history.base_has_held(record, tip.sha))):
            record = record or self.history.last_record(tip.sha, merged=True)
            return replace(standing, refused=absent_from_base(update, record) if record else {})
        outputs = self._outputs_at(update, tip.sha)
        return replace(
            standing,
            tip=tip.sha,
            record=record or _record_of_pointers(update, outputs),
            pull=pull,
            peoples_commits=tuple(commit for commit in commits if not commit.is_ours),
            private=frozenset(output.key for output in outputs if output.public is False),
        )

    def _outputs_at(self, update: Update, commit: str) -> list[Output]:
        outputs = []
        for path, source in Tree(self._remote.git, commit).read(update.files).items():
            with suppress(UpdateError):  # A file that we have to edit is reported then.
                outputs += self._workspace.layout.outputs(Document(path, source))
        return outputs

    def orphans(self) -> list[Update]:
        """Our open pull requests whose update no longer exists."""
        updates = self._workspace.updates
        if any(update.nameless for update in updates):
            return []
        known = {update.branch for update in updates}
        strays = [pull for pull in self._pulls.values() if self._may_be_ours(pull) and pull.branch not in known]
        tips = {pull.branch: tip for pull in strays if body.stamp_of(pull) and (tip := self._tip(pull.branch))}
        self._remote.fetch([self.base, *tips.values()], history=bool(tips))
        records = {branch: newest_record(self.history.unmerged(tip)) for branch, tip in tips.items()}
        return [
            Update(record.name, (), (), GroupSettings())
            for branch, record in records.items()
            if record and branch == BRANCH_PREFIX + slug_of(record.name)
        ]

    def _may_be_ours(self, pull: Pull) -> bool:
        return pull.branch.startswith(BRANCH_PREFIX) and pull.base == self._workspace.base

    def with_past(self, updates: Sequence[Update], standings: Mapping[str, ProposalState]) -> dict[str, ProposalState]:
        """Adds what ended pull requests tell. That takes more calls, so it is for updates with something new."""
        standings = dict(standings)
        if not self._forge or not updates:
            return standings
        pulls = self._worth_reading(
            self._forge.ended_pulls([update.branch for update in updates], _REMEMBERED_PULLS), updates
        )
        heads = {pull: head for pull in pulls if (head := self._remote.pull_head(pull.number))}
        self._remote.fetch(heads.values(), history=True)
        commits = self.history.commits(heads.values())
        records = {}
        for pull, head in heads.items():
            with suppress(UpdateError):
                records[pull] = parse(commits[head].message) or self.history.last_record(head, merged=pull.merged)
        for update in updates:
            own = [pull for pull in records if pull.branch == update.branch]
            for pull in own:
                if not records[pull] and body.stamp_of(pull):
                    records[pull] = _record_of_pointers(update, self._outputs_at(update, heads[pull]))
            standings[update.name] = replace(
                standings[update.name],
                refused=_refusals(update, [(pull.merged, record) for pull, record in records.items() if record]),
                last_closed=records[own[-1]] if own and not own[-1].merged else None,
                merged_tip=next((heads[pull] for pull in reversed(own) if pull.merged), None),
            )
        return standings

    def _worth_reading(self, pulls: Sequence[Pull], updates: Sequence[Update]) -> list[Pull]:
        """Closed ones, and those merged since; a snapshot may have come from another update, or a renamed one."""
        others = {update.branch for update in self._workspace.updates} - {update.branch for update in updates}
        by_branch: dict[str, list[Pull]] = defaultdict(list)
        for pull in filter(self._may_be_ours, pulls):
            if not (pull.merged and pull.branch in others):
                by_branch[pull.branch].append(pull)
        chosen: set[Pull] = set()
        for ended in by_branch.values():
            recent = ended[-_REMEMBERED_PULLS:]
            first_closed = next((index for index, pull in enumerate(recent) if not pull.merged), len(recent))
            chosen |= {*recent[first_closed:], *[pull for pull in ended if pull.merged][-1:]}
        return [pull for pull in pulls if pull in chosen]


def _record_of_pointers(update: Update, outputs: Iterable[Output]) -> Record:
    """Stands in for trailers that a person rewrote."""
    base = {snapshot.key: snapshot.md5 for snapshot in update.snapshots}
    return Record(update.name, {out.key: Entry(out.pointer, base[out.key]) for out in outputs if out.key in base})


def _refusals(update: Update, ended: Sequence[tuple[bool, Record]]) -> dict[str, tuple[Pointer, ...]]:
    refused = {}
    for snapshot in update.snapshots:
        closed: list[Pointer] = []
        last_merged: list[Pointer] = []
        for merged, record in ended:
            if not (entry := record.changes.get(snapshot.key)) or not entry.pointer:
                continue
            if merged:
                closed, last_merged = [pointer for pointer in closed if pointer != entry.pointer], [entry.pointer]
            else:
                closed.append(entry.pointer)
        # A merged pointer that is no longer on the base was taken off by a person.
        refused[snapshot.key] = tuple(pointer for pointer in (*last_merged, *closed) if pointer != snapshot.pointer)
    return refused
