"""What we ask of a forge. Everything goes by number, since Gitea's `url` fields are web pages."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain, count, islice, takewhile
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from autoupdate.base import retries
from autoupdate.forge.address import Address, token_for_checks
from autoupdate.forge.transport import ForgeError, Transport

BODY_LIMIT = 65_536
_TITLE_LIMIT = 250
_MERGE_PATIENCE_SECONDS = 60
_STILL_THINKING = ("Base branch was modified", "try again later")  # GitHub's and Gitea's 405 just after another merge.


class Pull(Struct, frozen=True):
    number: int
    url: str
    body: str
    branch: str
    base: str
    labels: frozenset[str]
    draft: bool
    merged: bool
    ended: datetime | None
    has_reviewers: bool
    updated: datetime | None


def _pull(data: Any) -> Pull:
    head = data["head"]
    return Pull(
        number=data["number"],
        url=data["html_url"],
        body=data["body"] or "",
        # Once the branch is deleted, Gitea keeps its name in `label` only.
        branch=head["label"] if head["ref"].startswith("refs/pull/") else head["ref"],
        base=data["base"]["ref"],
        labels=frozenset(label["name"] for label in data["labels"] or ()),
        draft=bool(data.get("draft")),
        merged=bool(data["merged_at"]),
        ended=datetime.fromisoformat(ended) if (ended := data["merged_at"] or data["closed_at"]) else None,
        has_reviewers=bool(data.get("requested_reviewers") or data.get("requested_teams")),
        updated=datetime.fromisoformat(updated) if (updated := data.get("updated_at")) else None,
    )


def _ours(listing: Iterable[Any]) -> list[Any]:
    """A fork can use any branch name, so only this repository's own branches count."""
    return [data for data in listing if (data["head"]["repo"] or {}).get("id") == data["base"]["repo"]["id"]]


