"""Writes what happened into the run state."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from autoupdate.base import log
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.model import health
from autoupdate.model.results import Outcome, Result
from autoupdate.model.state import CHANGES_KEPT, HISTORY_LENGTH, Automerge, EndedPull, PastRun, Seen, State
from autoupdate.proposal.ended import worth_keeping
from autoupdate.workspace.ledger import Ledger, StateEdit
from autoupdate.workspace.past import note_versions

_ERROR_LENGTH = 500


def record(ledger: Ledger, results: Sequence[Result], started: datetime, *, scheduled: bool) -> None:
    _save(ledger, {result.update.slug: partial(_after, result, started, scheduled) for result in results})


def record_merges(ledger: Ledger, merges: Mapping[str, tuple[Automerge, EndedPull]]) -> None:
    """By slug. At once, since a version whose merge is not on record passes for one that a person took."""

    def merged(merge: Automerge, pull: EndedPull, state: State) -> State:
        ended = None if state.ended_pulls is None else worth_keeping([*state.ended_pulls, pull])
        return state.model_copy(update={"last_automerge": merge, "ended_pulls": ended})

    _save(ledger, {slug: partial(merged, *facts) for slug, facts in merges.items()})


def _save(ledger: Ledger, changes: Mapping[str, StateEdit]) -> None:
    try:
        ledger.save(changes)
    except UpdateError as error:
        log.warning("the run state was not saved, so the next run repeats this one's work", detail=str(error))


def _after(result: Result, now: datetime, scheduled: bool, state: State) -> State:
    is_on_the_branch = result.outcome in (Outcome.PROPOSED, Outcome.PENDING)
    published = result if is_on_the_branch else replace(result, members=())
    _note_proposal(state, published, now)
    note_versions(state, published)
    if result.tried:
        _note_run(state, result, now)
        _note_source(state, result, now, scheduled)
    return state


def _note_proposal(state: State, result: Result, now: datetime) -> None:
    state.last_automerge = result.merged or state.last_automerge
    state.last_number = result.pull_request or state.last_number or state.number
    state.last_status = result.status if result.waiting else None
    if result.ended_pulls is not None:
        state.ended_pulls = list(result.ended_pulls)
    if result.fault != "settings":
        state.files = list(result.update.files)
    if result.deferred:
        state.deferred_since = state.deferred_since or now
    elif result.tried:
        state.deferred_since = None
    if not result.waiting:
        state.end_proposal()
        return
    if not state.waiting or state.number != result.pull_request:
        state.waiting_since = now
    state.waiting_since = state.waiting_since or state.last_change or now
    state.waiting, state.number, state.url = True, result.pull_request, result.pull_request_url
    state.held, state.waits_for = result.held, result.waits_for
    state.holds = list(result.record.holds) if result.held and result.record else []
    if not result.held:
        state.why_held = []
    elif holds := [finding for member in result.members for finding in member.findings if finding.verdict == "hold"]:
        state.why_held = [finding.text(show_values=False)[:200] for finding in holds[:2]]


def _note_run(state: State, result: Result, now: datetime) -> None:
    if not state.first_run:  # State from before these two fields has only its history to go by.
        state.first_run = state.history[0].time if state.history else now
        state.changes = [run.time for run in state.history if run.outcome == Outcome.PROPOSED]
    error = " ".join(result.reasons)[:_ERROR_LENGTH] if result.outcome is Outcome.FAILED else None
    run = PastRun(time=now, outcome=result.outcome, seconds=round(result.seconds, 2), error=error)
    state.history = [*state.history, run][-HISTORY_LENGTH:]
    is_new = any(member.changed and not member.as_proposed for member in result.members)
    if result.outcome is Outcome.PROPOSED:
        state.last_change = now
    if result.outcome is Outcome.PROPOSED and is_new:
        state.changes = [*state.changes, now][-CHANGES_KEPT:]


def _note_source(state: State, result: Result, now: datetime, scheduled: bool) -> None:
    failed = result.outcome is Outcome.FAILED
    if not scheduled:  # A file sent by hand says nothing of the source.
        state.seen = {}
        return
    state.failures = health.failures(result.update, state) + 1 if failed else 0
    state.settings, state.fault = result.update.fingerprint, result.fault
    if failed:
        state.failing_since = state.failing_since if state.announced or state.failures > 1 else now
    else:
        state.last_complete, state.seen = now, _seen(result, now, state.seen)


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
