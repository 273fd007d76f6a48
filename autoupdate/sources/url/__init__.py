"""One file from an http(s) or ftp address."""

from autoupdate.base import variables
from autoupdate.sources.files.settings import FileSettings
from autoupdate.sources.http.settings import HttpSettings
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class UrlSettings(FileSettings, HttpSettings):
    pass


def _recognise(block: Block[UrlSettings]) -> Match | None:
    if not block.url.lower().startswith(("http://", "https://", "ftp://", "${")):
        return None
    return Match(block.url, private=block.settings.logs_in_to(block.url))


def _fetch(job: Job) -> list[Fetched]:
    from autoupdate.sources.files.fetch import fetch_file

    if variables.expand_url(str(job.snapshot.source.target)).lower().startswith("ftp://"):
        from autoupdate.sources.url.ftp import FtpSite

        return [fetch_file(job, FtpSite)]
    from autoupdate.sources.url.web import WebSite

    return [fetch_file(job, WebSite)]


KIND = SourceKind("url", "url", UrlSettings, _recognise, _fetch)
