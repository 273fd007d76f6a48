"""Checks the data behind any change to `.dvc` files, ours or a person's. It runs nothing from the repository."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from autoupdate.base.errors import Error, SetupError, UpdateError
from autoupdate.base.records import replace
from autoupdate.commands.review_acceptance import Acceptance, acceptance, lift_hold, restore_hold
from autoupdate.commands.review_event import PullRequestEvent
from autoupdate.commands.review_past import Past
from autoupdate.commands.review_range import changed_files, starting_point
from autoupdate.compare import Finding
from autoupdate.git.remote import Remote
from autoupdate.git.tree import Tree
from autoupdate.model.results import Member
from autoupdate.model.trailers import Record
from autoupdate.proposal.commits import BranchLog, Commit, newest_record
from autoupdate.snapshot.dependents import dependents
from autoupdate.snapshot.document import Document
from autoupdate.snapshot.outputs import flag
from autoupdate.snapshot.update import Output, Snapshot, counterpart
from autoupdate.workspace.against_stored import compare_with
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.lookup import snapshots_in

_FORK = (
    "This pull request comes from a fork, which gets no secrets, so it has no access to the store and the data was "
    "not checked. A maintainer can run `autoupdate review` on it, or push it to a branch here."
)
_COMMAND_NOT_RUN = Finding("note", "expect", "`review` does not run `expect.command`; the run that proposes data does.")


class Review(Struct, frozen=True):
    members: Sequence[Member]
    errors: Sequence[str]  # Of files that can't be read at all.
    acceptance: Acceptance

    @property
    def verdict(self) -> str:
        found = {finding.verdict for member in self.members for finding in member.findings}
        if self.errors or "fail" in found:
            return "fail"
        return "hold" if "hold" in found else "pass"

    @property
    def not_checked(self) -> bool:
        """Some content could be compared only by bytes or lines."""
        return any(member.comparison and member.comparison.not_checked for member in self.members)

    @property
    def is_green(self) -> bool:
        return self.verdict == "pass" or self.acceptance.given


def review(checkout: Checkout, base: str | None, *, accept: bool) -> Review:
    if not (head := checkout.clone.resolve("HEAD")):
        raise SetupError("there is no commit to review. Commit the change first.")
    event = PullRequestEvent.read()
    start = starting_point(checkout, head, base, event)
    checkout.tree, checkout.uses_real_store = Tree(checkout.shadow, head), True
    commits = BranchLog(Remote.local(checkout.clone, checkout.shadow), start).unmerged(head)
    record = newest_record(commits)
    reviewer = _Reviewer(checkout, start, head, event)
    result = Review(_with_recorded_holds(reviewer.members(), record), reviewer.errors, Acceptance(False))
    if result.verdict != "hold":
        return result
    if accept:
        return replace(result, acceptance=Acceptance(True))
    held = [member for member in result.members if any(finding.verdict == "hold" for finding in member.findings)]
    is_ours = bool(record) and not event.from_fork and _only_runs_made(commits, head, event)
    result = replace(result, acceptance=acceptance(checkout, event, held, is_ours))
    if record and result.acceptance.given:
        lift_hold(checkout, event, record)
    elif record:
        restore_hold(checkout, event, record)
    return result


def _only_runs_made(commits: Sequence[Commit], head: str, event: PullRequestEvent) -> bool:
    trial_merge = head if event.head and event.head != head else None
    return all(commit.is_ours for commit in commits if commit.sha != trial_merge)


def _with_recorded_holds(members: Sequence[Member], record: Record | None) -> list[Member]:
    """A run knows more than the data shows: what people refused, say, or what `expect.command` found."""
    if not record:
        return list(members)
    pointers = [entry.pointer for entry in record.changes.values()]
    proposed = [member for member in members if member.pointer in pointers]
    if not proposed:
        return list(members)
    found = {finding.check for member in proposed for finding in member.findings if finding.verdict != "note"}
    holds = [
        Finding("hold", hold, f"The run that proposed this held it for “{hold}”. The pull request says why.")
        for hold in record.holds
        if hold not in found
    ]
    first = replace(proposed[0], history_findings=(*proposed[0].history_findings, *holds))
    return [first if member is proposed[0] else member for member in members]


class _Reviewer:
    def __init__(self, checkout: Checkout, start: str, head: str, event: PullRequestEvent) -> None:
        self._checkout = checkout
        self._start = start
        self._head = head
        self._before = Tree(checkout.shadow, start)
        self._past = Past(checkout, start)
        self._event = event
        self.errors: list[str] = []

    def members(self) -> list[Member]:
        checkout = self._checkout
        members: list[Member] = []
        for path, old_path in changed_files(checkout.shadow, self._start, self._head, checkout.updates).items():
            try:
                members += self._review_file(path, old_path)
            except UpdateError as error:
                self.errors.append(str(error))
        readers = dependents(checkout.tree, [member.snapshot for member in members if member.snapshot.pointer])
        return [replace(member, dependents=readers.get(member.snapshot.key, ())) for member in members]

    def _review_file(self, path: str, old_path: str) -> Iterator[Member]:
        document = Document(path, self._checkout.tree.read([path])[path])
        for update in self._checkout.updates:
            self.errors += [error for error in update.errors if path in update.files and error not in self.errors]
        olds = self._old_outputs(old_path)
        for snapshot in snapshots_in(self._checkout, document):
            if _is_kept_elsewhere(document, snapshot):
                continue
            old = counterpart(snapshot, olds)
            snapshot, old = self._as_committed(snapshot, old)
            if snapshot.pointer and (not old or _object(old) != _object(snapshot)):
                yield self._review(snapshot, old)

    def _as_committed(self, snapshot: Snapshot, old: Output | None) -> tuple[Snapshot, Output | None]:
        """Data kept in git can change without its pointer, so there the files themselves are what is compared."""
        stores = self._checkout.stores
        before = stores.as_committed(old or snapshot, self._start) if old or snapshot.in_git else None
        now = stores.as_committed(snapshot, self._head)
        is_opted_in = any(snapshot in update.snapshots for update in self._checkout.updates)
        if is_opted_in and snapshot.pointer and snapshot.md5 != now.md5:
            only_the_pointer_moved = old and before and old.md5 != snapshot.md5 and before.md5 == now.md5
            if not now.pointer or only_the_pointer_moved:
                raise UpdateError(
                    f"{snapshot.file} has `cache: false`, but git doesn't have the data that it points at. "
                    f"Commit {snapshot.path} too."
                )
        committed = replace(snapshot, pointer=now.pointer, commit=now.commit)
        return committed, before if before and before.pointer else None

    def _old_outputs(self, path: str) -> list[Output]:
        try:
            sources = self._before.read([path]).values()
            return [old for source in sources for old in self._checkout.layout.outputs(Document(path, source))]
        except UpdateError:  # The change may be the repair.
            return []

    def _review(self, snapshot: Snapshot, old: Output | None) -> Member:
        assert snapshot.pointer
        stores, before = self._checkout.stores, old.pointer if old else None
        show_values = snapshot.shows_values(self._checkout.private_repository) and not (old and old.public is False)
        member = Member(replace(snapshot, pointer=before), snapshot.pointer, show_values)
        judging = self._past.judging(snapshot, old)
        try:
            new = stores.confirm(snapshot, snapshot.pointer)
            comparison = compare_with(stores, old, new, snapshot, judging, profile=True)
        except Error as error:
            message = _FORK if self._event.from_fork and not snapshot.in_git else str(error)
            return replace(member, history_findings=(Finding("fail", "object", message),))
        stores.release(new)
        notes = (_COMMAND_NOT_RUN,) if snapshot.settings.expect.command else ()
        return replace(member, comparison=comparison, history_findings=notes)


def _is_kept_elsewhere(document: Document, snapshot: Snapshot) -> bool:
    """Whether neither git nor our store is meant to have it."""
    is_imported = document.has("deps", 0, "repo")
    is_never_pushed = flag(document, "outs", snapshot.index, "push") is False
    return not snapshot.in_git and (is_imported or is_never_pushed)


def _object(output: Output) -> object:
    """All that decides which object `dvc pull` asks for, and what it expects."""
    return output.pointer and vars(output.pointer), output.remote, output.in_git, output.public is False
