"""The ways from one page of an API to the next."""

from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, unquote_plus, urljoin, urlsplit

from autoupdate.base import variables
from autoupdate.base.errors import UpdateError
from autoupdate.sources.api import Api
from autoupdate.sources.api.page import CURSOR, HAS_MORE, NEXT_URL, VAGUE_CURSOR, Field, Page
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Job


class Paging:
    def __init__(self, job: Job, api: Api, client: Client) -> None:
        self._job, self._api, self._client = job, api, client
        self._query = query = query_of(client.url)
        secret_names = [name for name, value in query_of(api.url).items() if variables.names(value)]
        # When a variable holds the whole URL, any part of its query may be the key.
        self._secrets = {name: query[name] for name in secret_names if name in query} if "?" in api.url else query
        self._restores_secrets = "?" in api.url
        self._first_page = self._start(api.page_param, 1) if api.first_page is None else api.first_page
        self._first_offset = self._start(api.offset_param, 0)

    def _start(self, parameter: str, default: int) -> int:
        written = self._query.get(parameter, "")
        return int(written) if written.isdecimal() else default

    def first(self) -> str:
        return self._counted(pages=0, records=0)

    def before_first(self) -> str | None:
        """Page 0, where we only assumed that the pages count from 1."""
        api = self._api
        assumed = api.paging == "page" and api.first_page is None and api.page_param not in self._query
        return self._counted(pages=-1, records=0) if assumed else None

    def after(self, page: Page, pages: int, records: int) -> str | None:
        """The next address, or None at the end. `pages` and `records` count all so far."""
        api = self._api
        more = page.field(HAS_MORE)
        if api.paging == "link":
            return self._follow(page, page.link)
        if api.paging == "none" or (more and more.value is False):
            return None
        if api.paging == "next":
            return self._follow(page, self._pointer(page, page.field(NEXT_URL, api.next_path), "next_path", pages))
        if api.paging == "cursor":
            field = page.field(CURSOR, api.cursor_path) or page.field(VAGUE_CURSOR, api.cursor_path)
            cursor = self._pointer(page, field, "cursor_path", pages)
            return with_query(self.first(), {api.cursor_param: cursor}) if cursor else None
        # A short page is not the end: many servers give fewer records than they are asked for.
        return self._counted(pages, records) if page.records else None

    def _counted(self, pages: int, records: int) -> str:
        api, values = self._api, {}
        usual_size_param = "limit" if api.paging in ("offset", "cursor") else "per_page"
        size_param = api.size_param or usual_size_param
        wants_size = api.paging in ("page", "offset", "cursor") or api.size_param
        if "page_size" in api.model_fields_set or (wants_size and size_param not in self._query):
            values[size_param] = str(api.page_size)
        if api.paging == "page":
            values[api.page_param] = str(self._first_page + pages)
        if api.paging == "offset":
            values[api.offset_param] = str(self._first_offset + records)
        return with_query(self._client.url, values)

    def _pointer(self, page: Page, field: Field | None, setting: str, pages: int) -> str | None:
        if field is None and pages == 1 and len(page.records) >= self._api.page_size:
            raise UpdateError(
                f"the first page is full, but nothing in it leads to a second. Check `{setting}`, "
                "or set `paging: none` if there is only one."
            )
        if field is None or not field.value:
            return None
        if not isinstance(field.value, str):
            raise UpdateError(
                f"{field.name(self._job)} is not text, so it can't lead to the next page. Set `{setting}`."
            )
        return field.value

    def _follow(self, page: Page, link: str | None) -> str | None:
        """A key in the query goes along to the API's own origin, and to no other even if the link repeats it."""
        if not link:
            return None
        try:
            url = urljoin(page.url, link)
        except ValueError:
            raise UpdateError("the link to the next page is not a URL. Check `paging` and `next_path`.") from None
        query = query_of(url)
        if not self._client.is_home(url):
            return with_query(url, {}, [name for name, value in query.items() if value in self._secrets.values()])
        lost = {name: value for name, value in self._secrets.items() if name not in query}
        return with_query(url, lost) if self._restores_secrets else url


def query_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("#")[0].partition("?")[2]))


def with_query(url: str, values: dict[str, str], without: Iterable[str] = ()) -> str:
    """Other parameters stay exactly as written."""
    parts, replaced = urlsplit(url), {*values, *without}
    kept = [pair for pair in parts.query.split("&") if pair and unquote_plus(pair.partition("=")[0]) not in replaced]
    added = [f"{quote(name, '$')}={quote(value, '', errors='replace')}" for name, value in values.items()]
    return parts._replace(query="&".join(kept + added)).geturl()
