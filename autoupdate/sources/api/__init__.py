"""Every record of a paged JSON API."""

from typing import Annotated, Literal

from pydantic import NonNegativeInt, PositiveInt

from autoupdate.snapshot.section import ANY_CASE, Section, Text
from autoupdate.sources.http.settings import HttpSettings
from autoupdate.sources.job import Fetched, Job
from autoupdate.sources.kind import Block, Match, SourceKind


class Api(Section):
    url: Text
    """The first page."""
    records: Text | None = None
    """The dotted path to a page's list of records. By default it is the page itself, or its one list."""
    paging: Annotated[Literal["page", "offset", "cursor", "next", "link", "arcgis", "none"], ANY_CASE] = "link"
    """How to reach the next page. `link` follows the Link header, and `arcgis` reads a feature layer."""
    page_size: PositiveInt = 100
    """How many records to ask for at a time."""
    max_pages: PositiveInt = 500
    """The most pages to take."""
    max_records: PositiveInt = 100_000
    """The most records to take."""
    on_limit: Annotated[Literal["fail", "truncate"], ANY_CASE] = "fail"
    """What happens when a limit is reached with data left."""
    size_param: Text | None = None
    """The query parameter for `page_size`. The default is `limit` for offsets and cursors, else `per_page`."""
    page_param: Text = "page"
    """The query parameter for the page's number."""
    first_page: NonNegativeInt | None = None
    """The first page's number. The default is the one in `url`, else 1."""
    offset_param: Text = "offset"
    """The query parameter for the number of records to skip."""
    cursor_param: Text = "cursor"
    """The query parameter for the cursor."""
    cursor_path: Text | None = None
    """The dotted path to the next page's cursor. By default a usual name, such as `next_cursor`."""
    next_path: Text | None = None
    """The dotted path to the next page's URL. By default a usual name, such as `next`."""
    total_path: Text | None = None
    """The dotted path to the number of records in all. By default a usual name, such as `total`."""
    check_total: bool = True
    """Fail if fewer records arrive than the API says it has."""


class ApiSettings(HttpSettings):
    api: Api | None = None
    """A paged JSON API."""


def _recognise(block: Block[ApiSettings]) -> Match | None:
    api = block.settings.api
    return Match(api.url, private=block.settings.logs_in_to(api.url)) if api else None


def _fetch(job: Job) -> list[Fetched]:
    from autoupdate.sources.api.fetch import fetch

    return [fetch(job)]


KIND = SourceKind("api", "api", ApiSettings, _recognise, _fetch)