class Forge:
    def __init__(self, address: Address, token: str | None) -> None:
        self.api = Transport(address, token)
        self.is_gitea = address.is_gitea
        self.repository: dict[str, Any] = self.api.call("GET", "")
        self.api.renamed_to(self.repository.get("full_name", address.repository))
        for_checks = token_for_checks()
        self.checks_api = self.api if for_checks in (None, token) else Transport(address, for_checks)
        self.budget = self.api.budget
        self._merge_patience = _MERGE_PATIENCE_SECONDS
        self._owner = self.repository["owner"]["login"]

    def open_pulls(self) -> list[Pull]:
        return [_pull(data) for data in _ours(self.api.pages("/pulls", state="open"))]

    def pulls_changed_since(self, time: datetime) -> list[Pull]:
        """Open or ended."""

        def is_news(data: Any) -> bool:
            return datetime.fromisoformat(data["updated_at"]) >= time

        listings = (takewhile(is_news, self._latest_first(state)) for state in ("open", "closed"))
        return [_pull(data) for listing in listings for data in _ours(listing)]

    def recently_ended(self, most: int) -> tuple[list[Pull], bool]:
        """The latest pull requests to end, and whether that is all of them."""
        found = list(islice(self._latest_first("closed"), most))
        return [_pull(data) for data in _ours(found)], len(found) < most

    def ended_on(self, branch: str, title: str, most: int) -> list[Pull]:
        """The latest of one branch, however long ago they ended."""
        if self.is_gitea:  # It ignores `head`, but it can search titles.
            matches = islice(self.api.pages("/issues", state="closed", type="pulls", q=title), 2 * most)
            numbers = [data["number"] for data in matches if data["title"] == title[:_TITLE_LIMIT]]
            found = [self.api.call("GET", f"/pulls/{number}") for number in numbers[:most]]
        else:
            found = list(islice(self._latest_first("closed", head=f"{self._owner}:{branch}"), most))
        return [pull for pull in map(_pull, _ours(found)) if pull.branch == branch]

    def _latest_first(self, state: str, **filters: str) -> Iterator[Any]:
        order = "recentupdate" if self.is_gitea else "updated"
        return self.api.pages("/pulls", state=state, sort=order, direction="desc", **filters)

    def pull(self, number: int) -> Pull:
        return _pull(self.api.call("GET", f"/pulls/{number}"))

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        def find() -> Any:
            listing = _ours(self.api.pages("/pulls", state="open", head=f"{self._owner}:{branch}"))
            return next((data for data in listing if data["head"]["ref"] == branch), None)

        return _pull(
            self.api.once(
                "POST", "/pulls", {"title": title[:_TITLE_LIMIT], "body": body, "head": branch, "base": base}, find
            )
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

    def edit_pull(self, number: int, **fields: str) -> Pull:
        return _pull(self.api.call("PATCH", f"/pulls/{number}", fields))

    def merge(self, number: int, head: str) -> None:
        """Only if the head is still this exact commit."""
        settings = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
        method = next((name for name, setting in settings.items() if self.repository.get(setting, True)), "merge")
        if self.is_gitea:
            verb, body = "POST", {"Do": method, "head_commit_id": head}
        else:
            verb, body = "PUT", {"merge_method": method, "sha": head}

        def is_merged() -> bool:
            try:
                self.api.once(verb, f"/pulls/{number}/merge", body, lambda: self.pull(number).merged)
            except ForgeError as error:
                if any(words in str(error) for words in _STILL_THINKING):
                    return False
                raise
            return True

        if not retries.poll(is_merged, seconds=self._merge_patience, every=2):
            self._merge_patience = 0  # Or every other merge of this run would wait as long.
            raise ForgeError("the forge is still working out whether it can be merged.", 405)

    def request_reviews(self, number: int, reviewers: Sequence[str]) -> None:
        """One name that the forge doesn't know fails them all."""
        body: dict[str, list[str]] = {}
        for reviewer in reviewers:
            _, is_team, name = reviewer.removeprefix("@").rpartition("/")
            body.setdefault("team_reviewers" if is_team else "reviewers", []).append(name)
        self.api.call("POST", f"/pulls/{number}/requested_reviewers", body)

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
        labels: Sequence[str | int] = names
        if self.is_gitea:  # GitHub creates unknown labels; Gitea drops them.
            for name in names:
                self.define_label(name)
            labels = [self._label_ids[name.lower()] for name in names]
        self.api.call("POST", f"/issues/{number}/labels", {"labels": labels})

    def remove_label(self, number: int, name: str) -> None:
        label = self._label_ids[name.lower()] if self.is_gitea else quote(name, safe="")
        self.api.once("DELETE", f"/issues/{number}/labels/{label}", None, lambda: name not in self.pull(number).labels)

    def gitea_timeline(self, number: int) -> Iterator[Any]:
        """This listing doesn't say whether it has a next page."""
        pages = (self.api.call("GET", f"/issues/{number}/timeline", page=page, limit=50) for page in count(1))
        return chain.from_iterable(takewhile(bool, pages))

    def who_added(self, number: int, label: str) -> str | None:
        if self.is_gitea:
            timeline = self.gitea_timeline(number)
            added = [(e["label"], e["user"]) for e in timeline if e["type"] == "label" and e["body"]]
        else:
            events = self.api.pages(f"/issues/{number}/events")
            added = [(e["label"], e["actor"]) for e in events if e["event"] == "labeled"]
        names = [who["login"] for what, who in added if what and who and what["name"] == label]
        return names[-1] if names else None

    def statuses(self, commit: str) -> dict[str, str]:
        listing = self.api.pages(f"/commits/{commit}/status", "statuses")
        return {status["context"]: status.get("state") or status["status"] for status in listing}

    def set_status(self, commit: str, context: str, state: str, description: str) -> None:
        body = {"context": context, "state": state, "description": description[:140]}
        self.api.once("POST", f"/statuses/{commit}", body, lambda: self.statuses(commit).get(context) == state)

    def comment_once(self, number: int, text: str, marker: str) -> bool:
        """Whether it was new. `marker` is a hidden line that identifies the comment."""

        def find() -> bool:
            return any(
                marker in (each["body"] or "").splitlines() for each in self.api.pages(f"/issues/{number}/comments")
            )

        return not find() and bool(
            self.api.once("POST", f"/issues/{number}/comments", {"body": f"{text}\n\n{marker}"}, find)
        )
