"""From a snapshot's address to its file: fill in the date, follow the link, download, and take the member out."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from autoupdate.base.content import Content, digest, hash_path
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.base.redact import redact, safe_url, without_login
from autoupdate.sources.faults import NotFound
from autoupdate.sources.files import dated
from autoupdate.sources.files.settings import FileSettings
from autoupdate.sources.files.site import Link, Site, SiteAt
from autoupdate.sources.job import Fetched, Job


def fetch_file(job: Job, site_at: SiteAt) -> Fetched:
    template = str(job.snapshot.source.target)
    if not dated.is_dated(template):
        return _fetch_from(job, site_at(job, template))
    return _fetch_newest(job, site_at, template)


def _fetch_newest(job: Job, site_at: SiteAt, template: str) -> Fetched:
    mark = digest(template)
    last_found = job.remembered.get("period") if job.remembered.get("template") == mark else None
    periods = dated.periods(template, last_found)
    for period in periods:
        url = dated.fill(template, period)
        try:
            fetched = _fetch_from(job, site_at(job, url), period.isoformat())
        except NotFound:
            continue
        validator = {**fetched.validator, "template": mark, "period": period.isoformat()}
        return replace(fetched, validator=validator, address=fetched.address or without_login(url))
    newest, oldest = (without_login(dated.fill(template, period)) for period in (periods[0], periods[-1]))
    tried = newest if len(periods) == 1 else f"any of the {len(periods)} addresses from {newest} back to {oldest}"
    why = " Nothing older is taken, since the last run found that one." if periods[-1].isoformat() == last_found else ""
    raise UpdateError(f"nothing was found at {tried}.{why} Check `url`.")


def _fetch_from(job: Job, site: Site, period: str = "") -> Fetched:
    pattern = job.settings(FileSettings).link
    if not pattern:
        return _download(job, site, site.url, period)
    url = _chosen_link(job, site, pattern).url
    try:
        fetched = _download(job, site, url, digest(redact(url)))
    except NotFound as error:  # The page is there, so an earlier date's is not wanted.
        raise UpdateError(f"the link is broken: {error}") from None
    return replace(fetched, address=_shown(job, url))


def _chosen_link(job: Job, site: Site, pattern: str) -> Link:
    from autoupdate.sources.files.latest import latest, matching

    links, page = site.links(), safe_url(site.url)
    matches = matching(links, pattern)
    if not matches:
        advice = "Correct it." if links else "The page has no links at all; a browser may add them with JavaScript."
        raise job.failure(f"no link on {page} matches `link`. {advice}", list(_described(job, _data_first(links))))
    if chosen := latest(matches, pattern):
        return chosen
    message = f"{len(matches)} links on {page} match `link`, and none is clearly the latest. Narrow it."
    raise job.failure(message, list(_described(job, matches)))


def _data_first(links: list[Link]) -> list[Link]:
    """A page's menus come before its data, and would fill the list."""
    return sorted(dict.fromkeys(links), key=lambda link: not link.looks_like_data)


def _described(job: Job, links: list[Link]) -> Iterator[str]:
    for link in links:
        address = _shown(job, link.url)
        yield f"{address} ({link.text})" if link.text and link.text not in unquote(address) else address


def _shown(job: Job, url: str) -> str:
    """The query may be all that tells two files apart. Behind a login it may be a signature, so it goes there."""
    return safe_url(url) if job.snapshot.source.private or not job.shows_names else redact(without_login(url))


def _download(job: Job, site: Site, url: str, which: str) -> Fetched:
    """`which` tells apart the files that one snapshot has over time, since two of them may have the same ETag."""
    glob = job.settings(FileSettings).extract
    validator = job.validator if job.validator.get("which", "") == which else {}
    fetched = site.download(url, job.staging / f"{job.snapshot.name}.archive" if glob else job.target, validator)
    if which:
        fetched = replace(fetched, validator={**fetched.validator, "which": which})
    if glob and fetched.content:
        return replace(fetched, content=_member(job, fetched.content.path, glob, fetched.origin))
    return fetched


def _member(job: Job, archive: Path, glob: str, origin: str) -> Content:
    from autoupdate.tables.table import Unreadable
    from autoupdate.tables.unpack import extract, member_sizes

    try:
        extract(archive, glob, job.target)
    except UpdateError as error:
        members = list(member_sizes(archive)) if not isinstance(error, Unreadable) and error.private else []
        raise job.failure(f"{origin}: {error}", members) from None
    archive.unlink()
    return hash_path(job.target)
