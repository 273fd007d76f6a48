"""What we ask of a forge. Everything goes by number, since Gitea's `url` fields are web pages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import quote

from autoupdate.forge.address import Address
from autoupdate.forge.transport import ForgeError, Transport

BODY_LIMIT = 65_536
_RECENTLY_ENDED = 300


@dataclass(frozen=True)
class Issue:
    number: int
    url: str
    body: str


@dataclass(frozen=True)
class Pull(Issue):
    branch: str
    base: str
    labels: frozenset[str]
    draft: bool
    merged: bool
    ended: datetime | None
    has_reviewers: bool


def _issue(data: Any) -> Issue:
    return Issue(data["number"], data["html_url"], data["body"] or "")


def _pull(data: Any) -> Pull:
    head = data["head"]
    return Pull(
        **vars(_issue(data)),
        # Once the branch is deleted, Gitea keeps its name in `label` only.
        branch=head["label"] if head["ref"].startswith("refs/pull/") else head["ref"],
        base=data["base"]["ref"],
        labels=frozenset(label["name"] for label in data["labels"] or ()),
        draft=bool(data.get("draft")),
        merged=bool(data["merged_at"]),
        ended=datetime.fromisoformat(ended) if (ended := data["merged_at"] or data["closed_at"]) else None,
        has_reviewers=bool(data.get("requested_reviewers") or data.get("requested_teams")),
    )


def _ours(listing: Iterable[Any]) -> list[Any]:
    """A fork can use any branch name, so only this repository's own branches count."""
    return [data for data in listing if (data["head"]["repo"] or {}).get("id") == data["base"]["repo"]["id"]]


