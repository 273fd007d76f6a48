"""boto3, set up so that both S3 and R2 accept what it sends."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import boto3
import botocore.session
import urllib3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, IncompleteReadError, NoCredentialsError
from msgspec import Struct

from autoupdate.base import redact
from autoupdate.base.errors import UpdateError

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

CUT_OFF = (HTTPClientError, IncompleteReadError, urllib3.exceptions.HTTPError)  # boto3 retries a request, not its body.
_creating = threading.Lock()


class Account(Struct, frozen=True):
    """Whatever is left out comes from boto3's usual places."""

    endpoint: str | None = None
    region: str | None = None
    access_key_id: str | None = None
    secret_access_key: str | None = None
    session_token: str | None = None
    profile: str | None = None
    credentials_file: str | None = None
    config_file: str | None = None
    verify: bool | str | None = None
    anonymous: bool = False


def split_url(url: str) -> tuple[str, str]:
    """The bucket and the key or prefix."""
    bucket, _, key = url.partition("://")[2].partition("/")
    return bucket, key


def client(account: Account) -> S3Client:
    with _creating:
        return _client(account)


@cache
def _client(account: Account) -> S3Client:
    for secret in (account.access_key_id, account.secret_access_key, account.session_token):
        redact.register(secret)
    # A workflow passes a secret that is not set as an empty variable, which boto3 would take for a value.
    for name in [name for name, value in os.environ.items() if name.startswith("AWS_") and not value.strip()]:
        del os.environ[name]
    core = botocore.session.Session(profile=account.profile)
    for name, path in (("credentials_file", account.credentials_file), ("config_file", account.config_file)):
        if path:
            core.set_config_variable(name, path)
    config = Config(
        # R2 refuses Content-MD5 beside the CRC trailer that boto3 would otherwise add.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        retries={"mode": "legacy", "total_max_attempts": 4},  # Before botocore 1.44, "standard" retries no 429.
        max_pool_connections=32,
        connect_timeout=20,
        signature_version=UNSIGNED if account.anonymous else None,
    )
    is_r2 = ".r2.cloudflarestorage.com" in (account.endpoint or "")
    try:
        return boto3.Session(botocore_session=core).client(
            "s3",
            endpoint_url=account.endpoint,
            region_name=account.region or ("auto" if is_r2 else None),
            aws_access_key_id=account.access_key_id,
            aws_secret_access_key=account.secret_access_key,
            aws_session_token=account.session_token,
            verify=account.verify,
            config=config,
        )
    except ValueError:
        raise UpdateError("the S3 endpoint is not a URL. Write it as https://host.") from None


def status_of(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


@contextmanager
def explained(subject: str, advice: str) -> Iterator[None]:
    """Turns boto3's failures into ours. `advice` says where this bucket's credentials are set."""
    try:
        yield
    except NoCredentialsError:
        raise UpdateError(f"{subject}: no credentials. {advice}") from None
    except ClientError as error:
        code, status = error.response.get("Error", {}).get("Code", ""), status_of(error)
        way_out = advice if status in (401, 403) else "Check the bucket's name, the key and the endpoint."
        answer = status if code in ("", str(status)) else f"{status} {redact.excerpt(code, 100)}"
        raise UpdateError(f"{subject}: {error.operation_name} answered {answer}. {way_out}") from None
    except BotoCoreError as error:
        raise UpdateError(f"{subject}: {redact.redact(str(error))}. Check the endpoint and the network.") from None
