"""Delivers alerts. What can't be delivered stays in the update's run state, and the next run sends it."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from msgspec import Struct

from autoupdate.base import clock, log
from autoupdate.base.content import digest
from autoupdate.base.errors import UpdateError
from autoupdate.model.state import Message
from autoupdate.report import alerts
from autoupdate.run import notify
from autoupdate.run.dashboard_issue import Dashboard
from autoupdate.snapshot.update import Update

TO_DASHBOARD = "dashboard"
_KEPT_FOR = timedelta(days=14)
_FAILURES_A_RUN = 3  # Then a recipient is left alone, or a dead service would cost a timeout for each update.
_SEPARATE_COMMENTS = 5  # More alerts than this share comments, to spare inboxes and the forge's budget.
_ALERTS_A_COMMENT = 40


class _Letter(Struct):
    update: Update
    message: Message
    url: str | None  # None for the dashboard.
    number: int  # Its place in `notify_urls`, to name it by in the log.
    tried: bool = False
    sent: bool = False


def recipient_of(url: str) -> str:
    """Names a recipient in run state, where its address must not appear."""
    return digest(url)


class Outbox:
    def __init__(self) -> None:
        self._letters: dict[tuple[str, str, str], _Letter] = {}  # By slug, recipient and event, oldest first.
        self._failures: Counter[str] = Counter()

    def add(self, update: Update, urls: Sequence[str], messages: Sequence[Message]) -> None:
        """A message replaces an earlier one for the same recipient and event, which is no longer news."""
        addresses: dict[str, str | None] = {TO_DASHBOARD: None, **{recipient_of(url): url for url in urls}}
        for message in messages:
            if message.recipient in addresses and clock.now() - message.time < _KEPT_FOR:
                key = update.slug, message.recipient, message.event
                number = list(addresses).index(message.recipient)
                self._letters.pop(key, None)
                self._letters[key] = _Letter(update, message, addresses[message.recipient], number)

    def unsent(self) -> dict[str, list[Message]]:
        """By slug."""
        by_slug: dict[str, list[Message]] = {}
        for letter in self._letters.values():
            if not letter.sent:
                by_slug.setdefault(letter.update.slug, []).append(letter.message)
        return by_slug

    def send_to_chat(self) -> None:
        """Tries each message once in a run."""
        for letter in self._letters.values():
            if not letter.url or letter.tried or self._failures[letter.url] >= _FAILURES_A_RUN:
                continue
            letter.tried = True
            update, message = letter.update, letter.message
            text = f"{update.settings.notify or ''} {message.text}".strip()
            try:
                notify.send(letter.url, message.event, f"{update.name}: {message.event}", text)
            except UpdateError as error:
                self._failures[letter.url] += 1
                detail = f"recipient {letter.number}: {error}"
                log.warning("could not notify; the next run tries again", update=update.name, detail=detail)
            else:
                letter.sent = True

    def post_on(self, dashboard: Dashboard) -> None:
        letters = [letter for letter in self._letters.values() if not letter.url]
        size = 1 if len(letters) <= _SEPARATE_COMMENTS else _ALERTS_A_COMMENT
        for start in range(0, len(letters), size):
            batch = letters[start : start + size]
            messages = [letter.message for letter in batch]
            if any(message.event != "recovered" for message in messages):
                dashboard.reopen()
            marker = alerts.marker(*(message.marker for message in messages))
            dashboard.comment("\n\n".join(message.text for message in messages), marker)
            for letter in batch:
                letter.sent = True
