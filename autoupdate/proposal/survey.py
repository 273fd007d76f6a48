"""Where each update's proposal stands, read from git and the forge in a few calls for the whole run."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from autoupdate.base.content import Pointer, digest
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.forge import Pull
from autoupdate.git.remote import Remote
from autoupdate.git.tree import Tree
from autoupdate.model.state import EndedPull
from autoupdate.model.trailers import Entry, Record, parse
from autoupdate.proposal import body
from autoupdate.proposal.commits import BranchLog, Commit, absent_from_base, newest_record
from autoupdate.proposal.files import in_version
from autoupdate.snapshot.dependents import overlap
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.fields import block_place
from autoupdate.snapshot.group_settings import GroupSettings
from autoupdate.snapshot.project import FILE
from autoupdate.snapshot.update import BRANCH_PREFIX, Output, Snapshot, Update, file_of, slug_of
from autoupdate.workspace.checkout import Checkout

_REPORT_FORMAT = 2  # A report in an older format came from fewer checks, so its proposal is checked again.
_ONE_PAGE = 50  # Of pull requests.


class ProposalState(Struct, frozen=True):
    lease: str | None = None  # Where the branch is, if it exists.
    tip: str | None = None  # Set while a proposal is open, as are the next six.
    record: Record | None = None
    pull: Pull | None = None
    peoples_commits: tuple[Commit, ...] = ()
    private: frozenset[str] = frozenset()  # Snapshots that the branch marks `is_public: false`.
    overridden: frozenset[str] = frozenset()  # Snapshots whose pointer a person changed on the branch.
    pushed_settings: tuple[str, ...] = ()  # Files whose `autoupdate` block a person changed on the branch.
    refused: Mapping[str, tuple[Pointer, ...]] = {}  # By snapshot key, oldest first.
    reverted: frozenset[str] = frozenset()  # Snapshots whose last merged version a person took off the base.
    last_closed: Record | None = None  # The latest proposal, if people closed it.
    merged_tip: str | None = None  # Of the latest merged pull request.
    ended_pulls: tuple[EndedPull, ...] | None = None  # The update's own, if they were read.
    error: UpdateError | None = None
    private_repository: bool = False

    @property
    def is_open(self) -> bool:
        return self.tip is not None

    @property
    def held(self) -> bool:
        return bool(self.record and self.record.holds and not (self.pull and body.is_accepted(self.pull, self.record)))

    def is_from_another_source(self, update: Update) -> bool:
        """Whether the settings of a source have changed since the open proposal was fetched."""
        entries = self.record.entries if self.record else {}
        fetched = [s for s in update.snapshots if s.key in entries and s.source.kind != "manual"]
        return any(entries[s.key].source not in (None, s.source_fingerprint) for s in fetched)

    def stamp(self, update: Update, record: Record) -> str:
        """A fingerprint of all that the pull request's report is written from."""
        shown = [s.key not in self.private and s.shows_values(self.private_repository) for s in update.snapshots]
        charts = [snapshot.settings.chart.model_dump(exclude_defaults=True) for snapshot in update.snapshots]
        return f"{record.fingerprint}-{digest([_REPORT_FORMAT, update.settings.pr_note, shown, charts])}"

    def is_described(self, update: Update) -> bool:
        """Whether the pull request's report, if there is one, is about what the branch has now."""
        if not self.pull or not self.record:
            return True
        if self.overridden and not self.record.holds:
            return body.stamp_of(self.pull) == body.OVERRIDDEN
        return body.stamp_of(self.pull) == self.stamp(update, self.record)

    def proposed(self, snapshot: Snapshot) -> Pointer | None:
        entry = self.record.changes.get(snapshot.key) if self.record else None
        return replace(entry.pointer, legacy=snapshot.flat) if entry and entry.pointer else None

    def latest(self, snapshot: Snapshot) -> Pointer | None:
        return self.proposed(snapshot) or snapshot.pointer


