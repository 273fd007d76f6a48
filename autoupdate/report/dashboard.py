"""The dashboard issue and its alerts. It leaves out what changes on every run, so a quiet day edits nothing."""

import re
from collections.abc import Sequence

from autoupdate.base.content import digest
from autoupdate.base.escape import code
from autoupdate.base.redact import redact
from autoupdate.forge.client import BODY_LIMIT
from autoupdate.model import health
from autoupdate.model.state import State
from autoupdate.report.markdown import fitting, link
from autoupdate.snapshot.update import Update

TITLE = "🤖 Autoupdate dashboard"
MARKER = "<!-- autoupdate:dashboard -->"
_SIGNS = {"held": "🟠", "waiting for review": "🔵", "unchanged": "🟢", "paused": "⏸️"}
_TROUBLE = ("invalid", "disabled", "can't fetch", "can't publish")


def body(updates: Sequence[tuple[Update, State]]) -> str:
    ordered = sorted(updates, key=lambda pair: health.status(*pair) not in _TROUBLE)
    table = fitting([_row(*pair) for pair in ordered], BODY_LIMIT - 1000, "| and {} more | | | | | |")
    return redact(
        f"{MARKER}\n\n| Update | Status | Schedule | Last change | Pull request | Problem |\n"
        "|---|---|---|---|---|---|\n"
        f"{table}\n\nautoupdate rewrites this text. `autoupdate log NAME` shows an update's runs and versions."
    )


def _row(update: Update, state: State) -> str:
    status = health.status(update, state)
    cells = [
        code(update.name),
        f"{'🔴' if status in _TROUBLE else _SIGNS.get(status, '⚪')} {status}",
        "manual" if update.manual else code(str(update.settings.schedule)),
        f"{state.last_change:%Y-%m-%d}" if state.last_change else "",
        link(state.number, state.url),
        code(_problem(update, state)[:300]) if status in _TROUBLE else "",
    ]
    return f"| {' | '.join(cells)} |"


def _problem(update: Update, state: State) -> str:
    return " ".join(update.errors) or next((run.error for run in reversed(state.history) if run.error), "")


def alert(update: Update, state: State, kind: str | None) -> tuple[str, str]:
    """The comment, and the marker that keeps it from being posted twice."""
    handles = [name.removeprefix("@") for name in update.settings.reviewers]
    mentions = "".join(f"@{handle} " for handle in handles if re.fullmatch(r"[\w.-]+(/[\w.-]+)?", handle))
    if kind is None:
        news = "works again."
    elif kind == "disabled":
        news = f"is disabled after {state.failures} failures and is tried weekly. Fix it and run `autoupdate resume`."
    else:
        news = "has invalid settings." if update.errors else "keeps failing."
    problem = f"\n\n{code(_problem(update, state)[:1000])}" if kind else ""
    marker = f"<!-- autoupdate:alert {digest([update.slug, kind, state.alerts, state.failing_since])} -->"
    return redact(f"{mentions}{code(update.name)} {news}{problem}"), marker
