"""Resolves what was fetched to one MD5 per snapshot, and decides what that calls for. It writes nothing."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from autoupdate.base.content import Pointer, matches
from autoupdate.base.errors import Error, UpdateError
from autoupdate.base.records import replace
from autoupdate.model.options import Options
from autoupdate.model.results import Download, Member, Outcome, Result
from autoupdate.model.trailers import Record
from autoupdate.proposal.plan import decide
from autoupdate.proposal.survey import ProposalState
from autoupdate.snapshot.update import Snapshot, Update
from autoupdate.store import Stores

Refetch = Callable[[Snapshot, ProposalState], Download]


def has_news(update: Update, standing: ProposalState, downloads: Mapping[str, Download]) -> bool:
    """Whether some member is, by its bytes, neither the base's version nor the open proposal's."""
    for snapshot in update.snapshots:
        known = {pointer.md5 for pointer in (snapshot.pointer, standing.proposed(snapshot)) if pointer}
        if snapshot.key in downloads and downloads[snapshot.key].md5 not in {*known, None}:
            return True
    return False


class Resolver(Struct, frozen=True):
    update: Update
    standing: ProposalState
    stores: Stores
    options: Options
    private_repository: bool

    def by_bytes(self, result: Result, downloads: Mapping[str, Download], refetch: Refetch) -> Result:
        """Each changed member ends up with its bytes at hand or in the store, so nothing later has to fetch."""
        members = tuple(self._as_it_stands(snapshot) for snapshot in self.update.snapshots)
        seconds = max((download.seconds for download in downloads.values()), default=0)
        result = replace(result, members=members, record=self.standing.record, seconds=seconds)
        return result.for_each_member(lambda member: self._resolve(member, downloads.get(member.snapshot.key), refetch))

    def by_content(self, result: Result, downloads: Mapping[str, Download]) -> Result:
        """New bytes that say the same as a known version become that version. Then the outcome is clear."""
        result = result.for_each_member(lambda member: self._placed(self._as_known_version(member, downloads)))
        changed_before = self.standing.record.changes.keys() if self.standing.record else set()
        outcome = decide(
            result.members,
            failed=result.outcome is Outcome.FAILED,
            is_open=self.standing.is_open,
            member_left=bool(changed_before - {snapshot.key for snapshot in self.update.snapshots}),
        )
        result = replace(result, outcome=outcome)
        if outcome is Outcome.WITHDRAWN:
            return replace(result, record=Record(self.update.name))
        if outcome is Outcome.DECLINED:
            return result.noting("People turned this content down. `--repropose` proposes it again.")
        return result

    def _as_it_stands(self, snapshot: Snapshot) -> Member:
        if snapshot.key in self.standing.private:
            snapshot = replace(snapshot, public=False)
        origin = snapshot
        if self.options.upload:  # Whatever the snapshot's own source is, this came from someone's disk.
            origin = replace(snapshot, source=replace(snapshot.source, private=True))
        return Member(snapshot, self.standing.latest(snapshot), origin.shows_values(self.private_repository))

    def _resolve(self, member: Member, download: Download | None, refetch: Refetch) -> Member:
        snapshot = member.snapshot
        if download is None:
            return self._as_proposed(member, refetch)
        if isinstance(download.result, Error):
            raise download.result
        member = replace(member, fetched=download.result)
        if not (content := download.result.content):
            known = self._known(snapshot).get(download.md5 or "")
            if known and (known == snapshot.pointer or self.stores.has(snapshot, known)):
                return replace(member, pointer=known)
            return self._resolve(member, refetch(snapshot, self.standing), refetch)
        if snapshot.pointer and matches(content, snapshot.pointer):
            return replace(member, pointer=snapshot.pointer)
        return replace(member, pointer=content.pointer, content=content)

    def _as_proposed(self, member: Member, refetch: Refetch) -> Member:
        """For a snapshot that this run doesn't fetch."""
        snapshot = member.snapshot
        if not member.pointer or not member.changed or self.stores.has(snapshot, member.pointer):
            return member
        content = self.stores.load(snapshot, member.pointer)  # A local run may have left it in the cache.
        if not content and snapshot.source.kind != "manual" and not self.options.upload:
            download = refetch(snapshot, self.standing)
            member = replace(member, fetched=None if isinstance(download.result, Error) else download.result)
            content = download.content
        if not content or content.pointer != member.pointer:
            raise UpdateError(
                "the proposed version is missing from the store. Send it again with `autoupdate put`, "
                "or close its pull request."
            )
        return replace(member, content=content)

    def _as_known_version(self, member: Member, downloads: Mapping[str, Download]) -> Member:
        snapshot, content = member.snapshot, member.content
        if not content or not member.fetched:
            return member
        if member.comparison and member.comparison.same:
            return replace(member, pointer=snapshot.pointer, content=None, comparison=None)
        if content.pointer.md5 in self._known(snapshot):
            return member
        from autoupdate.compare.sameness import same  # A quiet day does without it.

        for pointer in self._earlier(snapshot):
            stored = self.stores.load(snapshot, pointer, beside=content)
            if stored and same(stored.path, content.path, snapshot.name, snapshot.settings.rules):
                return replace(member, pointer=stored.pointer, content=stored)
            self.stores.release(stored)
        if snapshot.appends and downloads[snapshot.key].after != self.standing.latest(snapshot):
            raise UpdateError("its proposal changed while new rows were being fetched. Run again.")
        return member

    def _known(self, snapshot: Snapshot) -> dict[str, Pointer]:
        return {pointer.md5: pointer for pointer in (*self._earlier(snapshot), snapshot.pointer) if pointer}

    def _earlier(self, snapshot: Snapshot) -> list[Pointer]:
        """The open proposal's version, and then the refused ones."""
        refused = [replace(pointer, legacy=snapshot.flat) for pointer in reversed(self._refused(snapshot))]
        proposed = self.standing.proposed(snapshot)
        return [proposed, *refused] if proposed else refused

    def _refused(self, snapshot: Snapshot) -> tuple[Pointer, ...]:
        return () if self.options.repropose else self.standing.refused.get(snapshot.key, ())

    def _placed(self, member: Member) -> Member:
        record = self.standing.record
        entry = record.changes.get(member.snapshot.key) if record else None
        as_proposed = member.pointer == entry.pointer if entry else not member.changed
        if entry and as_proposed:
            refused = entry.refused and not self.options.repropose
        else:
            refused = member.pointer in self._refused(member.snapshot)
        return replace(member, as_proposed=as_proposed, refused=member.changed and refused)
