"""HTTP for every source: credentials that stay on their origin, bounded retries and bodies that are whole."""

import base64
import gzip
import io
import os
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

import requests
import tenacity
import urllib3
from requests.adapters import HTTPAdapter

from autoupdate.base import redact, variables
from autoupdate.base.content import CHUNK
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import safe_url
from autoupdate.sources.job import Job

T = TypeVar("T")
USER_AGENT = "snapshot-autoupdate/0.1 (scheduled dataset check)"
_ATTEMPTS = 4
_SILENCE_SECONDS = 120
_TEMPORARY = {408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}
_BROKEN = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError, EOFError, zlib.error)

Origin = tuple[str, str | None, int | None]
_adapter = HTTPAdapter(pool_connections=64, pool_maxsize=Limit.MAX_HOST_CONNECTIONS.maximum)
_host_slots: dict[Origin, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(Limit.MAX_HOST_CONNECTIONS.maximum)
)
_host_slots_lock = threading.Lock()


class NotFound(UpdateError):
    """HTTP 404, which is how some APIs say that the last page has been read."""


class _Temporary(UpdateError):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def origin_of(url: str) -> Origin:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        raise UpdateError(f"{safe_url(url)} is not a valid URL. Check its host and port.") from None


@cache
def _transport(origin: Origin) -> dict[str, Any]:
    """Proxy and certificate settings from the environment, which are slow to look up."""
    scheme, host, port = origin
    authorities = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    return {"proxies": requests.utils.get_environ_proxies(f"{scheme}://{host}:{port}"), "verify": authorities or True}


