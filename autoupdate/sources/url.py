"""One file from an http(s) address, requested conditionally."""

import re
from datetime import timedelta
from email.utils import parsedate_to_datetime

import requests

from autoupdate.base import clock
from autoupdate.base.content import digest, write_stream
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact, safe_url
from autoupdate.sources.http import Client
from autoupdate.sources.job import Fetched, Job, Validator

_LONGEST_FRESHNESS = 3600


def fetch(job: Job) -> list[Fetched]:
    client = Client(job, str(job.snapshot.source.target))
    keep_gzip = job.snapshot.name.lower().endswith((".gz", ".tgz"))

    def headers(url: str) -> dict[str, str]:
        return _conditions(job.validator, url) | ({"Accept-Encoding": "identity"} if keep_gzip else {})

    def read(response: requests.Response) -> Fetched:
        origin = safe_url(response.url)
        if response.status_code != 304:
            content = write_stream(client.body(response, keep_gzip=keep_gzip), job.target, origin)
            return Fetched(content, _validator(response) | _freshness(response), origin)
        if not _conditions(job.validator, response.url):
            raise UpdateError(f"{origin} answered 304 to a request for the whole file. Check `headers`.")
        return Fetched(None, {**job.validator, **_freshness(response)}, origin)

    return [client.get(client.url, read, headers)]


def _place(url: str, has_etag: bool) -> str:
    """A validator holds for one address only. Signed queries change daily, so an ETag may outlive its query.

    The query can hold a secret, so only a few bits of its hash are kept.
    """
    url = requests.utils.requote_uri(url)
    return digest(safe_url(url)) + ("" if has_etag else digest(url)[:4])


def _conditions(validator: Validator, url: str) -> dict[str, str]:
    if validator.get("place") != _place(url, "etag" in validator):
        return {}
    return {"If-None-Match": validator["etag"]} if "etag" in validator else {"If-Modified-Since": validator["modified"]}


def _validator(response: requests.Response) -> dict[str, str]:
    etag, modified = response.headers.get("ETag"), response.headers.get("Last-Modified", "")
    if etag and redact(etag) == etag:
        return {"etag": etag, "place": _place(response.url, has_etag=True)}
    try:
        # Dates resolve to a second, so a file served in the second it was written may change again unseen.
        settled = parsedate_to_datetime(modified) < parsedate_to_datetime(response.headers.get("Date", ""))
    except (ValueError, TypeError):
        settled = False
    return {"modified": modified, "place": _place(response.url, has_etag=False)} if settled else {}


def _freshness(response: requests.Response) -> dict[str, str]:
    control, age = response.headers.get("Cache-Control", "").lower(), response.headers.get("Age", "")
    lifetime = re.search(r"(?<![-\w])max-age=(\d{1,12})", control)
    if not lifetime or "no-cache" in control or "no-store" in control:
        return {}
    seconds = min(int(lifetime[1]) - (int(age[:12]) if age.isdecimal() else 0), _LONGEST_FRESHNESS)
    return {"fresh_until": (clock.now() + timedelta(seconds=max(seconds, 0))).isoformat()}
