"""What a server answered, and what that means for the fetch."""

import ssl
import string
from collections.abc import Iterator
from typing import Self
from urllib.parse import quote, urljoin

import urllib3
from urllib3 import exceptions

from autoupdate.base.content import CHUNK
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import excerpt, safe_url
from autoupdate.base.retries import Temporary
from autoupdate.sources.deadline import Deadline
from autoupdate.sources.faults import NotFound
from autoupdate.sources.http.codings import decoded
from autoupdate.sources.job import Progress

_TEMPORARY = {408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}
_REDIRECTS = {301, 302, 303, 307, 308}


class Answer:
    def __init__(self, url: str, response: urllib3.BaseHTTPResponse, deadline: Deadline, progress: Progress) -> None:
        self.url = url
        self.origin = safe_url(url)
        self.status = response.status
        self.headers = response.headers
        self._response, self._deadline, self._progress = response, deadline, progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._response.length_remaining == 0:
            self._response.drain_conn()  # Keeps the connection for the next request.
        self._response.close()
        self._response.release_conn()

    @property
    def location(self) -> str | None:
        if not (written := self.headers.get("Location")):
            return None
        try:
            return urljoin(self.url, quote(written.encode("latin-1"), safe=string.punctuation))
        except ValueError:
            raise UpdateError(f"{self.origin} points to something that is not a URL. Check the address.") from None

    @property
    def redirect(self) -> str | None:
        return self.location if self.status in _REDIRECTS else None

    @property
    def wait(self) -> float | None:
        """The seconds that Retry-After asks for."""
        try:
            return urllib3.Retry().get_retry_after(self._response)
        except exceptions.InvalidHeader:
            return None

    def checked(self) -> Self:
        """Raises unless the status promises the whole file, or says that it is unchanged."""
        if self.status in (200, 203, 304):
            return self
        if self.status == 202:
            raise NotReady(self, ask_next=self.location)
        message = f"{self.origin} answered HTTP {self.status}."
        if self.status in _TEMPORARY:
            raise Temporary(message, self.wait)
        if self.status in (401, 403):
            raise UpdateError(f"{message} Check the credentials, or set a User-Agent in `headers`.")
        if self.status in (404, 410):
            raise NotFound(f"{message} Check the URL.")
        raise UpdateError(f"{message} Check the URL.")

    def body(self, name: str = "", limit: Limit = Limit.MAX_DOWNLOAD_BYTES) -> Iterator[bytes]:
        """Without its codings, except the compression that a file called `name` has of its own."""
        limit.check(self._response.length_remaining or 0, self.origin)
        codings = [self.headers.get("Content-Encoding", ""), self.headers.get("Transfer-Encoding", "")]
        return decoded(self._as_sent(limit), ",".join(filter(None, codings)), self.origin, name)

    def page(self) -> bytes:
        """A body that is read in memory."""
        content = bytearray()
        for chunk in self.body(limit=Limit.MAX_PAGE_BYTES):
            content += chunk
            Limit.MAX_PAGE_BYTES.check(len(content), self.origin)
        return bytes(content)

    def _as_sent(self, limit: Limit) -> Iterator[bytes]:
        done, total = 0, self._response.length_remaining
        while chunk := self._response.read(CHUNK, decode_content=False):
            self._deadline.seconds_left()
            done += len(chunk)
            limit.check(done, self.origin)
            self._progress(done, total)
            yield chunk


class NotReady(Exception):
    """The server is still building an export. It may have named another address to ask."""

    def __init__(self, answer: Answer, ask_next: str | None) -> None:
        self.wait = answer.wait
        self.ask_next = ask_next


def explain(error: Exception, url: str) -> UpdateError:
    """A library's own message would quote the URL, secrets and all."""
    origin = safe_url(url)
    cause = error.args[0] if isinstance(error, exceptions.SSLError) and error.args else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        reason = excerpt(str(getattr(cause, "verify_message", cause)), 200).rstrip(".")
        return UpdateError(
            f"{origin}: its TLS certificate was refused: {reason}. If you trust this server all the same, "
            "name its authority's certificate in `tls.ca_file`, or pin its own with `tls.fingerprint`."
        )
    if isinstance(error, exceptions.SSLError) and str(cause).startswith("Fingerprints did not match"):
        shown = str(cause).split('"')[-2]
        return UpdateError(
            f"{origin}: its TLS certificate has the fingerprint {shown}, which is not `tls.fingerprint`. "
            "Pin the new one only if the publisher confirms it."
        )
    return Temporary(f"{origin}: {_describe(cause)}.")


def _describe(error: BaseException) -> str:
    if isinstance(error, exceptions.ProxyError):
        return "can't connect through the proxy"
    if isinstance(error, exceptions.NameResolutionError):
        return "can't connect, since the host's name is unknown"
    if isinstance(error, exceptions.NewConnectionError):
        return "can't connect"
    if isinstance(error, exceptions.TimeoutError):
        return "the server stopped answering"
    if isinstance(error, ssl.SSLError):
        return f"the TLS connection failed ({getattr(error, 'reason', None) or type(error).__name__})"
    return "the answer was cut off or damaged"
