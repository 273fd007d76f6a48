"""Writes what happened into the run state."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from autoupdate.base import log
from autoupdate.base.errors import UpdateError
from autoupdate.model import health
from autoupdate.model.results import Outcome, Result
from autoupdate.model.state import HISTORY_LENGTH, PastRun, Seen, State
from autoupdate.workspace.checkout import Workspace

_ERROR_LENGTH = 500


def record(workspace: Workspace, results: Sequence[Result]) -> None:
    scheduled = not workspace.options.upload
    try:
        workspace.ledger.save({r.update.slug: partial(_after, r, workspace.started, scheduled) for r in results})
    except UpdateError as error:
        log.warning("the run state was not saved, so the next run repeats this one's work", detail=str(error))


def _after(result: Result, now: datetime, scheduled: bool, state: State) -> State:
    waiting = result.waiting
    number, url = (result.pull_request, result.pull_request_url) if waiting else (None, None)
    state = state.model_copy(update={"waiting": waiting, "held": waiting and result.held, "number": number, "url": url})
    if not result.tried:
        return state
    failed = result.outcome is Outcome.FAILED
    error = " ".join(result.reasons)[:_ERROR_LENGTH] if failed else None
    run = PastRun(time=now, outcome=result.outcome, seconds=round(result.seconds, 2), error=error)
    state.history = [*state.history, run][-HISTORY_LENGTH:]
    if result.outcome is Outcome.PROPOSED:
        state.last_change = now
    if not scheduled:  # A file sent by hand says nothing of the source.
        state.seen = {}
        return state
    state.failures = health.failures(result.update, state) + 1 if failed else 0
    state.settings, state.fault = result.update.fingerprint, result.fault
    if failed:
        state.failing_since = state.failing_since if state.announced or state.failures > 1 else now
    else:
        state.last_complete, state.seen = now, _seen(result, now, state.seen)
    return state


def _seen(result: Result, now: datetime, before: Mapping[str, Seen]) -> dict[str, Seen]:
    seen = {}
    for member in result.members:
        key, fetched = member.snapshot.key, member.fetched
        if fetched and fetched.validator and member.pointer and (fetched.content or key in before):
            seen[key] = Seen(
                md5=member.pointer.md5,
                settings=member.snapshot.fingerprint,
                downloaded=now if fetched.content else before[key].downloaded,
                validator=dict(fetched.validator),
            )
    return seen
