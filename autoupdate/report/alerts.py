"""The words of alerts: comments on the dashboard, and messages for chat and email."""

import re

from autoupdate.base.content import digest
from autoupdate.base.escape import code
from autoupdate.model import health, staleness
from autoupdate.model.results import Result
from autoupdate.model.state import State
from autoupdate.report import words
from autoupdate.report.dashboard import stale_limit
from autoupdate.snapshot.update import Update

_PROBLEM_LENGTH = 1000


def comment(update: Update, state: State, event: str) -> str:
    """`event` is failing, disabled, recovered or stale."""
    handles = [name.removeprefix("@") for name in update.settings.reviewers]
    mentions = "".join(f"@{handle} " for handle in handles if re.fullmatch(r"[\w.-]+(/[\w.-]+)?", handle))
    subject = f"{mentions}{code(update.name)}"
    if event == "recovered":
        return f"{subject} works again."
    if event == "stale":
        return f"{subject} is stale. {stale(update, state)}"
    if event == "disabled":
        news = f"is disabled after {state.failures} failures and is tried weekly. Fix it and run `autoupdate resume`."
    elif update.errors:
        news = "has invalid settings."
    else:
        news = "keeps failing."
    return f"{subject} {news}\n\n{code(health.problem(update, state)[:_PROBLEM_LENGTH])}"


def marker(*identity: object) -> str:
    """A hidden line that keeps a comment from being posted twice."""
    return f"<!-- autoupdate:alert {digest(list(identity))} -->"


def stale(update: Update, state: State) -> str:
    return (
        f"Its source has not changed since {staleness.quiet_since(state):%Y-%m-%d}, though a change was expected "
        f"within {stale_limit(update, state)}. Check whether the publisher has moved the data. If the silence is "
        "fine, set `stale_after` to a longer time, or to `never`."
    )


def disabled(state: State) -> str:
    return f"It failed {state.failures} times in a row, and is now tried weekly."


def proposal(result: Result) -> str:
    """It has values from the data only where the pull request shows them too."""
    link = result.pull_request_url or f"branch {result.update.branch}"
    if result.held and result.record:
        headline = f"New data looks suspicious ({', '.join(result.record.holds)}): {link}"
    else:
        headline = f"{len(result.changed)} of {len(result.members)} snapshots changed: {link}"
    return f"{headline}\n{words.plain_story(result.members)}".rstrip()
