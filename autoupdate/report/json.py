"""`--json`."""

from collections.abc import Sequence
from typing import Any

from autoupdate.base.content import Pointer
from autoupdate.model.results import Member, Result
from autoupdate.report import words


def pointer(version: Pointer | None) -> dict[str, Any] | None:
    return {"md5": version.md5, "size": version.size} if version else None


def of_run(results: Sequence[Result], all_values: bool) -> dict[str, Any]:
    return {"updates": [_update(result, all_values) for result in results]}


def _update(result: Result, all_values: bool) -> dict[str, Any]:
    resolved = {member.snapshot.key: member for member in result.members}
    members = [resolved.get(snapshot.key) or Member(snapshot, None, False) for snapshot in result.update.snapshots]
    return {
        "name": result.update.name,
        "outcome": result.outcome,
        "held": result.held,
        "branch": result.update.branch,
        "pull_request": result.pull_request,
        "pull_request_url": result.pull_request_url,
        "merged": result.merged.number if result.merged else None,
        "waits_for": result.waits_for,
        "reasons": words.reasons(result),
        "details": result.private if result.private and (result.show_private or all_values) else None,
        "snapshots": [of_member(member, all_values) for member in members],
    }


def of_member(member: Member, all_values: bool) -> dict[str, Any]:
    diff = member.comparison and member.comparison.to_json(member.show_values or all_values)
    return {
        "path": member.snapshot.file,
        "output": member.snapshot.path,
        "address": (member.fetched and member.fetched.address) or None,
        "old": pointer(member.snapshot.pointer),
        "new": pointer(member.pointer),
        "diff": diff,
    }
