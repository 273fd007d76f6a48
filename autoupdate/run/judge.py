"""Resolves what was fetched to one MD5 a snapshot, checks it, and decides what to do. It writes nothing."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from autoupdate.base import clock
from autoupdate.base.content import Content, Pointer, digest, matches
from autoupdate.base.errors import Error, UpdateError
from autoupdate.compare import Finding, same
from autoupdate.model.results import Download, Member, Outcome, Result, expected
from autoupdate.model.trailers import Entry, Record
from autoupdate.proposal import body
from autoupdate.proposal.files import dated_copies, in_version
from autoupdate.proposal.plan import decide
from autoupdate.proposal.pulls import stamp
from autoupdate.proposal.survey import ProposalState
from autoupdate.snapshot.dependents import newer_version
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.workspace.against_stored import compare_with
from autoupdate.workspace.checkout import Workspace

Refetch = Callable[[Snapshot, ProposalState], Download]


def has_news(update: Update, standing: ProposalState, downloads: Mapping[str, Download]) -> bool:
    """Whether some member is, by its bytes, neither the base's version nor the open proposal's."""
    for snapshot in update.snapshots:
        known = {pointer.md5 for pointer in (snapshot.pointer, standing.proposed(snapshot)) if pointer}
        if snapshot.key in downloads and downloads[snapshot.key].md5 not in {*known, None}:
            return True
    return False


class Judge:
    def __init__(self, workspace: Workspace, update: Update, standing: ProposalState, refetch: Refetch) -> None:
        self._workspace = workspace
        self._stores = workspace.stores
        self._update = update
        self._standing = standing
        self._before = standing.record or Record(update.name)
        self._refetch = refetch
        # An open proposal keeps its folder, and its way of versioning.
        dated = update.settings.versioning == "dated"
        self._folder = self._before.folder if self._before.basis else clock.today() if dated else None

    def verdict(self, downloads: Mapping[str, Download]) -> Result:
        members, errors = [], []
        for snapshot in self._update.snapshots:
            try:
                members.append(self._resolve(snapshot, downloads.get(snapshot.key)))
            except Exception as error:
                errors.append((snapshot, expected(error)))
        member_left = bool(self._before.changes.keys() - {snapshot.key for snapshot in self._update.snapshots})
        outcome = decide(members, failed=bool(errors), is_open=self._standing.is_open, member_left=member_left)
        seconds = max((downloads[s.key].seconds for s in self._update.snapshots if s.key in downloads), default=0)
        result = Result(self._update, outcome, tuple(members), self._standing.record, seconds=seconds)
        if errors:
            return self._failure(result, errors)
        if outcome is Outcome.WITHDRAWN:
            return replace(result, record=Record(self._update.name))
        if outcome is Outcome.DECLINED:
            return result.noting("People turned this content down. `--repropose` proposes it again.")
        if outcome is Outcome.PROPOSED or (outcome is Outcome.PENDING and self._is_stale(result)):
            return self._proposal(result)
        return result

    def _failure(self, result: Result, errors: list[tuple[Snapshot, Error]]) -> Result:
        reasons = "\n".join(f"{snapshot.file}: {' '.join(str(error).splitlines())}" for snapshot, error in errors)
        private = "\n".join(dict.fromkeys(error.private for _, error in errors if error.private))
        result = replace(result, show_private=all(self._shows_values(snapshot) for snapshot, _ in errors))
        return result.failing(Error(reasons, private=private), "fetch")

    def _shows_values(self, snapshot: Snapshot) -> bool:
        if self._workspace.options.upload:  # Whatever the snapshot's own source is, this came from someone's disk.
            snapshot = replace(snapshot, source=replace(snapshot.source, private=True))
        return snapshot.shows_values(self._workspace.private_repository)

    def _resolve(self, snapshot: Snapshot, download: Download | None) -> Member:
        if snapshot.key in self._standing.private:
            snapshot = replace(snapshot, public=False)
        member = Member(snapshot, self._standing.latest(snapshot), self._shows_values(snapshot))
        if download is None:
            return self._placed(member)
        if isinstance(download.result, Error):
            raise download.result
        member = replace(member, fetched=download.result)
        known = {pointer.md5: pointer for pointer in (*self._earlier(snapshot), snapshot.pointer) if pointer}
        if not (content := download.result.content):
            if download.md5 in known:
                return self._placed(replace(member, pointer=known[download.md5]))
            return self._resolve(snapshot, self._refetch(snapshot, self._standing))
        if snapshot.pointer and matches(content, snapshot.pointer):
            return self._placed(replace(member, pointer=snapshot.pointer))
        member = replace(member, pointer=content.pointer, content=content)
        if content.pointer == self._standing.proposed(snapshot) and self._before.basis == self._basis():
            return self._placed(member)  # It has been through the checks.
        member = self._checked(member)
        if member.changed and content.pointer.md5 not in known:
            member = self._as_earlier_version(member, content) or member
            if snapshot.appends and member.content is content and download.after != self._standing.latest(snapshot):
                raise UpdateError("its proposal changed while new rows were being fetched. Run again.")
        return self._placed(member)

    def _earlier(self, snapshot: Snapshot) -> list[Pointer]:
        """The open proposal's version, and then the refused ones."""
        proposed = self._standing.proposed(snapshot)
        refused = [replace(pointer, legacy=snapshot.flat) for pointer in self._refused(snapshot)]
        return [*([proposed] if proposed else []), *refused[::-1]]

    def _refused(self, snapshot: Snapshot) -> tuple[Pointer, ...]:
        return () if self._workspace.options.repropose else self._standing.refused.get(snapshot.key, ())

    def _as_earlier_version(self, member: Member, content: Content) -> Member | None:
        snapshot = member.snapshot
        for pointer in self._earlier(snapshot):
            stored = self._stores.load(snapshot, pointer)
            if stored and same(stored.path, content.path, snapshot.name, snapshot.settings.rules):
                return replace(member, pointer=stored.pointer, content=stored)
            self._stores.release(stored)
        return None

    def _placed(self, member: Member) -> Member:
        entry = self._before.changes.get(member.snapshot.key)
        as_proposed = member.pointer == entry.pointer if entry else not member.changed
        if entry and as_proposed:
            refused = entry.refused and not self._workspace.options.repropose
        else:
            refused = member.pointer in self._refused(member.snapshot)
        return replace(member, as_proposed=as_proposed, refused=member.changed and refused)

    def _checked(self, member: Member) -> Member:
        """Always against the base, so that a slow decline can't hide behind the open proposal."""
        snapshot = member.snapshot
        assert member.content
        comparison = compare_with(self._stores, snapshot, member.content, snapshot)
        if comparison.same and member.fetched and member.fetched.content:
            return replace(member, pointer=snapshot.pointer, content=None)
        if comparison.verdict == "fail":
            causes = " ".join(finding.text(False) for finding in comparison.findings if finding.verdict == "fail")
            origin = f" It came from {member.fetched.origin}." if member.fetched and member.fetched.origin else ""
            raise UpdateError(f"{causes}{origin} Nothing was stored.")
        return replace(member, comparison=comparison)

    def _basis(self) -> str:
        snapshots, tree = self._update.snapshots, self._workspace.tree
        rules = {
            s.key: [
                s.md5,
                s.public,
                s.settings.model_dump(include={"key", "ignore", "checks"}, exclude_defaults=True),
            ]
            for s in snapshots
        }
        originals = tree.read(dated_copies(tree, snapshots, self._folder).values()) if self._folder else {}
        return digest([rules, originals])

    def _is_stale(self, result: Result) -> bool:
        pull = self._standing.pull
        return self._before.basis != self._basis() or bool(pull and body.stamp_of(pull) != stamp(result, self._before))

    def _proposal(self, result: Result) -> Result:
        if taken := self._taken_folder():
            return replace(result, outcome=Outcome.SKIPPED, tried=False).noting(f"{taken} exists; waiting a day.")
        members = []
        for member in result.members:
            try:
                members.append(self._reviewed(member) if member.changed else member)
            except Exception as error:
                return self._failure(result, [(member.snapshot, expected(error))])
        holds = dict.fromkeys(f.check for member in members for f in member.findings if f.verdict == "hold")
        entries = {m.snapshot.key: Entry(m.pointer, m.snapshot.md5, m.refused) for m in members}
        record = Record(self._update.name, entries, tuple(holds), self._basis(), self._folder)
        return replace(result, members=tuple(members), record=record)

    def _taken_folder(self) -> str | None:
        if not self._folder or self._before.folder:
            return None
        folders = {posixpath.dirname(in_version(s.file, s.folder, self._folder)) + "/" for s in self._update.snapshots}
        return next(
            (folder for folder in sorted(folders) if any(p.startswith(folder) for p in self._workspace.tree.paths)),
            None,
        )

    def _reviewed(self, member: Member) -> Member:
        """With its bytes at hand, its comparison, and the holds that come from its history."""
        snapshot = member.snapshot
        assert member.pointer
        if not member.content:
            member = replace(member, content=self._stores.load(snapshot, member.pointer))
        if not member.content and member.fetched:
            member = self._resolve(snapshot, self._refetch(snapshot, self._standing))
        if member.changed and not member.content:
            raise UpdateError("the proposed version is missing from the store. Send it again with `autoupdate put`.")
        if member.changed and not member.comparison:
            member = self._checked(member)
        findings = [Finding("note", "source", note) for note in (member.fetched.notes if member.fetched else ())]
        for check, message in self._doubts(member):
            if (action := snapshot.settings.checks.action(check)) == "fail":
                raise UpdateError(f"{message} Nothing was stored.")
            findings.append(Finding("hold" if action == "hold" else "note", check, message))
        return replace(member, history_findings=tuple(findings))

    def _doubts(self, member: Member) -> Iterator[tuple[str, str]]:
        snapshot, entry = member.snapshot, self._before.changes.get(member.snapshot.key)
        if member.refused:
            yield "refused", "People turned this content down before; it is here because its group moves as a whole."
        if not self._folder and (newer := newer_version(self._workspace.tree, snapshot)):
            yield "newer_version", f"A newer version exists: {newer}. The block may belong there."
        upload = self._workspace.options.upload
        if not snapshot.appends and not (upload and upload.append):
            return
        # Rows that were left behind stay behind, so these two last as long as the proposal.
        carried = self._before.holds if entry else ()
        if "moved_base" in carried or (entry and entry.was != (snapshot.md5)):
            yield "moved_base", "The base got another version while this was open; its rows may be missing here."
        if "dropped_rows" in carried or (not entry and self._drops_closed_rows(member)):
            yield "dropped_rows", "Rows from the last, closed proposal are missing, and the source may not repeat them."

    def _drops_closed_rows(self, member: Member) -> bool:
        closed = self._standing.last_closed.changes.get(member.snapshot.key) if self._standing.last_closed else None
        if not closed or not member.content:
            return False
        old = replace(member.snapshot, pointer=closed.pointer)
        tables = compare_with(self._stores, old, member.content, member.snapshot).to_json(False)["tables"]
        return any(table["rows"]["removed"] for table in tables)
