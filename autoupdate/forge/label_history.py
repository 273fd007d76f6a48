"""Which commit a pull request stood at when it was given a label. Commit dates can't tell: only pushes count."""

import json
from datetime import datetime

from autoupdate.forge.client import Forge


def head_when_labelled(forge: Forge, number: int, branch: str, label: str) -> str | None:
    """For the last time that the label was added. None if the forge has no record of it."""
    if forge.is_gitea:
        return _on_gitea(forge, number, label)
    return _on_github(forge, number, branch, label)


def _on_github(forge: Forge, number: int, branch: str, label: str) -> str | None:
    times = [
        datetime.fromisoformat(event["created_at"])
        for event in forge.api.pages(f"/issues/{number}/events")
        if event["event"] == "labeled" and event["label"]["name"] == label
    ]
    if not times:
        return None
    for push in forge.api.call("GET", "/activity", ref=f"refs/heads/{branch}", direction="desc", per_page=100):
        if datetime.fromisoformat(push["timestamp"]) < max(times):  # Within the same second, nobody has seen it.
            return str(push["after"])
    return None


def _on_gitea(forge: Forge, number: int, label: str) -> str | None:
    head = labelled = None
    for event in forge.gitea_timeline(number):
        if event["type"] == "pull_push":
            head = (json.loads(event["body"])["commit_ids"] or [None])[-1]
        elif event["type"] == "label" and event["body"] == "1" and (event["label"] or {}).get("name") == label:
            labelled = head
    return labelled
