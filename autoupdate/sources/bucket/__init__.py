"""One object from S3, R2 or a service like them."""

from typing import Self

from pydantic import model_validator

from autoupdate.snapshot.section import Section, Text
from autoupdate.sources.files.settings import FileSettings
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class BucketAccess(Section):
    endpoint: Text | None = None
    """The service's URL, for anything but AWS. For r2:// the default is R2_ENDPOINT."""
    region: Text | None = None
    """The bucket's region."""
    access_key_id: Text | None = None
    """With `secret_access_key`, this source's own key, such as `${SOURCE_KEY}`."""
    secret_access_key: Text | None = None
    """The key's secret, such as `${SOURCE_SECRET}`."""
    session_token: Text | None = None
    """The token of a temporary key."""
    profile: Text | None = None
    """An AWS profile, in place of a key."""
    anonymous: bool = False
    """Send no credentials, for a public bucket."""

    @model_validator(mode="after")
    def _one_identity(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give both `access_key_id` and `secret_access_key`")
        if sum(map(bool, (self.access_key_id, self.profile, self.anonymous))) > 1:
            raise ValueError("give only one of a key, `profile` and `anonymous`")
        return self


class BucketSettings(FileSettings):
    bucket: BucketAccess | None = None
    """Endpoint and credentials of an s3:// or r2:// source."""


def _recognise(block: Block[BucketSettings]) -> Match | None:
    return Match(block.url) if block.url.lower().startswith(("s3://", "r2://")) else None


def _fetch(job: Job) -> list[Fetched]:
    from autoupdate.sources.bucket.site import BucketSite
    from autoupdate.sources.files.fetch import fetch_file

    return [fetch_file(job, BucketSite)]


KIND = SourceKind("bucket", "url", BucketSettings, _recognise, _fetch)
