"""Objects in a bucket. One is skipped while its ETag stays the same."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from botocore.exceptions import ClientError

from autoupdate.base import s3, variables
from autoupdate.base.content import digest, write_stream
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import redact
from autoupdate.base.retries import Temporary
from autoupdate.sources.bucket import BucketAccess, BucketSettings
from autoupdate.sources.faults import NotFound, persist
from autoupdate.sources.files.site import Link
from autoupdate.sources.http.codings import Damaged, decoded
from autoupdate.sources.job import Fetched, Job, Validator

if TYPE_CHECKING:
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef

_ADVICE = "Under `bucket`, set `access_key_id` and `secret_access_key`, or `anonymous: true` for a public bucket."
_CHUNK = 1 << 18


class BucketSite:
    def __init__(self, job: Job, url: str) -> None:
        self._job = job
        self.url = variables.expand(url)
        self._account = _account(self.url, job.settings(BucketSettings).bucket or BucketAccess())

    def links(self) -> list[Link]:
        """The objects under the prefix."""
        bucket, prefix = s3.split_url(self.url)
        scheme = self.url.partition("://")[0]

        def listing() -> list[Link]:
            paginator = s3.client(self._account).get_paginator("list_objects_v2")
            links = []
            for page in paginator.paginate(Bucket=bucket, Prefix=prefix):
                links += [Link(f"{scheme}://{bucket}/{item['Key']}") for item in page.get("Contents", ())]
                Limit.MAX_ARCHIVE_MEMBERS.check(len(links), redact(self.url))
            return links

        with s3.explained(redact(self.url), _ADVICE):
            return self._job.deadline.enforce(listing)

    def download(self, url: str, target: Path, validator: Validator) -> Fetched:
        bucket, key = s3.split_url(url)
        if not bucket or not key or key.endswith("/"):
            raise UpdateError(f"{redact(url)} names no object. Write it as s3://bucket/path/file.csv.")
        deadline = self._job.deadline
        with s3.explained(redact(url), _ADVICE):
            return persist(lambda: deadline.enforce(lambda: self._get(url, target, validator)), deadline)

    def _get(self, url: str, target: Path, validator: Validator) -> Fetched:
        bucket, key = s3.split_url(url)
        client, origin = s3.client(self._account), redact(url)
        place = digest([self._account.endpoint, bucket, key])
        known = validator.get("etag") if validator.get("place") == place else None
        try:
            if known:
                response = client.get_object(Bucket=bucket, Key=key, IfNoneMatch=known)
            else:
                response = client.get_object(Bucket=bucket, Key=key)
        except ClientError as error:
            if known and s3.status_of(error) == 304:
                return Fetched(None, validator, origin)
            if error.response.get("Error", {}).get("Code") == "NoSuchKey":
                raise NotFound(f"{origin}: GetObject answered 404 NoSuchKey. Check the key.") from None
            raise
        try:
            with closing(response["Body"]):
                Limit.MAX_DOWNLOAD_BYTES.check(response.get("ContentLength", 0), origin)
                body = decoded(self._chunks(response), response.get("ContentEncoding", ""), origin, target.name)
                content = write_stream(body, target, origin)
        except (*s3.CUT_OFF, Damaged):
            raise Temporary(f"{origin}: the body was cut off.") from None
        etag = response.get("ETag")
        return Fetched(content, {"etag": etag, "place": place} if etag and redact(etag) == etag else {}, origin)

    def _chunks(self, response: GetObjectOutputTypeDef) -> Iterator[bytes]:
        size = 0
        for chunk in response["Body"].iter_chunks(_CHUNK):
            self._job.deadline.seconds_left()
            size += len(chunk)
            self._job.progress(size, response.get("ContentLength"))
            yield chunk


def _account(url: str, settings: BucketAccess) -> s3.Account:
    """Credentials that the block doesn't name go only to the endpoint that the environment pairs them with."""
    given = {name: variables.expand(value) for name, value in settings if isinstance(value, str)}
    has_identity = bool(settings.access_key_id or settings.profile or settings.anonymous)
    r2_endpoint = os.environ.get("R2_ENDPOINT")
    if url.lower().startswith("r2://"):
        if not settings.endpoint and not r2_endpoint:
            raise UpdateError(f"{redact(url)} needs an endpoint. Set `endpoint` under `bucket`, or R2_ENDPOINT.")
        if given.setdefault("endpoint", r2_endpoint or "") == r2_endpoint and not has_identity:
            given["access_key_id"] = variables.read("R2_ACCESS_KEY")
            given["secret_access_key"] = variables.read("R2_SECRET_KEY")
            has_identity = True
    unsigned = settings.anonymous or ("endpoint" in given and not has_identity)
    return s3.Account(**given, anonymous=unsigned)