class Survey:
    """The remote's branches, as of its last refresh, and the forge's open pull requests."""

    def __init__(
        self,
        checkout: Checkout,
        remote: Remote,
        base_branch: str,
        base_commit: str | None,
        pulls: Iterable[Pull] | None = None,
    ) -> None:
        """`checkout` reads `base_commit`. The base itself may move on during the run."""
        self._checkout = checkout
        self.remote, self._forge = remote, checkout.forge
        self.base_branch = base_branch
        self._base_commit = base_commit
        if pulls is None:
            pulls = self._forge.open_pulls() if self._forge else []
        self._adopt(pulls)

    def _adopt(self, pulls: Iterable[Pull]) -> None:
        self.open_pulls = sorted(pulls, key=lambda pull: -pull.number)
        self._pulls = {pull.branch: pull for pull in self.open_pulls}
        moved = None if self.remote.is_local else self.remote.tip(self.base_branch)
        self.base = moved or self._base_commit
        is_as_read = self.base == self._checkout.tree.commit
        self.base_tree = self._checkout.tree if is_as_read else Tree(self.remote.git, self.base)
        self.history = BranchLog(self.remote, self.base or "")

    def look_again(self) -> None:
        # Refs first: a branch that moves after this breaks our lease, while a pull request has no such guard.
        self.remote.refresh()
        self._adopt(self._open_now())
        self.remote.catch_up(self.base)

    def _open_now(self) -> list[Pull]:
        if not self._forge:
            return []
        times = [pull.updated for pull in self.open_pulls if pull.updated]
        if len(times) <= _ONE_PAGE:
            return self._forge.open_pulls()
        latest = {pull.number: pull for pull in (*self.open_pulls, *self._forge.pulls_changed_since(max(times)))}
        return [pull for pull in latest.values() if not pull.ended]

    def refreshed(self, update: Update, standing: ProposalState) -> ProposalState | None:
        """With the pull request's present text and labels. None if the branch moved, or one was opened or ended."""
        then, now = standing.pull, self._pulls.get(update.branch)
        if standing.error:
            return standing
        if standing.lease != self.remote.tip(update.branch):
            return None
        if then and now and (then.number, then.base) == (now.number, now.base):
            return replace(standing, pull=now)
        return None if then or now else standing

    def awaits_its_pull(self, update: Update, standing: ProposalState) -> bool:
        """Whether another run has pushed a new proposal since, and has yet to open its pull request."""
        was_pushed = self.remote.tip(update.branch) not in (None, standing.lease)
        return bool(self._forge) and was_pushed and not standing.pull and update.branch not in self._pulls

    def standings(self, updates: Sequence[Update]) -> dict[str, ProposalState]:
        tips = {update.name: tip for update in updates if self.base and (tip := self._tip(update.branch))}
        self.remote.fetch([self.base, *tips.values()], history=bool(tips))
        commits = self.history.commits(tips.values())
        standings = {}
        for update in updates:
            standing = ProposalState(
                self.remote.tip(update.branch), private_repository=self._checkout.private_repository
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
            return self.remote.tip(branch)
        pull = self._pulls.get(branch)
        return (self.remote.tip(branch) or self.remote.pull_head(pull.number)) if pull else None

    def _read(self, update: Update, standing: ProposalState, tip: Commit) -> ProposalState:
        pull, record = self._pulls.get(update.branch), parse(tip.message)
        if not pull and record and not absent_from_base(update, record):
            return standing
        commits = self.history.unmerged(tip.sha)
        record = newest_record(commits)
        if pull and pull.base != self.base_branch:
            raise UpdateError(
                f"pull request {pull.number} goes into {pull.base}. Run with --base {pull.base}, or close it."
            )
        if pull and not record and not body.stamp_of(pull):
            raise UpdateError(f"someone else's pull request {pull.number} uses {update.branch}. Rename the update.")
        if not pull and (not commits or (record and self.history.base_has_held(record, tip.sha))):
            record = record or self.history.last_record(tip.sha, merged=True)
            return replace(standing, refused=absent_from_base(update, record) if record else {})
        outputs, peoples_commits = self.outputs_at(update.files, tip.sha), self.history.peoples(commits)
        touched = self.history.paths_touched(peoples_commits)
        return replace(
            standing,
            tip=tip.sha,
            record=record or record_of_pointers(update, outputs),
            pull=pull,
            peoples_commits=peoples_commits,
            overridden=self._overridden(record, touched, tip.sha) if record else frozenset(),
            pushed_settings=self._pushed_settings(touched.intersection(update.files), record, tip.sha),
            private=frozenset(output.key for output in outputs if output.public is False),
        )

    def _overridden(self, record: Record, touched: frozenset[str], tip: str) -> frozenset[str]:
        if not touched:
            return frozenset()
        keys = set()
        for key, entry in record.entries.items():
            path = in_version(file_of(key), posixpath.dirname(file_of(key)), record.folder)
            outputs = self.outputs_at([path], tip)
            # Data that git keeps can be edited without its pointer.
            is_touched = path in touched or any(overlap(output.path, each) for output in outputs for each in touched)
            stores = self._checkout.stores
            if is_touched and entry.pointer not in [stores.as_committed(output, tip).pointer for output in outputs]:
                keys.add(key)
        return frozenset(keys)

    def _pushed_settings(self, files: Iterable[str], record: Record | None, tip: str) -> tuple[str, ...]:
        if record and record.folder:  # A dated proposal takes the block out of these files itself.
            return ()
        on_base, on_branch = (tree.read(files) for tree in (self._checkout.tree, Tree(self.remote.git, tip)))
        return tuple(sorted(p for p in on_branch if p in on_base and _block(p, on_branch[p]) != _block(p, on_base[p])))

    def outputs_at(self, files: Iterable[str], commit: str) -> list[Output]:
        outputs = []
        for path, source in Tree(self.remote.git, commit).read(files).items():
            with suppress(UpdateError):  # A file that we have to edit is reported then.
                outputs += self._checkout.layout.outputs(Document(path, source))
        return outputs

    def orphans(self) -> list[Update]:
        """Our open pull requests whose update no longer exists."""
        updates = self._checkout.updates
        if any(update.nameless for update in updates):
            return []
        known = {update.branch for update in updates}
        # A file with a mistake in it may still belong to the update that seems to be gone.
        broken = {file for update in updates if update.errors for file in update.files}
        strays = [pull for pull in self._pulls.values() if self.may_be_ours(pull) and pull.branch not in known]
        tips = {pull.branch: tip for pull in strays if body.stamp_of(pull) and (tip := self._tip(pull.branch))}
        self.remote.fetch([self.base, *tips.values()], history=bool(tips))
        records = {branch: newest_record(self.history.unmerged(tip)) for branch, tip in tips.items()}
        return [
            Update(record.name, (), (), GroupSettings())
            for branch, record in records.items()
            if record and branch == BRANCH_PREFIX + slug_of(record.name)
            if broken.isdisjoint(map(file_of, record.entries))
        ]

    def overtaken(self, updates: Iterable[Update]) -> list[Update]:
        """Those whose files changed on the base while they were being fetched."""
        if self.base == self._base_commit:
            return []
        edited = self.remote.git.changed_paths(str(self._base_commit), str(self.base))
        return [update for update in updates if FILE in edited or update.is_touched_by(edited) or not update.files]

    def may_be_ours(self, pull: Pull) -> bool:
        return pull.branch.startswith(BRANCH_PREFIX) and pull.base == self.base_branch


def _block(path: str, source: bytes) -> object:
    with suppress(UpdateError):
        document = Document(path, source)
        return document.get(*place) if (place := block_place(document)) else None
    return None


def record_of_pointers(update: Update, outputs: Iterable[Output]) -> Record:
    """Stands in for trailers that a person rewrote."""
    base = {snapshot.key: snapshot.md5 for snapshot in update.snapshots}
    return Record(update.name, {out.key: Entry(out.pointer, base[out.key]) for out in outputs if out.key in base})
