"""A file from someone's disk, sent with `autoupdate put`. It is the only source of a `manual` snapshot."""

from autoupdate.base.content import hash_path
from autoupdate.base.disk import copy
from autoupdate.snapshot.section import Section
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class UploadSettings(Section):
    manual: bool = False
    """Changes only through `autoupdate put`."""


def _recognise(block: Block[UploadSettings]) -> Match | None:
    return Match("") if block.settings.manual else None


def _fetch(job: Job) -> list[Fetched]:
    assert job.upload
    copy(job.upload.resolve(), job.target)
    return [Fetched(hash_path(job.target), origin=str(job.upload))]


KIND = SourceKind("manual", "manual", UploadSettings, _recognise, _fetch)
