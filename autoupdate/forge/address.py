"""Which forge and repository we are talking to."""

import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from autoupdate.base import redact
from autoupdate.base.errors import SetupError

_ORIGIN = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<server>[^/]+(?:/.+)?)/|(?:ssh://)?(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+/|[:/]))"
    r"(?P<repository>[^/]+/[^/]+?)(?:\.git)?/?"
)


def token_from_environment() -> str | None:
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    redact.register(token)
    return token or None


def token_for_checks() -> str | None:
    """In Actions, the job's own token. It can read checks, which a fine-grained personal token can't."""
    token = os.environ.get("AUTOUPDATE_CHECKS_TOKEN", "").strip()
    redact.register(token)
    return token or None


def token_hosts(api_url: str | None) -> set[str | None]:
    """The git hosts that the token is meant for."""
    api = urlsplit(api_url or os.environ.get("GITHUB_API_URL") or "https://api.github.com").hostname or ""
    return {api, api.removeprefix("api."), urlsplit(os.environ.get("GITHUB_SERVER_URL", "")).hostname}


class Address(Struct, frozen=True):
    api_url: str
    repository: str

    @classmethod
    def find(cls, origin_url: str) -> Address:
        origin = _ORIGIN.fullmatch(origin_url)
        api_url = os.environ.get("GITHUB_API_URL")
        repository = os.environ.get("GITHUB_REPOSITORY") or (origin and origin["repository"])
        if not api_url:
            api_url = _api_of(origin["scheme"] or "https", origin["server"] or origin["host"]) if origin else None
        if not api_url or not repository:
            raise SetupError(
                f"can't tell the forge from origin ({redact.safe_url(origin_url)}). "
                "Set GITHUB_API_URL and GITHUB_REPOSITORY, or use --push alone."
            )
        return cls(api_url.rstrip("/"), repository)

    @property
    def is_gitea(self) -> bool:
        return self.api_url.endswith("/api/v1")


def _api_of(scheme: str, server: str) -> str:
    if server in ("github.com", "www.github.com", "ssh.github.com"):
        return "https://api.github.com"
    if server.endswith(".ghe.com"):
        return f"https://api.{server}"
    import requests

    # Gitea has this page, though it may ask for a log-in; GitHub Enterprise has not.
    with suppress(requests.RequestException):
        reply = requests.get(f"{scheme}://{server}/api/v1/version", timeout=20, allow_redirects=False)
        if reply.status_code != 404 and "json" in reply.headers.get("Content-Type", ""):
            return f"{scheme}://{server}/api/v1"
    return f"{scheme}://{server}/api/v3"
