"""Issues, of which we keep one: the dashboard. Each starts with a hidden marker that tells it from people's."""

from typing import Any

from msgspec import Struct

from autoupdate.forge.client import Forge
from autoupdate.forge.transport import ForgeError


class MarkedIssue(Struct, frozen=True):
    number: int
    url: str
    body: str
    closed: bool


class Issues:
    """Sees only the issues of this repository that start with `marker`."""

    def __init__(self, forge: Forge, marker: str) -> None:
        self._forge = forge
        self._marker = marker

    def get(self, number: int) -> MarkedIssue | None:
        try:
            data = self._forge.api.call("GET", f"/issues/{number}")
        except ForgeError as error:
            if error.status in (403, 404, 410) and error.wait is None:  # Deleted, or moved out of our sight.
                return None
            raise
        # The forge answers for a transferred issue from its new repository, with the number that it has there.
        if data["number"] == number and self._is_here(data) and self._is_marked(data):
            return _issue(data)
        return None

    def find_open(self) -> MarkedIssue | None:
        data = self._oldest_open()
        return _issue(data) if data else None

    def create(self, title: str, body: str) -> MarkedIssue:
        return _issue(self._forge.api.once("POST", "/issues", {"title": title, "body": body}, self._oldest_open))

    def edit(self, number: int, **fields: str) -> None:
        self._forge.api.call("PATCH", f"/issues/{number}", fields)

    def _oldest_open(self) -> Any:
        listing = self._forge.api.pages("/issues", state="open", **self._without_pull_requests())
        ours = [data for data in listing if self._is_marked(data) and not _is_by_a_stranger(data)]
        return min(ours, key=lambda data: data["number"], default=None)

    def _without_pull_requests(self) -> dict[str, str]:
        """GitHub has no such filter."""
        return {"type": "issues"} if self._forge.is_gitea else {}

    def _is_here(self, data: Any) -> bool:
        home = self._forge.repository.get("html_url")
        return not home or data["html_url"].lower().startswith(f"{home}/".lower())

    def _is_marked(self, data: Any) -> bool:
        return not data.get("pull_request") and (data["body"] or "").lstrip().startswith(self._marker)


def _is_by_a_stranger(data: Any) -> bool:
    is_member = data.get("author_association", "OWNER") in ("OWNER", "MEMBER", "COLLABORATOR")
    return not is_member and data["user"]["type"] != "Bot"


def _issue(data: Any) -> MarkedIssue:
    return MarkedIssue(data["number"], data["html_url"], data["body"] or "", closed=data["state"] == "closed")
