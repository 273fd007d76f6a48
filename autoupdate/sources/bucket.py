"""One object from S3, R2 or a service like them, skipped while its ETag stays the same."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import tenacity
from botocore.exceptions import ClientError, HTTPClientError, IncompleteReadError
from urllib3.exceptions import SSLError

from autoupdate.base import s3, variables
from autoupdate.base.content import digest, write_stream
from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import redact
from autoupdate.snapshot.source_settings import Bucket
from autoupdate.sources.job import Fetched, Job

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef

_ADVICE = "Under `bucket`, set `access_key_id` and `secret_access_key`, or `anonymous: true` for a public bucket."
_CHUNK = 1 << 18


class _CutOff(UpdateError):
    """boto3 retries a request, but not the reading of its body."""


def fetch(job: Job) -> list[Fetched]:
    url = variables.expand(str(job.snapshot.source.target))
    bucket, key = s3.split_url(url)
    if not bucket or not key or key.endswith("/"):
        raise UpdateError(f"{redact(url)} names no object. Write it as s3://bucket/path/file.csv.")
    account = _account(url, job.snapshot.settings.bucket or Bucket())
    with s3.explained(redact(url), _ADVICE):
        return [_download(job, s3.client(account), url, place=digest([account.endpoint, bucket, key]))]


def _account(url: str, settings: Bucket) -> s3.Account:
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


@tenacity.retry(retry=tenacity.retry_if_exception_type(_CutOff), stop=tenacity.stop_after_attempt(3), reraise=True)
def _download(job: Job, client: "S3Client", url: str, place: str) -> Fetched:
    bucket, key = s3.split_url(url)
    origin = redact(url)
    known = job.validator.get("etag") if job.validator.get("place") == place else None
    try:
        if known:
            response = client.get_object(Bucket=bucket, Key=key, IfNoneMatch=known)
        else:
            response = client.get_object(Bucket=bucket, Key=key)
    except ClientError as error:
        if known and s3.status_of(error) == 304:
            return Fetched(None, job.validator, origin)
        raise
    content = write_stream(_chunks(job, response, origin), job.target, origin)
    return Fetched(content, {"etag": response["ETag"], "place": place} if response.get("ETag") else {}, origin)


def _chunks(job: Job, response: "GetObjectOutputTypeDef", origin: str) -> Iterator[bytes]:
    size = 0
    try:
        with closing(response["Body"]) as body:
            for chunk in body.iter_chunks(_CHUNK):
                job.seconds_left()
                size += len(chunk)
                job.progress(size, response.get("ContentLength"))
                yield chunk
    except (HTTPClientError, IncompleteReadError, SSLError):
        job.seconds_left()
        raise _CutOff(f"{origin}: the body was cut off, again and again. The next run tries again.") from None