class Forge:
    def __init__(self, address: Address, token: str | None) -> None:
        self.api = Transport(address, token)
        self.is_gitea = address.is_gitea
        self.repository: dict[str, Any] = self.api.call("GET", "")
        self._owner = self.repository["owner"]["login"]

    def open_pulls(self) -> list[Pull]:
        return [_pull(data) for data in _ours(self.api.pages("/pulls", state="open"))]

    def ended_pulls(self, branches: Iterable[str], each: int) -> list[Pull]:
        """The latest of any branch, and at least the last `each` of these branches. Oldest first."""
        listing = self._closed()
        found = list(listing if self.is_gitea else islice(listing, _RECENTLY_ENDED))  # Gitea ignores `head`.
        if not self.is_gitea and len(found) == _RECENTLY_ENDED:
            for branch in branches:
                found += islice(self._closed(head=f"{self._owner}:{branch}"), each)
        return sorted({_pull(data) for data in _ours(found)}, key=lambda pull: (pull.ended, pull.number))

    def _closed(self, **filters: str) -> Iterator[Any]:
        return self.api.pages("/pulls", state="closed", sort="updated", direction="desc", **filters)

    def pull(self, number: int) -> Pull:
        return _pull(self.api.call("GET", f"/pulls/{number}"))

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        def find() -> Any:
            listing = _ours(self.api.pages("/pulls", state="open", head=f"{self._owner}:{branch}"))
            return next((data for data in listing if data["head"]["ref"] == branch), None)

        return _pull(
            self.api.once("POST", "/pulls", {"title": title[:250], "body": body, "head": branch, "base": base}, find)
        )

    def check_pull_right(self) -> None:
        """Asks for a pull request from a branch to itself. Only a token with the right hears that it is invalid."""
        if self.is_gitea and not self.repository["permissions"]["push"]:  # It lets anyone begin a push.
            raise ForgeError("the token can't push. It needs the permission `contents: write`.", 403)
        branch = self.repository["default_branch"]
        try:
            self.api.call("POST", "/pulls", {"title": "Try the token", "head": branch, "base": branch})
        except ForgeError as error:
            if error.status != 422:
                raise

    def edit_pull(self, number: int, **fields: str) -> None:
        self.api.call("PATCH", f"/pulls/{number}", fields)

    def merge(self, number: int, head: str) -> None:
        """Only if the head is still this exact commit."""
        settings = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
        method = next((name for name, setting in settings.items() if self.repository.get(setting, True)), "merge")
        gitea = ("POST", {"Do": method, "head_commit_id": head})
        verb, body = gitea if self.is_gitea else ("PUT", {"merge_method": method, "sha": head})
        self.api.once(verb, f"/pulls/{number}/merge", body, lambda: self.pull(number).merged)

    def request_review(self, number: int, reviewer: str) -> None:
        _, is_team, name = reviewer.removeprefix("@").rpartition("/")
        self.api.call(
            "POST", f"/pulls/{number}/requested_reviewers", {"team_reviewers" if is_team else "reviewers": [name]}
        )

    def verdicts(self, number: int) -> list[str]:
        """Each reviewer's last word."""
        reviews = (review for review in self.api.pages(f"/pulls/{number}/reviews") if not review.get("dismissed"))
        last: dict[int, str] = {}
        for review in reviews:
            reviewer = (review["user"] or {}).get("id", 0)
            if not review["state"].startswith("COMMENT") or reviewer not in last:
                last[reviewer] = review["state"].replace("REQUEST_CHANGES", "CHANGES_REQUESTED")
        return list(last.values())

    @cached_property
    def _label_ids(self) -> dict[str, int]:
        return {label["name"].lower(): label["id"] for label in self.api.pages("/labels")}

    def define_label(self, name: str, color: str = "ededed", description: str = "") -> None:
        def find() -> Any:
            return next((label for label in self.api.pages("/labels") if label["name"].lower() == name.lower()), None)

        if name.lower() not in self._label_ids:
            label = self.api.once("POST", "/labels", {"name": name, "color": color, "description": description}, find)
            self._label_ids[name.lower()] = label["id"]

    def add_labels(self, number: int, names: Sequence[str]) -> None:
        for name in names if self.is_gitea else ():  # GitHub creates unknown labels; Gitea drops them.
            self.define_label(name)
        labels = [self._label_ids[name.lower()] for name in names] if self.is_gitea else list(names)
        self.api.call("POST", f"/issues/{number}/labels", {"labels": labels})

    def remove_label(self, number: int, name: str) -> None:
        label = self._label_ids[name.lower()] if self.is_gitea else quote(name, safe="")
        self.api.once("DELETE", f"/issues/{number}/labels/{label}", None, lambda: name not in self.pull(number).labels)

    def statuses(self, commit: str) -> dict[str, str]:
        listing = self.api.pages(f"/commits/{commit}/status", "statuses")
        return {status["context"]: status.get("state") or status["status"] for status in listing}

    def set_status(self, commit: str, context: str, state: str, description: str) -> None:
        body = {"context": context, "state": state, "description": description[:140]}
        self.api.once("POST", f"/statuses/{commit}", body, lambda: self.statuses(commit).get(context) == state)

    def check_runs_passed(self, commit: str) -> bool:
        if self.is_gitea:  # Its Actions report through statuses.
            return True
        runs = self.api.pages(f"/commits/{commit}/check-runs", "check_runs")
        # A workflow that waits for approval has a suite and no run. Other apps leave idle suites that never start.
        suites = self.api.pages(f"/commits/{commit}/check-suites", "check_suites")
        live = [
            suite for suite in suites if suite["conclusion"] or (suite["app"] or {}).get("slug") == "github-actions"
        ]
        return all(check["conclusion"] in ("success", "neutral", "skipped") for check in (*runs, *live))

    def comment_once(self, number: int, text: str, marker: str) -> bool:
        """Whether it was new. `marker` is a hidden line that identifies the comment."""

        def find() -> bool:
            return any(
                marker in (each["body"] or "").splitlines() for each in self.api.pages(f"/issues/{number}/comments")
            )

        return not find() and bool(
            self.api.once("POST", f"/issues/{number}/comments", {"body": f"{text}\n\n{marker}"}, find)
        )

    def issue(self, number: int) -> Issue:
        return _issue(self.api.call("GET", f"/issues/{number}"))

    def _marked(self, marker: str) -> list[Any]:
        """Open issues with the marker, oldest first, less any that a stranger wrote."""
        found = [
            data
            for data in self.api.pages("/issues", state="open")
            if not data.get("pull_request") and marker in (data["body"] or "")
            if data.get("author_association", "OWNER") in ("OWNER", "MEMBER", "COLLABORATOR")
            or data["user"]["type"] == "Bot"
        ]
        return sorted(found, key=lambda data: data["number"])

    def find_issues(self, marker: str) -> list[Issue]:
        return [_issue(data) for data in self._marked(marker)]

    def create_issue(self, title: str, body: str, marker: str) -> Issue:
        fields = {"title": title, "body": body}
        return _issue(self.api.once("POST", "/issues", fields, lambda: next(iter(self._marked(marker)), None)))

    def edit_issue(self, number: int, **fields: str) -> None:
        self.api.call("PATCH", f"/issues/{number}", fields)
