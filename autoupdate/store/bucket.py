"""A store on S3 or R2. The server checks every body against its MD5."""

import base64
import hashlib
import math
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from autoupdate.base import s3
from autoupdate.base.content import CHUNK, MD5
from autoupdate.base.retries import Temporary, retry
from autoupdate.store.backend import Found

_PART_BYTES = 8 << 20
_MOST_PARTS = 10_000
_ATTEMPTS = 3
_ADVICE = (
    "Set R2_ACCESS_KEY and R2_SECRET_KEY (or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY) to keys for this bucket."
)
# Shared by all uploads, so that memory doesn't grow with their number.
_part_senders = ThreadPoolExecutor(4)


class Bucket:
    def __init__(self, url: str, account: s3.Account, upload_options: Mapping[str, Any]) -> None:
        self.url = url
        self._bucket, prefix = s3.split_url(url)
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._account = account
        self._upload_options = upload_options

    def _address(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _tolerating(self, *codes: str) -> Iterator[Any]:
        with s3.explained(f"the store {self.url}", _ADVICE):
            try:
                yield s3.client(self._account)
            except ClientError as error:
                if error.response.get("Error", {}).get("Code") not in codes:
                    raise

    def find(self, key: str) -> Found | None:
        # Without the right to list, S3 answers 403 for a missing key. Wrong keys show when we upload.
        with self._tolerating("404", "403") as client:
            head = client.head_object(**self._address(key))
            etag = head.get("ETag", "").strip('"')
            # The ETag of an upload in parts, or of one that KMS encrypts, is not the MD5.
            is_md5 = MD5.fullmatch(etag) and "kms" not in head.get("ServerSideEncryption", "")
            return Found(int(head["ContentLength"]), etag if is_md5 else None)
        return None

    def get(self, key: str, target: Path) -> Path | None:
        return retry(lambda: self._download(key, target), attempts=_ATTEMPTS)

    def _download(self, key: str, target: Path) -> Path | None:
        with self._tolerating("NoSuchKey", "AccessDenied") as client:
            body = client.get_object(**self._address(key))["Body"]
            with target.open("wb") as file:
                try:
                    shutil.copyfileobj(body, file, CHUNK)
                except s3.CUT_OFF:
                    raise Temporary(f"the store {self.url} broke off a download. Run again.") from None
            return target
        return None

    def put(self, key: str, source: Path, md5: str, *, in_parts: bool = False) -> None:
        """`in_parts` sends even a small file the way that large ones go."""

        def attempt() -> None:
            if not self._upload(key, source, md5, in_parts) and self.find(key) is None:
                raise Temporary(f"the store {self.url} refused an upload and has no such object. Run again.")

        retry(attempt, attempts=_ATTEMPTS)

    def _upload(self, key: str, source: Path, md5: str, in_parts: bool) -> bool:
        """False if another run has stored the same content, or is doing so."""
        with self._tolerating(
            "PreconditionFailed", "ConditionalRequestConflict", "ObjectLockedByBucketPolicy"
        ) as client:
            if in_parts or source.stat().st_size > _PART_BYTES:
                self._put_in_parts(client, key, source)
            else:
                with source.open("rb") as body:
                    checksum = base64.b64encode(bytes.fromhex(md5)).decode()
                    options = self._address(key) | dict(self._upload_options)
                    client.put_object(**options, Body=body, ContentMD5=checksum, IfNoneMatch="*")
            return True
        return False

    def _put_in_parts(self, client: Any, key: str, source: Path) -> None:
        size = source.stat().st_size
        part_bytes = max(_PART_BYTES, math.ceil(size / _MOST_PARTS))  # R2 wants all parts but the last equal.
        upload = self._address(key)
        upload["UploadId"] = client.create_multipart_upload(**upload, **self._upload_options)["UploadId"]

        def send(number: int) -> dict[str, Any]:
            with source.open("rb") as file:
                file.seek((number - 1) * part_bytes)
                body = file.read(part_bytes)
            checksum = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
            reply = client.upload_part(**upload, PartNumber=number, Body=body, ContentMD5=checksum)
            return {"PartNumber": number, "ETag": reply["ETag"]}

        try:
            parts = list(_part_senders.map(send, range(1, max(1, math.ceil(size / part_bytes)) + 1)))
            self._complete(client, key, upload | {"MultipartUpload": {"Parts": parts}})
        except BaseException:
            with suppress(BotoCoreError, ClientError):
                client.abort_multipart_upload(**upload)
            raise

    def _complete(self, client: Any, key: str, upload: Mapping[str, Any]) -> None:
        try:
            client.complete_multipart_upload(**upload, IfNoneMatch="*")
        except ClientError as error:
            if s3.status_of(error) != HTTPStatus.NOT_IMPLEMENTED:
                raise
            # This server takes no condition here, so we look for ourselves.
            if self.find(key) is None:
                client.complete_multipart_upload(**upload)
            else:
                client.abort_multipart_upload(**self._address(key), UploadId=upload["UploadId"])
