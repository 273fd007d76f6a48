"""How an update is doing, and whether it is time to fetch it. Pure functions of its settings and state."""

from datetime import datetime, timedelta

from autoupdate.model import staleness
from autoupdate.model.state import State
from autoupdate.snapshot.update import Update

FAILING = ("invalid", "disabled", "can't fetch", "can't publish")  # These are statuses.
_FIRST_BACK_OFF = timedelta(minutes=30)
_LONGEST_BACK_OFF = timedelta(hours=20)  # Under a day, so that a daily job that starts early still retries.
_DISABLED_REST = timedelta(days=6) + _LONGEST_BACK_OFF
_FAILURES_WORTH_AN_ALERT = 3


def failures(update: Update, state: State) -> int:
    """In a row, with the present settings."""
    return state.failures if state.settings == update.fingerprint else 0


def is_disabled(update: Update, state: State) -> bool:
    return not update.errors and failures(update, state) >= update.settings.max_failures


def next_attempt(update: Update, state: State) -> datetime | None:
    """When `run --due` next fetches. None means at once."""
    if state.last_run and (count := failures(update, state)):
        back_off = min(_FIRST_BACK_OFF * 2 ** min(count - 1, 10), _LONGEST_BACK_OFF)
        return state.last_run.time + (_DISABLED_REST if is_disabled(update, state) else back_off)
    if state.failures or not state.last_complete:
        return None
    return update.settings.schedule.next_after(state.last_complete)


def alert(update: Update, state: State) -> str | None:
    """What the update's owners should know of its failures, if anything."""
    if not state.failures:
        return None
    if is_disabled(update, state):
        return "disabled"
    if update.errors or state.failures >= _FAILURES_WORTH_AN_ALERT:
        return "failing"
    return state.announced


def status(update: Update, state: State, now: datetime) -> str:
    if update.errors:
        return "invalid"
    if update.settings.paused:
        return "paused"
    if is_disabled(update, state):
        return "disabled"
    if state.failures and state.fault != "settings":
        return "can't fetch" if state.fault == "fetch" else "can't publish"
    if state.waiting and state.held:
        return "held"
    if staleness.is_stale(update, state, now):
        return "stale"
    if state.waiting:
        return "waiting for review"
    if not state.last_run:
        return "manual" if update.manual else "never run"
    return "declined" if state.last_run.outcome == "declined" else "unchanged"


def problem(update: Update, state: State) -> str:
    """Why it is failing."""
    return " ".join(update.errors) or next((run.error for run in reversed(state.history) if run.error), "")
