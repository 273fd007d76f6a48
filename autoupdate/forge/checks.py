"""Which of the forge's checks on a commit have yet to pass."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from autoupdate.forge.client import Forge
from autoupdate.forge.transport import ForgeError

_PASSING = ("success", "neutral", "skipped")
_AWAITING_APPROVAL = "action_required"


class Workflows(Struct, frozen=True):
    """The base's workflow files that pull requests start."""

    ours: frozenset[str]  # They only run `autoupdate review`, which repeats the run's own checks.
    has_others: bool


def unpassed(forge: Forge, commit: str, workflows: Callable[[], Workflows]) -> list[str]:
    """Names of check runs and workflows. Commit statuses, which are all that Gitea has, are read apart."""
    if forge.is_gitea:
        return []
    runs = _listing(forge, f"/commits/{commit}/check-runs", "check_runs")
    if isinstance(runs, ForgeError):  # A fine-grained token can't be given that right, but it can read workflows.
        workflow_runs = _listing(forge, "/actions/runs", "workflow_runs", head_sha=commit)
        if isinstance(workflow_runs, ForgeError):
            raise workflow_runs
        return _by_workflow([], [], workflow_runs, workflows())
    # A workflow that waits has a suite and no run. Other apps leave idle suites that never start.
    suites = forge.checks_api.pages(f"/commits/{commit}/check-suites", "check_suites")
    live = [suite for suite in suites if suite["conclusion"] or _app(suite) == "github-actions"]
    if all(check["conclusion"] in _PASSING for check in (*runs, *live)):
        return []
    workflow_runs = _listing(forge, "/actions/runs", "workflow_runs", head_sha=commit)
    return _by_workflow(runs, live, [] if isinstance(workflow_runs, ForgeError) else workflow_runs, workflows())


def _listing(forge: Forge, path: str, field: str, **parameters: str) -> list[Any] | ForgeError:
    """Gives the error where the token may not see it."""
    try:
        return list(forge.checks_api.pages(path, field, **parameters))
    except ForgeError as error:
        if error.is_trouble:
            raise
        return error


def _by_workflow(
    runs: Sequence[Any], suites: Sequence[Any], workflow_runs: Sequence[Any], workflows: Workflows
) -> list[str]:
    """Each run of a workflow adds a suite and leaves the old ones, so only the newest counts."""
    names = [
        workflow.get("name") or workflow["path"]
        for workflow in _newest(workflow_runs, lambda workflow: (workflow["path"], workflow.get("event")))
        if workflow["conclusion"] not in _PASSING
        if not (workflow["conclusion"] == _AWAITING_APPROVAL and workflow["path"] in workflows.ours)
    ]
    judged = {workflow["check_suite_id"] for workflow in workflow_runs}
    other_runs = [run for run in runs if _suite_of(run) not in judged]
    other_suites = [suite for suite in suites if suite.get("id") not in judged]
    return [*names, *_by_name(other_runs, other_suites, workflows)]


def _by_name(runs: Sequence[Any], suites: Sequence[Any], workflows: Workflows) -> list[str]:
    """For other apps, and for a token that can't see which workflow a suite belongs to."""
    newest = _newest(runs, lambda run: (_app(run), run.get("name")))
    names = [run.get("name", "a check") for run in newest if run["conclusion"] not in _PASSING]
    with_runs = set(map(_suite_of, runs)) - {None}
    last_suites = _newest(suites, _app)
    for suite in suites:
        conclusion = suite["conclusion"]
        is_superseded = conclusion == "cancelled" and suite not in last_suites
        is_our_review = conclusion == _AWAITING_APPROVAL and workflows.ours and not workflows.has_others
        is_told_by_its_runs = conclusion and suite.get("id") in with_runs
        if not (conclusion in _PASSING or is_superseded or is_our_review or is_told_by_its_runs):
            names.append("a workflow that waits for approval" if conclusion == _AWAITING_APPROVAL else "a workflow")
    return names


def _newest(items: Iterable[Any], identity: Callable[[Any], Hashable]) -> list[Any]:
    return list({identity(item): item for item in sorted(items, key=lambda item: item.get("id", 0))}.values())


def _app(check: Mapping[str, Any]) -> str | None:
    return (check.get("app") or {}).get("slug")


def _suite_of(run: Mapping[str, Any]) -> int | None:
    return (run.get("check_suite") or {}).get("id")
