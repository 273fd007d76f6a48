"""Which updates a call is about, and which of those to fetch now."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from autoupdate.base.errors import UpdateError
from autoupdate.model import health
from autoupdate.model.options import Options
from autoupdate.model.results import Outcome, Result
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.snapshot.update import Snapshot, Update, file_of
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.ledger import Ledger
from autoupdate.workspace.lookup import find_snapshot, find_update


class Selector(Struct, frozen=True):
    checkout: Checkout
    ledger: Ledger
    options: Options
    now: datetime

    def named_snapshot(self) -> Snapshot | None:
        """The one that `put` is for."""
        return find_snapshot(self.checkout, self.options.upload.snapshot) if self.options.upload else None

    def chosen(self) -> list[Update]:
        updates = self.checkout.updates
        if snapshot := self.named_snapshot():
            return [update for update in updates if snapshot in update.snapshots]
        if self.options.names:
            names = {find_update(self.checkout, name).name for name in self.options.names}
            updates = [update for update in updates if update.name in names]
        if text := (self.options.filter or "").casefold():
            updates = [update for update in updates if _mentions(update, text)]
        return self._in_shard(updates)

    def orphans(self, survey: Survey) -> list[Update]:
        return [] if self.options.is_filtered else self._in_shard(survey.orphans())

    def _in_shard(self, updates: Sequence[Update]) -> list[Update]:
        number, count = self.options.shard
        return [update for update in updates if zlib.crc32(update.slug.encode()) % count == number - 1]

    def longest_waiting_first(self, updates: Sequence[Update]) -> list[Update]:
        """So that those which an earlier run had no requests left for are not the last again."""
        return sorted(updates, key=lambda update: self.ledger[update.slug].deferred_since or self.now)

    def is_due(self, update: Update) -> bool:
        due = health.next_attempt(update, self.ledger[update.slug]) if self.options.due else None
        return due is None or due <= self.now

    def resting(self, updates: Sequence[Update], standings: Mapping[str, ProposalState]) -> dict[str, Result]:
        """The results of the updates that are not to be fetched now."""
        broken = {file: update for update in self.checkout.updates if update.errors for file in update.files}
        results = (
            self._missing_a_member(update, standings[update.name], broken)
            or self._without_fetching(update, standings[update.name])
            for update in updates
        )
        return {result.update.name: result for result in results if result}

    def _missing_a_member(self, update: Update, standing: ProposalState, broken: Mapping[str, Update]) -> Result | None:
        """A file that can't be parsed no longer says which update it is in, and the rest must not move without it."""
        if not broken:
            return None
        proposed = map(file_of, standing.record.entries) if standing.record else ()
        for file in (*self.ledger[update.slug].files, *proposed):
            if file in broken and file not in update.files:
                return Result(update, Outcome.FAILED, fault="settings").noting(*broken[file].errors)
        return None

    def _without_fetching(self, update: Update, standing: ProposalState) -> Result | None:
        options, state = self.options, self.ledger[update.slug]
        skipped = Result(update, Outcome.SKIPPED, tried=False)
        if update.settings.paused and not options.names and not options.upload:
            return skipped.noting("Paused.")
        if errors := update.errors or self._storeless(update):
            return Result(update, Outcome.FAILED, fault="settings").noting(*errors)
        if options.upload:
            return None
        if update.manual:
            return skipped.noting("Manual: it changes through `autoupdate put`.")
        if update.settings.while_held == "wait" and standing.held:
            return skipped.noting("Waiting until the held proposal is merged, accepted or closed.")
        if self.is_due(update):
            return None
        if standing.is_from_another_source(update) and not health.failures(update, state):
            return None
        when = f"{health.next_attempt(update, state):%Y-%m-%d %H:%M} UTC"
        if health.is_disabled(update, state):
            last_error = [state.last_run.error] if state.last_run and state.last_run.error else []
            reason = f"Disabled after {state.failures} failures; next try {when}. Fix it, then run `autoupdate resume`."
            return Result(update, Outcome.FAILED, tried=False).noting(reason, *last_error)
        return skipped.noting(f"Failed last time; next try {when}." if state.failures else f"Not due until {when}.")

    def _storeless(self, update: Update) -> tuple[str, ...]:
        if not self.options.push:
            return ()
        for snapshot in update.snapshots:
            try:
                self.checkout.stores.check(snapshot, self.checkout.private_repository)
            except UpdateError as error:
                return (f"{snapshot.file}: {error}",)
        return ()


def _mentions(update: Update, text: str) -> bool:
    return any(text in each.casefold() for each in (update.name, *update.files))
