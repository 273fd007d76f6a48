"""Tells people: the dashboard issue, alerts on it, chat and email, and the heartbeat."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from autoupdate.base import clock, log
from autoupdate.base.errors import UpdateError
from autoupdate.model import health, staleness
from autoupdate.model.results import Outcome, Result
from autoupdate.model.state import Message, State
from autoupdate.report import alerts
from autoupdate.run import notify
from autoupdate.run.dashboard_issue import Dashboard
from autoupdate.run.outbox import TO_DASHBOARD, Outbox, recipient_of
from autoupdate.workspace.checkout import Workspace


def announce(workspace: Workspace, results: Sequence[Result]) -> None:
    dashboard = None
    if workspace.forge and _wants_dashboard(workspace):
        with _optional("update the dashboard"):
            dashboard = Dashboard(workspace, workspace.forge)
            dashboard.refresh()
    _alert(workspace, results, dashboard)
    _beat(workspace, results)


def _wants_dashboard(workspace: Workspace) -> bool:
    has_issues = workspace.forge and workspace.forge.repository.get("has_issues", True)
    return bool(has_issues and workspace.project.settings.dashboard and workspace.updates)


class _News:
    """What one update's people have not heard yet, and what to remember once it is in the outbox."""

    def __init__(self, workspace: Workspace, result: Result, dashboard: Dashboard | None) -> None:
        self._update = result.update
        self._state = workspace.ledger[result.update.slug]
        self._has_dashboard = _wants_dashboard(workspace)
        self._link = dashboard.url if dashboard else ""
        self.urls = list(dict.fromkeys([*workspace.project.settings.notify_urls, *result.update.settings.notify_urls]))
        self.messages = list(self._state.unsent)
        self.fields: dict[str, object] = {}
        if result.outcome is Outcome.PROPOSED:
            self._to_chat("held" if result.held else "proposed", alerts.proposal(result))
        self._of_failures()
        self._of_staleness()

    def _of_failures(self) -> None:
        state = self._state
        alert = health.alert(self._update, state)
        if alert == state.announced:
            return
        self.fields |= {"announced": alert, "alerts": state.alerts + 1}
        self._to_dashboard(alert or "recovered", state.alerts, state.failing_since)
        if alert == "disabled":
            self._to_chat(alert, f"{alerts.disabled(state)} {self._link}")

    def _of_staleness(self) -> None:
        since = staleness.quiet_since(self._state)
        # While it fails we can't know, and its people hear of that instead.
        if self._state.failures or since == self._state.announced_stale:
            return
        if staleness.is_stale(self._update, self._state, clock.now()):
            self.fields["announced_stale"] = since
            self._to_dashboard("stale", since)
            self._to_chat("stale", f"{alerts.stale(self._update, self._state)} {self._link}")

    def _to_chat(self, event: str, text: str) -> None:
        for url in self.urls:
            self.messages.append(Message(time=clock.now(), event=event, text=text, recipient=recipient_of(url)))

    def _to_dashboard(self, event: str, *occasion: object) -> None:
        if self._has_dashboard:
            text = alerts.comment(self._update, self._state, event)
            marker = alerts.marker(self._update.slug, event, *occasion)
            message = Message(time=clock.now(), event=event, text=text, recipient=TO_DASHBOARD, marker=marker)
            self.messages.append(message)


def _alert(workspace: Workspace, results: Sequence[Result], dashboard: Dashboard | None) -> None:
    outbox, fields = Outbox(), {}
    for result in results:
        news = _News(workspace, result, dashboard)
        outbox.add(result.update, news.urls, news.messages)
        if news.messages or news.fields:
            fields[result.update.slug] = news.fields
    outbox.deliver(dashboard)
    unsent = outbox.unsent()
    edits = {slug: partial(_with, values | {"unsent": unsent.get(slug, [])}) for slug, values in fields.items()}
    with _optional("save the run state"):
        workspace.ledger.save(edits)


def _with(values: dict[str, object], state: State) -> State:
    return state.model_copy(update=values)


def _beat(workspace: Workspace, results: Sequence[Result]) -> None:
    url = workspace.project.settings.heartbeat
    tried = [result for result in results if result.tried or result.outcome is Outcome.FAILED]
    all_failed = bool(tried) and all(result.outcome is Outcome.FAILED for result in tried)
    if url and not workspace.options.is_filtered and not all_failed:
        with _optional("send the heartbeat"):
            notify.heartbeat(url)


@contextmanager
def _optional(action: str) -> Iterator[None]:
    try:
        yield
    except UpdateError as error:
        log.warning(f"could not {action}", detail=str(error))
