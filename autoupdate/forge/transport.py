"""Requests through PyGithub: serial, paced, counted, and never a blind second POST."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from autoupdate.base import log, retries
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import excerpt
from autoupdate.forge.address import Address
from autoupdate.forge.budget import Budget

_ATTEMPTS = 4
_SECONDS_BETWEEN_WRITES = 1  # GitHub asks for this. It also keeps us under its 80 writes a minute.
_SECONDS_AFTER_A_LIMIT = 60  # Where the answer names no time.
_PASSING_REFUSALS = (
    "Could not resolve to a node",  # GitHub, of a pull request that is too new for its other half.
    "the issue is already changed",  # Gitea, of two edits in the same instant.
)
_PERMISSIONS = {
    "merge": "contents: write",
    "pulls": "pull-requests: write",
    "statuses": "statuses: write",
    "status": "statuses: write",
    "check-runs": "checks: read",
    "check-suites": "checks: read",
    "actions": "actions: read",
    "issues": "issues: write",
    "labels": "issues: write",
}


class ForgeError(UpdateError):
    def __init__(self, message: str, status: int, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status  # 0 if no answer came.
        self.wait = wait  # Set for a rate limit: the seconds until it lifts.

    @property
    def in_doubt(self) -> bool:
        """The forge may or may not have done it."""
        return self.status == 0 or self.status >= 500

    @property
    def is_trouble(self) -> bool:
        """It would meet any request alike."""
        return self.in_doubt or self.wait is not None


class Transport:
    def __init__(self, address: Address, token: str | None) -> None:
        from github import Auth, Github

        self._api_url = address.api_url
        self._prefix = f"/repos/{address.repository}"
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=address.api_url,
            timeout=30,
            retry=None,  # PyGithub's own would repeat a POST after a 502.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self.budget = Budget(is_github=not address.is_gitea)
        self._pace = 0 if address.is_gitea else _SECONDS_BETWEEN_WRITES
        self._next_write = 0.0
        self._turn = threading.Lock()
        self._waited = 0.0
        self._dead_end: ForgeError | None = None  # A rate limit or a silence that we gave up on.

    def renamed_to(self, repository: str) -> None:
        """Saves a redirect on each request."""
        self._prefix = f"/repos/{repository}"

    def call(self, verb: str, path: str, body: Any = None, **parameters: Any) -> Any:
        """For requests that do no harm when repeated."""
        return self._persist(lambda: self._send(verb, path, body, parameters)[1])

    def once(self, verb: str, path: str, body: Any, find: Callable[[], Any]) -> Any:
        """After an unclear answer or a conflict, `find` looks whether the thing exists before it is sent again."""

        def send() -> Any:
            try:
                return self._send(verb, path, body, {})[1]
            except ForgeError as error:
                if error.in_doubt:
                    retries.pause(1)
                if (error.in_doubt or error.status in (409, 422)) and (found := find()):
                    return found
                raise

        return self._persist(send)

    def pages(self, path: str, field: str | None = None, **parameters: Any) -> Iterator[Any]:
        for page in count(1):
            query = parameters | {"per_page": 100, "limit": 100, "page": page}
            headers, data = self._persist(lambda: self._send("GET", path, None, query))  # noqa: B023
            yield from (data[field] if field else data) or ()
            if 'rel="next"' not in headers.get("link", ""):
                return

    def _persist(self, send: Callable[[], Any]) -> Any:
        """Trouble that outlasts the retries is waited for once in a run, not once for each pull request."""
        if self._dead_end:
            raise self._dead_end
        try:
            attempts = 1 if self.budget.stopped else _ATTEMPTS
            return retries.retry(send, attempts=attempts, when=self._is_worth_repeating, wait=self._wait)
        except ForgeError as error:
            if not error.is_trouble:
                raise
            gave_up = ForgeError(f"{error} The next run goes on from here.", error.status, error.wait)
            self.budget.stopped = self.budget.stopped or str(gave_up)
            if error.wait is not None or error.status == 0:
                self._dead_end = gave_up
            raise gave_up from None

    def _is_worth_repeating(self, error: BaseException) -> bool:
        if not isinstance(error, ForgeError):
            return False
        if error.wait is not None:
            return self._waited + error.wait <= Limit.MAX_WAIT_SECONDS.maximum
        return error.in_doubt or any(words in str(error) for words in _PASSING_REFUSALS)

    def _wait(self, error: BaseException, attempt: int) -> float:
        assert isinstance(error, ForgeError)
        seconds = attempt if error.wait is None else error.wait
        self._waited += error.wait or 0
        log.warning("waiting for the forge", status=error.status, seconds=round(seconds))
        return seconds

    def _send(self, verb: str, path: str, body: Any, parameters: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        request = f"{verb} {self._prefix}{path}"
        try:
            status, headers, text = self._exchange(verb, self._prefix + path, body, parameters)
            # PyGithub follows a 301 only. A renamed repository answers writes with a 307.
            location = headers.get("location", "")
            if status in (302, 307, 308) and location.startswith(f"{self._api_url}/"):
                status, headers, text = self._exchange(verb, location.removeprefix(self._api_url), body, {})
            if status < 300:
                return headers, json.loads(text) if text.strip() else None
        except (OSError, ValueError) as error:
            raise ForgeError(f"the forge did not answer {request} ({type(error).__name__}).", 0) from None
        except RuntimeError, AssertionError:  # How PyGithub refuses a 301 to another host.
            status, headers, text = 301, {}, ""
        said = _said(text)
        wait = _wait_asked(status, said, headers)
        advice = f"The limit lifts in {wait:.0f} s." if wait is not None else _advice(status, said, path)
        raise ForgeError(
            f"the forge answered {status} to {request}: {excerpt(said, 300)}. {advice}".strip(), status, wait
        )

    def _exchange(self, verb: str, url: str, body: Any, parameters: dict[str, Any]) -> tuple[int, dict[str, Any], str]:
        with self._turn:
            if verb != "GET":
                retries.pause(max(self._next_write - time.monotonic(), 0))
            status, headers, text = self._requester.requestJson(verb, url, parameters or None, input=body)
            if verb != "GET":
                self._next_write = time.monotonic() + self._pace
            self.budget.count(verb, headers)
        return status, headers, text


def _said(answer: str) -> str:
    """The forge's own words for a refusal."""
    with suppress(ValueError, AttributeError, TypeError):
        data = json.loads(answer)
        details = [item.get("message") if isinstance(item, dict) else item for item in data.get("errors") or ()]
        text = "; ".join(str(part) for part in (data.get("message"), *details) if part)
        return " ".join(text.split()).rstrip(".") or "no reason given"
    return "no reason given"


def _wait_asked(status: int, said: str, headers: Mapping[str, str]) -> float | None:
    if status == 422 and "submitted too quickly" in said:
        return _SECONDS_AFTER_A_LIMIT
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    return _SECONDS_AFTER_A_LIMIT if status == 429 or "rate limit" in said.lower() else None


def _advice(status: int, said: str, path: str) -> str:
    if "not permitted to create or approve pull requests" in said:
        return (
            "Switch on Settings > Actions > General > 'Allow GitHub Actions to create and approve pull requests', "
            "or use a personal or App token."
        )
    if status == 401:
        return "The token is wrong or has expired. Set GITHUB_TOKEN to a valid one."
    needed = [permission for word, permission in _PERMISSIONS.items() if word in path.split("/")]
    if status in (403, 404) and needed:
        return f"The token needs the permission `{needed[0]}`."
    if status in (403, 404):
        return "Check that the token can see the repository."
    if 300 <= status < 400:
        return "That is a redirect to another server. Correct GITHUB_API_URL."
    return ""
