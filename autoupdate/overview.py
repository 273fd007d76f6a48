"""Run state for `list` and `log`: origin's or this clone's, whichever is newer."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from autoupdate import health, log
from autoupdate.errors import Error, SetupError
from autoupdate.forge import token_from_environment
from autoupdate.remote import Remote
from autoupdate.snapshot.model import Update
from autoupdate.state import Ledger, State
from autoupdate.workspace import Checkout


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
        except SetupError:  # There is no origin.
            continue
        except Error as error:
            log.warning("can't read origin's run state", detail=str(error))
            continue
        for update in checkout.updates:
            state, known = ledger[update.slug], found.get(update.name)
            if not known or not known.last_run or (state.last_run and state.last_run.time >= known.last_run.time):
                found[update.name] = state if remote.tip(update.branch) else _ended(state)
    return _with_open_pulls(checkout, checkout.updates, found)


def _ended(state: State) -> State:
    return state.model_copy(update={"waiting": False, "held": False, "number": None, "url": None})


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
    return {
        "name": update.name,
        "snapshots": list(update.files),
        "schedule": "manual" if update.manual else str(update.settings.schedule),
        "status": health.status(update, state),
        "last_run": state.last_run and state.last_run.time,
        "last_change": state.last_change,
        "next_run": None if unscheduled else update.settings.schedule.next_after(at),
        "next_retry": health.next_attempt(update, state)
        if health.failures(update, state) and not unscheduled
        else None,
        "pull_request": state.number,
        "pull_request_url": state.url,
        "errors": list(update.errors),
    }
