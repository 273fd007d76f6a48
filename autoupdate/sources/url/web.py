"""Files and pages over http(s). Files are requested conditionally."""

import re
from datetime import timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path

from autoupdate.base import clock
from autoupdate.base.content import digest, write_stream
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact, safe_url
from autoupdate.sources.files.site import Link
from autoupdate.sources.http.answer import Answer
from autoupdate.sources.http.client import Client
from autoupdate.sources.http.codings import is_packed
from autoupdate.sources.job import Fetched, Job, Validator

_LONGEST_FRESHNESS = 3600


class WebSite:
    def __init__(self, job: Job, url: str) -> None:
        self._client = Client(job, url)
        self.url = self._client.url

    def links(self) -> list[Link]:
        from autoupdate.sources.url.links import links_in

        return links_in(*self._client.get(self.url, lambda answer: (answer.page(), answer.url)))

    def download(self, url: str, target: Path, validator: Validator) -> Fetched:
        def headers(url: str) -> dict[str, str]:
            return _conditions(validator, url) | ({"Accept-Encoding": "identity"} if is_packed(target.name) else {})

        def read(answer: Answer) -> Fetched:
            if answer.status != 304:
                content = write_stream(answer.body(target.name), target, answer.origin)
                return Fetched(content, _validator(answer) | _freshness(answer), answer.origin)
            if not _conditions(validator, answer.url):
                raise UpdateError(f"{answer.origin} answered 304 to a request for the whole file. Check `headers`.")
            return Fetched(None, {**validator, **_freshness(answer)}, answer.origin)

        return self._client.get(url, read, headers)


def _place(url: str, has_etag: bool) -> str:
    """A validator holds for one address only. Signed queries change daily, so an ETag may outlive its query.

    The query can hold a secret, so only a few bits of its hash are kept.
    """
    return digest(safe_url(url)) + ("" if has_etag else digest(url)[:4])


def _conditions(validator: Validator, url: str) -> dict[str, str]:
    if validator.get("place") != _place(url, "etag" in validator):
        return {}
    if "etag" in validator:
        return {"If-None-Match": validator["etag"]}
    return {"If-Modified-Since": validator["modified"]}


def _validator(answer: Answer) -> dict[str, str]:
    etag, modified = answer.headers.get("ETag"), answer.headers.get("Last-Modified", "")
    if etag and redact(etag) == etag:
        return {"etag": etag, "place": _place(answer.url, has_etag=True)}
    try:
        # Dates resolve to a second, so a file served in the second it was written may change again unseen.
        settled = parsedate_to_datetime(modified) < parsedate_to_datetime(answer.headers.get("Date", ""))
    except ValueError, TypeError:
        settled = False
    if settled and redact(modified) == modified:
        return {"modified": modified, "place": _place(answer.url, has_etag=False)}
    return {}


def _freshness(answer: Answer) -> dict[str, str]:
    control, age = answer.headers.get("Cache-Control", "").lower(), answer.headers.get("Age", "")
    lifetime = re.search(r"(?<![-\w])max-age=(\d{1,12})", control)
    if not lifetime or "no-cache" in control or "no-store" in control:
        return {}
    seconds = min(int(lifetime[1]) - (int(age[:12]) if age.isdecimal() else 0), _LONGEST_FRESHNESS)
    return {"fresh_until": (clock.now() + timedelta(seconds=max(seconds, 0))).isoformat()}
