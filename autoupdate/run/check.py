"""Checks an update's new versions, and writes the verdict into its record. It fetches nothing and writes nothing."""

import posixpath
from collections.abc import Iterator

from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.checks.check import Judging
from autoupdate.checks.history import KEPT
from autoupdate.checks.rollback import rollback, version_of
from autoupdate.checks.verdict import weighed
from autoupdate.compare import Finding
from autoupdate.model.options import Options
from autoupdate.model.results import Member, Outcome, Result
from autoupdate.model.state import State
from autoupdate.model.trailers import Entry, Record
from autoupdate.proposal.files import in_version
from autoupdate.run.basis import Basis
from autoupdate.run.expect_command import PASSED, command_findings
from autoupdate.snapshot.dependents import newer_version
from autoupdate.snapshot.update import Snapshot
from autoupdate.sources.checkouts import ScratchCheckouts
from autoupdate.workspace.against_stored import about_to_compare, compare_with
from autoupdate.workspace.past import BaseLog, history_of, judging_with_past


def _needs_a_person(member: Member) -> bool:
    is_allowed = member.snapshot.settings.checks.action("unchecked") == "allow"
    return bool(member.comparison and member.comparison.not_checked) and not is_allowed


class Checker:
    def __init__(
        self,
        basis: Basis,
        state: State,
        base_log: BaseLog,
        checkouts: ScratchCheckouts,
        options: Options,
    ) -> None:
        self._basis = basis
        self._update, self._standing = basis.update, basis.standing
        self._tree, self._stores = basis.tree, basis.stores
        self._before, self._folder = basis.record, basis.folder
        self._state = state
        self._base_log = base_log
        self._checkouts = checkouts
        self._options = options

    def measure(self, result: Result) -> Result:
        """Compares what was downloaded with the base, unless that very content has been through the checks."""

        def is_proposed(member: Member) -> bool:
            return member.pointer == self._standing.proposed(member.snapshot)

        def measured(member: Member) -> Member:
            is_checked = is_proposed(member) and self._basis.is_current
            return self._compared(member) if member.content and not is_checked else member

        with about_to_compare(each.content for each in result.members if each.content and not is_proposed(each)):
            return result.for_each_member(measured)

    def check(self, result: Result) -> Result:
        """Gives a new proposal its verdict, and an open one a new verdict where the old may be out of date."""
        # What kept the checks from running may have passed.
        worth_another_try = result.tried and self._standing.held and "unchecked" in self._before.holds
        is_to_be_shown = bool(self._options.html)
        is_stale = result.outcome is Outcome.PENDING and (
            worth_another_try or is_to_be_shown or not self._basis.is_current
        )
        if result.outcome is not Outcome.PROPOSED and not is_stale:
            return result
        if taken := self._taken_folder():
            return replace(result, outcome=Outcome.SKIPPED, tried=False).noting(f"{taken} exists; waiting a day.")
        result = result.for_each_member(lambda member: self._reviewed(member) if member.changed else member)
        if result.outcome is not Outcome.FAILED:
            result = self._with_commands(result)
        return result if result.outcome is Outcome.FAILED else replace(result, record=self._record(result))

    def _with_commands(self, result: Result) -> Result:
        findings = command_findings(self._stores, self._checkouts, result)

        def with_finding(member: Member) -> Member:
            if not (finding := findings.get(member.snapshot.key)):
                return member
            return replace(member, history_findings=(*member.history_findings, self._weighed(finding, member)))

        return result.for_each_member(with_finding)

    def _judging(self, snapshot: Snapshot) -> Judging:
        return judging_with_past(self._tree, snapshot, self._state)

    def _weighed(self, finding: Finding, member: Member) -> Finding:
        finding = weighed(finding, self._judging(member.snapshot))
        if finding.verdict == "fail":
            raise UpdateError(f"{finding.message} Nothing was stored.", private=finding.output)
        return finding

    def _record(self, result: Result) -> Record:
        holds = dict.fromkeys(f.check for member in result.members for f in member.findings if f.verdict == "hold")
        entries = {member.snapshot.key: self._entry(member) for member in result.members}
        record = Record(self._update.name, entries, tuple(holds), self._basis.fingerprint, self._folder)
        is_vouched_for = any(finding.pattern == PASSED.pattern for m in result.members for finding in m.findings)
        return replace(record, not_checked=not is_vouched_for and any(map(_needs_a_person, result.changed)))

    def _entry(self, member: Member) -> Entry:
        source, before = member.snapshot.source_fingerprint, self._before.entries.get(member.snapshot.key)
        if before and before.source and not member.fetched:
            source = before.source
        return Entry(member.pointer, member.snapshot.md5, member.refused, source)

    def _compared(self, member: Member) -> Member:
        """Always against the base, so that a slow decline can't hide behind the open proposal."""
        snapshot = member.snapshot
        assert member.content
        judging, chart, profile = self._judging(snapshot), self._options.shows_charts, bool(self._options.html)
        comparison = compare_with(
            self._stores, snapshot, member.content, snapshot, judging, chart=chart, profile=profile
        )
        if comparison.verdict == "fail" and not comparison.same:
            causes = " ".join(finding.text(False) for finding in comparison.findings if finding.verdict == "fail")
            origin = f" It came from {member.fetched.origin}." if member.fetched and member.fetched.origin else ""
            raise UpdateError(f"{causes}{origin} Nothing was stored.")
        return replace(member, comparison=comparison)

    def _taken_folder(self) -> str | None:
        if not self._folder or self._before.folder:
            return None
        folders = {posixpath.dirname(in_version(s.file, s.folder, self._folder)) + "/" for s in self._update.snapshots}
        return next(
            (folder for folder in sorted(folders) if any(p.startswith(folder) for p in self._tree.paths)),
            None,
        )

    def _reviewed(self, member: Member) -> Member:
        """With its bytes at hand, its comparison, and the holds that come from its history."""
        snapshot = member.snapshot
        assert member.pointer
        if not (content := member.content or self._stores.load(snapshot, member.pointer)):
            raise UpdateError(f"the store's copy of {member.pointer.md5} is damaged. Remove that object and run again.")
        member = replace(member, content=content)
        if not member.comparison:
            member = self._compared(member)
        findings = [Finding("note", "source", note) for note in (member.fetched.notes if member.fetched else ())]
        doubts = [Finding("hold", check, message) for check, message in self._doubts(member)]
        findings += [self._weighed(finding, member) for finding in (*doubts, *self._rollback(member))]
        return replace(member, history_findings=tuple(findings))

    def _rollback(self, member: Member) -> list[Finding]:
        """Whatever the base once had is in the store, so git's history is searched only for such content."""
        snapshot, pointer = member.snapshot, member.pointer
        if not pointer or not snapshot.pointer or not self._base_log.commit or member.refused:
            return []
        history = history_of(self._state, snapshot)
        remembered = history.had(pointer.md5)
        time = remembered.time if remembered else None
        was_cleared = pointer == self._standing.proposed(snapshot) and "rollback" not in self._before.holds
        could_be_old = len(history.accepted) < KEPT if snapshot.in_git else self._stores.has(snapshot, pointer)
        if not time and (remembered or could_be_old or not self._options.publishes):
            deepen = not was_cleared and not snapshot.in_git
            time = self._base_log.when_it_had(snapshot, pointer.md5, deepen=deepen)
        if not time and not remembered:
            return []
        return [rollback(version_of(time))]

    def _doubts(self, member: Member) -> Iterator[tuple[str, str]]:
        snapshot, entry = member.snapshot, self._before.changes.get(member.snapshot.key)
        if member.refused:
            yield "refused", "People turned this content down before; it is here because its group moves as a whole."
        if edited := self._stores.hand_edit(snapshot):
            yield "hand_edit", edited
        elif self._follows_a_revert(member):
            yield "refused", "A person reverted or replaced the last merged version. This one may bring its fault back."
        if not self._folder and (newer := newer_version(self._tree, snapshot)):
            yield "newer_version", f"A newer version exists: {newer}. The block may belong there."
        upload = self._options.upload
        if not snapshot.appends and not (upload and upload.append):
            return
        # Rows that were left behind stay behind, so these two last as long as the proposal.
        carried = self._before.holds if entry else ()
        if "moved_base" in carried or (entry and entry.was != (snapshot.md5)):
            yield "moved_base", "The base got another version while this was open; its rows may be missing here."
        if "dropped_rows" in carried or (not entry and self._drops_closed_rows(member)):
            yield "dropped_rows", "Rows from the last, closed proposal are missing, and the source may not repeat them."

    def _follows_a_revert(self, member: Member) -> bool:
        """Without automerge, a person decides on the next version anyway."""
        if member.refused or self._options.repropose:
            return False
        return self._update.settings.automerge and member.snapshot.key in self._standing.reverted

    def _drops_closed_rows(self, member: Member) -> bool:
        closed = self._standing.last_closed.changes.get(member.snapshot.key) if self._standing.last_closed else None
        if not closed or not member.content:
            return False
        old = replace(member.snapshot, pointer=closed.pointer)
        tables = compare_with(self._stores, old, member.content, member.snapshot).to_json(False)["tables"]
        return any(table["rows"]["removed"] for table in tables)