class Client:
    """Talks to one source. `url` is the configured address with its variables expanded."""

    def __init__(self, job: Job, url: str) -> None:
        self._job = job
        self._cookies = requests.cookies.RequestsCookieJar()
        expanded = variables.expand_url(url)
        self._home = origin_of(expanded)
        parts = urlsplit(expanded)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        settings = job.snapshot.settings
        self._credentials = {name: variables.expand(value).strip() for name, value in settings.headers.items()}
        if settings.auth and settings.auth.bearer:
            self._credentials["Authorization"] = f"Bearer {variables.expand(settings.auth.bearer)}"
        elif settings.auth:
            self._log_in(variables.expand(f"{settings.auth.username}:{settings.auth.password or ''}"))
        elif parts.username:
            self._log_in(unquote(f"{parts.username}:{parts.password or ''}"))

    def _log_in(self, user_and_password: str) -> None:
        redact.register(user_and_password)
        self._credentials["Authorization"] = f"Basic {base64.b64encode(user_and_password.encode()).decode()}"

    def is_home(self, url: str) -> bool:
        """Whether credentials may go there. A move from http to https on the same host is no other origin in spirit."""
        origin = origin_of(url)
        return origin == self._home or (self._home, origin) == (("http", origin[1], 80), ("https", origin[1], 443))

    def get(
        self,
        url: str,
        read: Callable[[requests.Response], T],
        headers: Callable[[str], Mapping[str, str]] = lambda _url: {},
    ) -> T:
        """Hands a 200 or 304 to `read`, afresh after a temporary fault. `headers` is asked at each redirect."""
        try:
            for attempt in tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(_Temporary),
                stop=tenacity.stop_after_attempt(_ATTEMPTS),
                wait=self._wait,
                reraise=True,
            ):
                with attempt:
                    result = self._follow(url, read, headers)
        except _Temporary as error:
            raise UpdateError(f"{error} Gave up after {_ATTEMPTS} attempts; the next run tries again.") from None
        return result

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, _Temporary)
        seconds: float = 0.25 * 3 ** (state.attempt_number - 1) if error.wait is None else error.wait
        Limit.MAX_WAIT_SECONDS.check(seconds, f"{error} It asks for a wait of {seconds:.0f} s")
        if seconds >= self._job.seconds_left():
            raise UpdateError(f"{error} The fetch timed out before it could be tried again.")
        return seconds

    def _follow(
        self, url: str, read: Callable[[requests.Response], T], headers: Callable[[str], Mapping[str, str]]
    ) -> T:
        redirects = 0
        while True:
            with self._request(url, headers(url)) as response:
                if not response.is_redirect:
                    _check_status(response)
                    return read(response)
                url = urljoin(url, response.headers["Location"].encode("latin-1").decode(errors="replace"))
            redirects += 1
            Limit.MAX_REDIRECTS.check(redirects, safe_url(url))

    @contextmanager
    def _request(self, url: str, extra: Mapping[str, str]) -> Iterator[requests.Response]:
        origin = origin_of(url)
        if origin[0] not in ("http", "https"):
            raise UpdateError(f"{safe_url(url)} is not an http(s) address. Check the source's URL.")
        headers = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip", **extra}
        headers |= self._credentials if self.is_home(url) else {}
        with _host_slots_lock:
            slot = _host_slots[origin]
        with slot:
            try:
                request = requests.Request("GET", url, headers=headers, cookies=self._cookies).prepare()
                timeout = min(_SILENCE_SECONDS, self._job.seconds_left())
                with _adapter.send(request, stream=True, timeout=timeout, **_transport(origin)) as response:
                    requests.cookies.extract_cookies_to_jar(self._cookies, request, response.raw)  # type: ignore[no-untyped-call]
                    yield response
            except (*_BROKEN, gzip.BadGzipFile) as error:
                self._job.seconds_left()
                raise _Temporary(f"{safe_url(url)}: {_describe(error)}.") from None
            except (requests.RequestException, UnicodeError) as error:
                # The library's own message would quote the URL or the header, secrets and all.
                problem = type(error).__name__
                raise UpdateError(f"can't request {safe_url(url)} ({problem}). Check the URL and `headers`.") from None

    def body(self, response: requests.Response, *, keep_gzip: bool = False) -> Iterator[bytes]:
        """The body without its transport encoding. With `keep_gzip`, the gzip that is the file itself stays."""
        encoding = response.headers.get("Content-Encoding", "").strip().lower()
        raw = io.BufferedReader(_Wire(response, self._job, decode=encoding in ("deflate", "br", "zstd")), CHUNK)
        stream: io.BufferedIOBase = raw
        if encoding in ("gzip", "x-gzip") and raw.peek(2)[:2] == b"\x1f\x8b":
            packed_twice = zlib.decompressobj(31).decompress(raw.peek(4096), 2) == b"\x1f\x8b"
            if packed_twice or not keep_gzip:
                stream = gzip.GzipFile(fileobj=raw)  # Unlike urllib3, it notices a cut-off stream.
        while chunk := stream.read(CHUNK):
            yield chunk


class _Wire(io.RawIOBase):
    """Reads what has arrived, so that a trickling server still meets the time-out."""

    def __init__(self, response: requests.Response, job: Job, decode: bool) -> None:
        self._raw, self._job, self._decode = response.raw, job, decode
        self._total = self._raw.length_remaining

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._job.seconds_left()
        data = self._raw.read1(len(buffer), decode_content=self._decode)
        buffer[: len(data)] = data
        self._job.progress(self._raw.tell(), self._total)
        return len(data)


def _check_status(response: requests.Response) -> None:
    status = response.status_code
    if status == 304:
        response.raw.drain_conn()  # Keeps the connection for the next request.
    if status in (200, 203, 304):
        return
    message = f"{safe_url(response.url)} answered HTTP {status}."
    if status in _TEMPORARY:
        try:
            wait = urllib3.Retry().get_retry_after(response.raw)
        except urllib3.exceptions.InvalidHeader:
            wait = None
        raise _Temporary(message, wait)
    advice = "Check the credentials, or set a User-Agent in `headers`." if status in (401, 403) else "Check the URL."
    raise (NotFound if status == 404 else UpdateError)(f"{message} {advice}")


def _describe(error: BaseException) -> str:
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return "the server stopped answering"
    if isinstance(error, requests.exceptions.SSLError):
        return "the TLS certificate or handshake was refused"
    return "can't connect" if isinstance(error, requests.ConnectionError) else "the body was cut off or damaged"
