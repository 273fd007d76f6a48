"""Which updates a call is about, and which of those to fetch now."""

import zlib
from collections.abc import Mapping, Sequence

from autoupdate.base.errors import UpdateError
from autoupdate.model import health
from autoupdate.model.options import Options
from autoupdate.model.results import Outcome, Result
from autoupdate.proposal.survey import ProposalState, Survey
from autoupdate.snapshot.project import FILE
from autoupdate.snapshot.update import Update, file_of
from autoupdate.workspace.checkout import Workspace
from autoupdate.workspace.lookup import find_snapshot, find_update


def chosen(workspace: Workspace) -> list[Update]:
    options, updates = workspace.options, workspace.updates
    if options.upload:
        snapshot = find_snapshot(workspace, options.upload.snapshot)
        return [update for update in updates if snapshot in update.snapshots]
    if options.names:
        names = {find_update(workspace, name).name for name in options.names}
        updates = [update for update in updates if update.name in names]
    if text := (options.filter or "").casefold():
        updates = [
            update for update in updates if any(text in each.casefold() for each in (update.name, *update.files))
        ]
    return _in_shard(updates, options)


def _in_shard(updates: Sequence[Update], options: Options) -> list[Update]:
    number, count = options.shard
    return [update for update in updates if zlib.crc32(update.slug.encode()) % count == number - 1]


def orphans(workspace: Workspace, survey: Survey) -> list[Update]:
    options = workspace.options
    return [] if options.is_filtered else _in_shard(survey.orphans(), options)


def longest_waiting_first(workspace: Workspace, updates: Sequence[Update]) -> list[Update]:
    """So that those which an earlier run had no requests left for are not the last again."""
    return sorted(updates, key=lambda update: workspace.ledger[update.slug].deferred_since or workspace.started)


def is_due(workspace: Workspace, update: Update) -> bool:
    due = health.next_attempt(update, workspace.ledger[update.slug]) if workspace.options.due else None
    return due is None or due <= workspace.started


def resting(
    workspace: Workspace, updates: Sequence[Update], standings: Mapping[str, ProposalState]
) -> dict[str, Result]:
    """The results of the updates that are not to be fetched now."""
    broken = {file: update for update in workspace.updates if update.errors for file in update.files}
    results = (
        _missing_a_member(workspace, update, standings[update.name], broken)
        or _without_fetching(workspace, update, standings[update.name])
        for update in updates
    )
    return {result.update.name: result for result in results if result}


def overtaken(workspace: Workspace, survey: Survey, updates: Sequence[Update]) -> dict[str, Result]:
    """The results of the updates whose files changed on the base while they were being fetched."""
    if survey.base == workspace.base_commit:
        return {}
    edited = workspace.shadow.changed_paths(str(workspace.base_commit), str(survey.base))
    reason = "It changed on the base during this run, so it waits for the next."
    return {
        update.name: Result(update, Outcome.SKIPPED, tried=False).noting(reason)
        for update in updates
        if FILE in edited or update.is_touched_by(edited) or not update.files
    }


def _missing_a_member(
    workspace: Workspace, update: Update, standing: ProposalState, broken: Mapping[str, Update]
) -> Result | None:
    """A file that can't be parsed no longer says which update it is in, and the rest must not move without it."""
    if not broken:
        return None
    proposed = map(file_of, standing.record.entries) if standing.record else ()
    for file in (*workspace.ledger[update.slug].files, *proposed):
        if file in broken and file not in update.files:
            return Result(update, Outcome.FAILED, fault="settings").noting(*broken[file].errors)
    return None


def _without_fetching(workspace: Workspace, update: Update, standing: ProposalState) -> Result | None:
    options, state = workspace.options, workspace.ledger[update.slug]
    skipped = Result(update, Outcome.SKIPPED, tried=False)
    if update.settings.paused and not options.names and not options.upload:
        return skipped.noting("Paused.")
    if errors := update.errors or _storeless(workspace, update):
        return Result(update, Outcome.FAILED, fault="settings").noting(*errors)
    if options.upload:
        return None
    if update.manual:
        return skipped.noting("Manual: it changes through `autoupdate put`.")
    if update.settings.while_held == "wait" and standing.held:
        return skipped.noting("Waiting until the held proposal is merged, accepted or closed.")
    if is_due(workspace, update):
        return None
    if standing.is_from_another_source(update) and not health.failures(update, state):
        return None
    when = f"{health.next_attempt(update, state):%Y-%m-%d %H:%M} UTC"
    if health.is_disabled(update, state):
        last_error = [state.last_run.error] if state.last_run and state.last_run.error else []
        reason = f"Disabled after {state.failures} failures; next try {when}. Fix it, then run `autoupdate resume`."
        return Result(update, Outcome.FAILED, tried=False).noting(reason, *last_error)
    return skipped.noting(f"Failed last time; next try {when}." if state.failures else f"Not due until {when}.")


def _storeless(workspace: Workspace, update: Update) -> tuple[str, ...]:
    if not workspace.options.push:
        return ()
    for snapshot in update.snapshots:
        try:
            workspace.stores.check(snapshot, workspace.private_repository)
        except UpdateError as error:
            return (f"{snapshot.file}: {error}",)
    return ()
