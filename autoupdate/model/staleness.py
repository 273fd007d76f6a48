"""Whether a source has gone without a change for longer than it should. It may have moved, or been abandoned."""

import math
from datetime import datetime, timedelta
from itertools import pairwise

from autoupdate.base.timetable import duration
from autoupdate.model.state import State
from autoupdate.snapshot.update import Update

_CHANGES_TO_LEARN_FROM = 5
_USUAL_SHARE = 0.9  # The longest tenth of the gaps are outages, and not habit.
_SHORTEST_LIMIT = timedelta(days=7)


def quiet_since(state: State) -> datetime | None:
    """The last change, or else the first run."""
    first_known_run = state.history[0].time if state.history else None
    return state.last_change or state.first_run or first_known_run


def limit(update: Update, state: State) -> timedelta | None:
    """`stale_after`, or else what the source's own rhythm suggests."""
    if update.settings.stale_after:
        return duration(update.settings.stale_after)
    if len(state.changes) < _CHANGES_TO_LEARN_FROM:
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(state.changes))
    longest_usual = gaps[math.ceil(len(gaps) * _USUAL_SHARE) - 1]
    return max(3 * longest_usual, _SHORTEST_LIMIT)


def is_stale(update: Update, state: State, now: datetime) -> bool:
    settings = update.settings
    if update.errors or settings.paused or (state.held and settings.while_held == "wait"):
        return False  # Nobody is looking at the source.
    since, longest = quiet_since(state), limit(update, state)
    if not since or not longest or now - since < longest:
        return False
    # A rhythm that was learned on a finer schedule says nothing until the present one has come round.
    return bool(settings.stale_after) or settings.schedule.next_after(since) <= now
