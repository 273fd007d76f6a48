"""Requests through PyGithub: serial, paced, patient with rate limits, and never a blind second POST."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from autoupdate.base import log
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.forge.address import Address

_ATTEMPTS = 4
_PERMISSIONS = {
    "merge": "contents: write",
    "pulls": "pull-requests: write",
    "statuses": "statuses: write",
    "status": "statuses: write",
    "check-runs": "checks: read",
    "check-suites": "checks: read",
    "issues": "issues: write",
    "labels": "issues: write",
}


class ForgeError(UpdateError):
    def __init__(self, message: str, status: int, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status  # 0 if no answer came.
        self.wait = wait  # Set if the forge turned the request away and asks to have it again.

    @property
    def in_doubt(self) -> bool:
        """The forge may or may not have done it."""
        return self.status == 0 or self.status >= 500


class Transport:
    def __init__(self, address: Address, token: str | None) -> None:
        from github import Auth, Github

        self._prefix = f"/repos/{address.repository}"
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=address.api_url,
            timeout=30,
            retry=None,  # PyGithub's own would repeat a POST after a 502.
            seconds_between_requests=None,
            seconds_between_writes=None if address.is_gitea else 1,
        ).requester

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
                    time.sleep(1)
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
        import tenacity

        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            assert isinstance(error, ForgeError)
            seconds = float(state.attempt_number) if error.wait is None else error.wait
            if seconds > Limit.MAX_WAIT_SECONDS.maximum:
                raise ForgeError(f"{error} The limit lifts in {seconds:.0f} s; the next run goes on.", error.status)
            log.warning("waiting for the forge", status=error.status, seconds=round(seconds))
            return seconds

        def is_passing(error: BaseException) -> bool:
            return isinstance(error, ForgeError) and (error.in_doubt or error.wait is not None)

        retry, stop = tenacity.retry_if_exception(is_passing), tenacity.stop_after_attempt(_ATTEMPTS)
        return tenacity.Retrying(retry=retry, stop=stop, wait=wait, reraise=True)(send)

    def _send(self, verb: str, path: str, body: Any, parameters: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        from github import GithubException
        from requests import RequestException

        request = f"{verb} {self._prefix}{path}"
        try:
            return self._requester.requestJsonAndCheck(verb, self._prefix + path, parameters or None, input=body)
        except (RequestException, ValueError) as error:
            raise ForgeError(f"the forge did not answer {request} ({type(error).__name__}).", 0) from None
        except GithubException as error:
            data = error.data if isinstance(error.data, dict) else {}
            details = [item.get("message") if isinstance(item, dict) else item for item in data.get("errors") or ()]
            said = "; ".join(str(text) for text in (data.get("message"), *details) if text)[:300].rstrip(".")
            wait = _wait_asked(error.status, said, error.headers or {})
            advice = "" if wait is not None else _advice(error.status, said, path)
            message = f"the forge answered {error.status} to {request}: {' '.join(said.split())}. {advice}"
            raise ForgeError(message.strip(), error.status, wait) from None


def _wait_asked(status: int, said: str, headers: dict[str, str]) -> float | None:
    if status == 422 and "Could not resolve to a node" in said:  # A pull request too new for GitHub's other half.
        return 2
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    return 60 if status == 429 or "rate limit" in said.lower() else None


def _advice(status: int, said: str, path: str) -> str:
    if "not permitted to create or approve pull requests" in said:
        return (
            "Switch on Settings > Actions > General > 'Allow GitHub Actions to create and approve pull requests', "
            "or use a personal or App token."
        )
    if status == 401:
        return "The token is wrong or has expired. Set GITHUB_TOKEN to a valid one."
    needed = [permission for word, permission in _PERMISSIONS.items() if word in path.split("/")]
    if status in (403, 404):
        return (
            f"The token needs the permission `{needed[0]}`."
            if needed
            else "Check that the token can see the repository."
        )
    return ""
