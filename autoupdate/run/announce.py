"""Tells people: the dashboard issue, alerts on it, chat and email, and the heartbeat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from autoupdate.base import clock, log
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Forge
from autoupdate.model import health, staleness
from autoupdate.model.results import Outcome, Result
from autoupdate.model.state import Message, State
from autoupdate.report import alerts
from autoupdate.run import notify
from autoupdate.run.dashboard_issue import Dashboard
from autoupdate.run.outbox import TO_DASHBOARD, Outbox, recipient_of
from autoupdate.snapshot.project import ProjectSettings
from autoupdate.snapshot.update import Update
from autoupdate.workspace.ledger import Ledger


class Announcer:
    def __init__(
        self, settings: ProjectSettings, updates: Sequence[Update], ledger: Ledger, forge: Forge | None
    ) -> None:
        self._settings = settings
        self._updates = updates
        self._ledger = ledger
        self._forge = forge
        self._outbox = Outbox()
        self._to_remember: dict[str, dict[str, object]] = {}  # Fields of the run state, by slug.
        self._dashboard: Dashboard | None = None
        has_issues = forge and forge.repository.get("has_issues", True)
        self._wants_dashboard = bool(has_issues and settings.dashboard and updates)

    def proposals(self, results: Sequence[Result]) -> None:
        """Called as soon as they are published, since the job may be ended before the run is through."""
        proposed = [result for result in results if result.outcome is Outcome.PROPOSED and self._urls(result.update)]
        for result in proposed:
            self._take_unsent(result.update)
            self._to_chat(result.update, "held" if result.held else "proposed", alerts.proposal(result))
        if proposed:
            self._outbox.send_to_chat()
            self._save()

    def finish(self, results: Sequence[Result], *, is_whole_run: bool) -> None:
        """Called once the results are in the run state."""
        if self._forge and self._wants_dashboard:
            with _optional("update the dashboard"):
                self._dashboard = Dashboard(self._forge, self._ledger, self._updates)
                self._dashboard.refresh()
        for result in results:
            state = self._take_unsent(result.update)
            self._of_failures(result.update, state)
            self._of_staleness(result.update, state)
        self._outbox.send_to_chat()
        if self._dashboard:
            with _optional("send an alert, so the next run tries again"):
                self._outbox.post_on(self._dashboard)
        self._save()
        if is_whole_run:
            _beat(self._settings.heartbeat, results)

    def _urls(self, update: Update) -> list[str]:
        return list(dict.fromkeys([*self._settings.notify_urls, *update.settings.notify_urls]))

    def _take_unsent(self, update: Update) -> State:
        """Puts what earlier runs could not send into the outbox, and returns the update's state."""
        state = self._ledger[update.slug]
        if update.slug not in self._to_remember:
            self._to_remember[update.slug] = {}
            self._outbox.add(update, self._urls(update), state.unsent)
        return state

    def _of_failures(self, update: Update, state: State) -> None:
        alert = health.alert(update, state)
        if alert == state.announced:
            return
        self._to_remember[update.slug] |= {"announced": alert, "alerts": state.alerts + 1}
        self._to_dashboard(update, state, alert or "recovered", state.alerts, state.failing_since)
        if alert == "disabled":
            self._to_chat(update, alert, self._with_link(alerts.disabled(state)))

    def _of_staleness(self, update: Update, state: State) -> None:
        since = staleness.quiet_since(state)
        # While it fails we can't know, and its people hear of that instead.
        if state.failures or since == state.announced_stale or not staleness.is_stale(update, state, clock.now()):
            return
        self._to_remember[update.slug]["announced_stale"] = since
        self._to_dashboard(update, state, "stale", since)
        self._to_chat(update, "stale", self._with_link(alerts.stale(update, state)))

    def _with_link(self, text: str) -> str:
        return f"{text} {self._dashboard.url}" if self._dashboard else text

    def _to_chat(self, update: Update, event: str, text: str) -> None:
        urls = self._urls(update)
        messages = [Message(time=clock.now(), event=event, text=text, recipient=recipient_of(url)) for url in urls]
        self._outbox.add(update, urls, messages)

    def _to_dashboard(self, update: Update, state: State, event: str, *occasion: object) -> None:
        if self._wants_dashboard:
            text, marker = alerts.comment(update, state, event), alerts.marker(update.slug, event, *occasion)
            message = Message(time=clock.now(), event=event, text=text, recipient=TO_DASHBOARD, marker=marker)
            self._outbox.add(update, [], [message])

    def _save(self) -> None:
        unsent = self._outbox.unsent()
        edits = {
            slug: partial(_with, fields | {"unsent": unsent.get(slug, [])})
            for slug, fields in self._to_remember.items()
        }
        with _optional("save the run state"):
            self._ledger.save(edits)


def _with(values: dict[str, object], state: State) -> State:
    return state.model_copy(update=values)


def _beat(url: str | None, results: Sequence[Result]) -> None:
    tried = [result for result in results if result.tried or result.outcome is Outcome.FAILED]
    all_failed = bool(tried) and all(result.outcome is Outcome.FAILED for result in tried)
    if url and not all_failed:
        with _optional("send the heartbeat"):
            notify.heartbeat(url)


@contextmanager
def _optional(action: str) -> Iterator[None]:
    try:
        yield
    except UpdateError as error:
        log.warning(f"could not {action}", detail=str(error))
