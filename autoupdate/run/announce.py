"""Tells people: the dashboard issue, alerts on it, chat and email, and the heartbeat."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from autoupdate.base import clock, log
from autoupdate.base.errors import UpdateError
from autoupdate.forge import Forge, Issue
from autoupdate.forge.transport import ForgeError
from autoupdate.model import health
from autoupdate.model.results import Outcome, Result
from autoupdate.model.state import DASHBOARD, State
from autoupdate.report import dashboard
from autoupdate.run import notify
from autoupdate.workspace.checkout import Workspace

_CREATION_TIME = timedelta(seconds=20)


def announce(workspace: Workspace, results: Sequence[Result]) -> None:
    settings, forge, issue = workspace.project.settings, workspace.forge, None
    wants_issue = bool(forge and settings.dashboard and forge.repository.get("has_issues", True) and workspace.updates)
    if forge and wants_issue:
        with _optional("update the dashboard"):
            issue = _keep_dashboard(workspace, forge)
    announced = {}
    for result in results:
        update, state = result.update, workspace.ledger[result.update.slug]
        urls = (*settings.notify_urls, *update.settings.notify_urls)
        if result.outcome is Outcome.PROPOSED:
            with _optional("notify"):
                notify.proposal(urls, result)
        if (alert := health.alert(update, state)) == state.announced:
            continue
        with _optional("send an alert"):
            if alert == "disabled":
                with _optional("notify"):
                    notify.disabled(urls, update, state.failures, issue.url if issue else None)
            if forge and issue:
                forge.comment_once(issue.number, *dashboard.alert(update, state, alert))
            announced[update.slug] = partial(_with, announced=alert, alerts=state.alerts + 1)
    with _optional("save the run state"):
        workspace.ledger.save(announced)
    tried = [result for result in results if result.tried or result.outcome is Outcome.FAILED]
    all_failed = bool(tried) and all(result.outcome is Outcome.FAILED for result in tried)
    if settings.heartbeat and not workspace.options.is_filtered and not all_failed:
        with _optional("send the heartbeat"):
            notify.heartbeat(settings.heartbeat)


def _with(state: State, **values: object) -> State:
    return state.model_copy(update=values)


def _keep_dashboard(workspace: Workspace, forge: Forge) -> Issue:
    def text() -> str:
        return dashboard.body([(update, workspace.ledger[update.slug]) for update in workspace.updates])

    issue = _find_dashboard(workspace, forge) or forge.create_issue(dashboard.TITLE, text(), dashboard.MARKER)
    workspace.ledger.save({DASHBOARD: partial(_with, number=issue.number)})
    # Another shard may write at the same time. Whoever writes last then reads the state that both have saved.
    shown = issue.body.replace("\r\n", "\n").strip()
    for _ in range(10):
        workspace.ledger.reread()
        if (wanted := text()) == shown:
            break
        forge.edit_issue(issue.number, body=wanted)
        shown = wanted
    return issue


def _find_dashboard(workspace: Workspace, forge: Forge) -> Issue | None:
    """None if it falls to this run to create it."""
    ledger, now = workspace.ledger, clock.now()
    if number := ledger[DASHBOARD].number:
        try:
            return forge.issue(number)
        except ForgeError as error:
            if error.status not in (404, 410):
                raise
    if found := forge.find_issues(dashboard.MARKER):
        return found[0]
    # Shards that all find none agree, through the state's lease, on the one that creates it.
    claimed = False

    def claim(state: State) -> State:
        nonlocal claimed
        claimed = state.number == number and not (state.last_change and abs(now - state.last_change) < _CREATION_TIME)
        return _with(state, number=None, last_change=now) if claimed else state

    ledger.save({DASHBOARD: claim})
    deadline = time.monotonic() + _CREATION_TIME.total_seconds()
    while not claimed and time.monotonic() < deadline:
        with suppress(IndexError):
            return forge.find_issues(dashboard.MARKER)[0]
        time.sleep(1)
    return None


@contextmanager
def _optional(action: str) -> Iterator[None]:
    try:
        yield
    except UpdateError as error:
        log.warning(f"could not {action}", detail=str(error))
