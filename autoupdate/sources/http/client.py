"""Requests for one source: credentials that stay on their origin, bounded retries, and bodies that are whole."""

import base64
from collections.abc import Callable, Mapping
from functools import partial
from http.client import HTTPException
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urlsplit

import urllib3

from autoupdate.base import redact, retries, variables
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import safe_url
from autoupdate.sources.faults import SILENCE_SECONDS, persist
from autoupdate.sources.http.answer import Answer, NotReady, explain
from autoupdate.sources.http.codings import Damaged
from autoupdate.sources.http.connections import Trust, origin_of, pool_for, slots_of
from autoupdate.sources.http.settings import HttpSettings
from autoupdate.sources.http.trust import trust_of
from autoupdate.sources.job import Job

if TYPE_CHECKING:
    from autoupdate.sources.http.cookies import Cookies

Headers = Callable[[str], Mapping[str, str]]  # Asked for each address, redirects included.
USER_AGENT = "snapshot-autoupdate/0.2 (scheduled dataset check)"
_LONGEST_PAUSE = 30


class Client:
    """`url` is the configured address, with its variables expanded and without its user and password."""

    def __init__(self, job: Job, url: str) -> None:
        settings = job.settings(HttpSettings)
        self._deadline, self._trust, self._progress = job.deadline, trust_of(job), job.progress
        self._cookies: Cookies | None = None
        expanded = variables.expand_url(url)
        self._home = origin_of(expanded)
        parts = urlsplit(expanded)
        self.url = redact.without_login(expanded)
        self._credentials = {name: variables.expand(value).strip() for name, value in settings.headers.items()}
        if settings.auth and settings.auth.bearer:
            self._credentials["Authorization"] = f"Bearer {variables.expand(settings.auth.bearer)}"
        elif settings.auth:
            self._log_in(variables.expand(settings.auth.username or ""), variables.expand(settings.auth.password or ""))
        elif parts.username:
            self._log_in(unquote(parts.username), unquote(parts.password or ""))

    def _log_in(self, user: str, password: str) -> None:
        token = base64.b64encode(f"{user}:{password}".encode()).decode()
        redact.register(password)
        redact.register(token)
        self._credentials["Authorization"] = f"Basic {token}"

    def is_home(self, url: str) -> bool:
        """Whether credentials may go there. A move from http to https on the same host counts as staying."""
        origin = origin_of(url)
        return origin == self._home or (self._home, origin) == (("http", origin[1], 80), ("https", origin[1], 443))

    def get[T](self, url: str, read: Callable[[Answer], T], headers: Headers = lambda _url: {}) -> T:
        """Hands a 200 or 304 to `read`, afresh after a temporary fault. A 202 is waited out."""
        asking, waited, pause = url, 0.0, 1.0

        def read_unless_status(answer: Answer) -> T:
            if asking != url and answer.url == asking and "json" in answer.headers.get("Content-Type", ""):
                raise NotReady(answer, ask_next=url)  # A report on the export's progress is not the export.
            return read(answer)

        while True:
            try:
                return persist(partial(self._follow, asking, read_unless_status, headers), self._deadline)
            except NotReady as not_ready:
                seconds = max(not_ready.wait or pause, 1)
                asking, waited, pause = not_ready.ask_next or asking, waited + seconds, min(2 * pause, _LONGEST_PAUSE)
                still = f"{safe_url(url)} answered HTTP 202, and is still preparing the file"
                Limit.MAX_WAIT_SECONDS.check(waited, still)
                if seconds >= self._deadline.seconds_left():
                    raise UpdateError(f"{still}. The fetch timed out; raise `timeout` to wait longer.") from None
                retries.pause(seconds)

    def _follow[T](self, url: str, read: Callable[[Answer], T], headers: Headers) -> T:
        def exchange() -> list[T] | str:
            with self._send(url, headers(url)) as answer:
                return answer.redirect or [read(answer.checked())]

        redirects = 0
        while True:
            origin = origin_of(url)
            if origin[0] not in ("http", "https"):
                raise UpdateError(f"{safe_url(url)} is not an http(s) address. Check the source's URL.")
            try:
                with self._deadline.holding(slots_of(origin)):
                    outcome = self._deadline.enforce(exchange)
            except (urllib3.exceptions.HTTPError, HTTPException, Damaged) as error:
                self._deadline.seconds_left()
                raise explain(error, url) from None
            if isinstance(outcome, list):
                return outcome[0]
            url, redirects = outcome, redirects + 1
            Limit.MAX_REDIRECTS.check(redirects, safe_url(url))

    def _send(self, url: str, extra: Mapping[str, str]) -> Answer:
        headers = urllib3.HTTPHeaderDict({"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"})
        is_home = self.is_home(url)
        headers.update(self._cookies.header(url) if self._cookies else {})
        headers.update(extra)
        headers.update(self._credentials if is_home else {})
        trust = self._trust if is_home else Trust(self._trust.certificates)  # A pin is for one server.
        pool = pool_for(origin_of(url), trust)
        timeout = min(SILENCE_SECONDS, self._deadline.seconds_left())
        try:
            response = pool.urlopen(
                "GET", urldefrag(url).url, headers=headers, timeout=timeout,
                retries=False, redirect=False, preload_content=False, decode_content=False,
            )  # fmt: skip
        except ValueError as error:  # Its message would quote the URL or the header, secrets and all.
            problem = type(error).__name__
            raise UpdateError(f"can't request {safe_url(url)} ({problem}). Check the URL and `headers`.") from None
        if "Set-Cookie" in response.headers:
            from autoupdate.sources.http.cookies import Cookies  # Slow to import, and seldom needed.

            self._cookies = self._cookies or Cookies()
            self._cookies.take(url, response)
        return Answer(url, response, self._deadline, self._progress)
