"""Finds or creates the one dashboard issue, and keeps its text current, even with several shards at work."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from autoupdate.base import clock, retries
from autoupdate.forge import Forge
from autoupdate.forge.issues import Issues, MarkedIssue
from autoupdate.model.state import DASHBOARD, State
from autoupdate.report import dashboard
from autoupdate.snapshot.update import Update
from autoupdate.workspace.ledger import Ledger

_CREATION_TIME = timedelta(seconds=20)
_EDITS = 10


class Dashboard:
    def __init__(self, forge: Forge, ledger: Ledger, updates: Sequence[Update]) -> None:
        self._updates = updates
        self._ledger = ledger
        self._forge = forge
        self._issues = Issues(forge, dashboard.MARKER)
        self._issue = self._find() or self._issues.create(dashboard.TITLE, self._text())
        self._closed = self._issue.closed
        self._ledger.save({DASHBOARD: partial(_numbered, self._issue.number)})

    @property
    def url(self) -> str:
        return self._issue.url

    def refresh(self) -> None:
        """Another shard may write at the same time. Whoever writes last then reads the state that both have saved."""
        shown = self._issue.body.replace("\r\n", "\n").strip()
        for _ in range(_EDITS):
            self._ledger.reread()
            if (wanted := self._text()) == shown:
                return
            self._issues.edit(self._issue.number, body=wanted)
            shown = wanted

    def reopen(self) -> None:
        if self._closed:
            self._issues.edit(self._issue.number, state="open")
            self._closed = False

    def comment(self, text: str, marker: str) -> None:
        self._forge.comment_once(self._issue.number, text, marker)

    def _text(self) -> str:
        return dashboard.body([(update, self._ledger[update.slug]) for update in self._updates], clock.now())

    def _find(self) -> MarkedIssue | None:
        """None if it falls to this run to create it."""
        number = self._ledger[DASHBOARD].number
        remembered = self._issues.get(number) if number else None
        if found := remembered or self._issues.find_open():
            return found
        if self._claim_creation(number):
            return None
        return retries.poll(self._issues.find_open, seconds=_CREATION_TIME.total_seconds(), every=1)

    def _claim_creation(self, lost_number: int | None) -> bool:
        """Shards that all find no dashboard agree, through the state's lease, on the one that creates it."""
        now, claimed = clock.now(), False

        def claim(state: State) -> State:
            nonlocal claimed
            being_created = not state.number and state.last_change and abs(now - state.last_change) < _CREATION_TIME
            claimed = state.number == lost_number and not being_created
            return state.model_copy(update={"number": None, "last_change": now}) if claimed else state

        self._ledger.save({DASHBOARD: claim})
        return claimed


def _numbered(number: int, state: State) -> State:
    return state.model_copy(update={"number": number})
