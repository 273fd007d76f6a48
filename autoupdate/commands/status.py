"""Run state for `list` and `log`: origin's and this clone's, brought up to date with what people did since."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from autoupdate.base import log
from autoupdate.base.errors import Error, SetupError
from autoupdate.forge import token_from_environment
from autoupdate.git.remote import Remote
from autoupdate.model import health, staleness
from autoupdate.model.state import State
from autoupdate.model.trailers import parse
from autoupdate.proposal.commits import BranchLog, absent_from_base
from autoupdate.snapshot.update import Update
from autoupdate.workspace.checkout import Checkout
from autoupdate.workspace.ledger import Ledger


def states(checkout: Checkout) -> dict[str, State]:
    """By update name."""
    checkout.shadow.timeout = 30
    found: dict[str, State] = {}
    sources: list[Callable[[], Remote]] = [lambda: Remote.local(checkout.clone, checkout.shadow), checkout.origin]
    for reach in sources:
        try:
            remote = reach()
            remote.refresh()
            ledger = Ledger(remote).read()
            merged = _merged_by_hand(checkout, remote, ledger)
        except SetupError:  # There is no origin.
            continue
        except Error as error:
            log.warning("can't read origin's run state", detail=str(error))
            continue
        for update in checkout.updates:
            state = ledger[update.slug]
            if not remote.tip(update.branch) or update.name in merged:
                state = _ended(state)
            found[update.name] = _joined(found.get(update.name, State()), state)
    return _with_open_pulls(checkout, checkout.updates, found)


def _joined(local: State, shared: State) -> State:
    """The newer one, with the runs of both."""
    is_local = local.last_run and not (shared.last_run and shared.last_run.time >= local.last_run.time)
    history = sorted([*local.history, *shared.history], key=lambda run: run.time)
    last_change = max(filter(None, (local.last_change, shared.last_change)), default=None)
    newer = local if is_local else shared
    # One run on this machine doesn't undo what the nightly job has learned of the source's rhythm.
    rhythm = {"first_run": shared.first_run or local.first_run, "changes": shared.changes or local.changes}
    return newer.model_copy(update={"history": history, "last_change": last_change, **rhythm})


def _merged_by_hand(checkout: Checkout, remote: Remote, ledger: Ledger) -> set[str]:
    """Updates with a branch but no pull request, whose proposal is in the working tree."""
    waiting = [update for update in checkout.updates if (state := ledger[update.slug]).waiting and not state.number]
    if not (tips := [(update, tip) for update in waiting if (tip := remote.tip(update.branch))]):
        return set()
    remote.fetch(tip for _, tip in tips)
    commits, in_use = BranchLog(remote, "").commits(tip for _, tip in tips), checkout.clone.checked_out_branches()
    return {
        update.name
        for update, tip in tips
        if (record := parse(commits[tip].message))
        and not absent_from_base(update, record)
        and update.branch not in in_use
    }


def _ended(state: State) -> State:
    ended = state.model_copy()
    ended.end_proposal()
    return ended


def _with_open_pulls(checkout: Checkout, updates: list[Update], found: dict[str, State]) -> dict[str, State]:
    """People merge and close between runs, which only the forge knows."""
    if token_from_environment() and any(state.number for state in found.values()):
        with suppress(Error):
            numbers = {None, *(pull.number for pull in checkout.connect()[1].open_pulls())}
            found = {name: state if state.number in numbers else _ended(state) for name, state in found.items()}
    return {update.name: found.get(update.name, State()) for update in updates}


def entry(update: Update, state: State, at: datetime) -> dict[str, Any]:
    """One update, as `list --json` gives it."""
    unscheduled = update.errors or update.manual or update.settings.paused
    will_retry = health.failures(update, state) and not unscheduled
    return {
        "name": update.name,
        "snapshots": list(update.files),
        "schedule": "manual" if update.manual else str(update.settings.schedule),
        "status": health.status(update, state, at),
        "stale": staleness.is_stale(update, state, at),
        "last_run": state.last_run and state.last_run.time,
        "last_change": state.last_change,
        "next_run": None if unscheduled else update.settings.schedule.next_after(at),
        "next_retry": health.next_attempt(update, state) if will_retry else None,
        "pull_request": state.number,
        "pull_request_url": state.url,
        "waiting_since": state.waiting_since,
        "holds": state.holds,
        "waits_for": state.waits_for,
        "errors": list(update.errors),
    }
