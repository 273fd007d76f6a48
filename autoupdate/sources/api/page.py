"""One answer of a JSON API: its records, and what the fields around them say about the other pages."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from autoupdate.base.content import md5_of_bytes
from autoupdate.base.errors import UpdateError
from autoupdate.base.records import replace
from autoupdate.base.redact import excerpt, safe_url
from autoupdate.sources.api import ApiSettings
from autoupdate.sources.http.answer import Answer
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Job
from autoupdate.tables.cells import Number, as_json, parse_json

# The usual names of fields, in lower case and without punctuation.
NEXT_URL = re.compile(r"(odata)?next(page)?(url|uri|link|href)?")
CURSOR = re.compile(r"next(page)?(cursor|token)|endcursor|continuation(token)?")
VAGUE_CURSOR = re.compile(r"cursor|after|next")
HAS_MORE = re.compile(r"has(more|next)(pages?)?|more|exceededtransferlimit")
TOTAL = re.compile(r"total(count|records|results|items|elements|entries)?|(odata)?count|numfound")
PAGE_COUNT = re.compile(r"(total|num)?pages|pagecount|lastpage")
_RECORDS = re.compile(r"data|results?|items|records|rows|values?|features|hits|entries|content")
_DEEPEST_FIELD = 4


class Field(Struct, frozen=True):
    path: str
    value: Any

    def name(self, job: Job) -> str:
        """For messages. Its last step is a usual name or a configured one, whereas the keys above that may be data."""
        path = self.path if job.shows_names else self.path.rpartition(".")[2]
        return f"`{excerpt(path, 100)}`"


class Page(Struct, frozen=True, dict=True):
    url: str  # Where the answer came from, after redirects.
    link: str | None  # The next page, by the Link header.
    body: Any
    records_path: str
    records: list[Any]

    @cached_property
    def fingerprint(self) -> str:
        return md5_of_bytes(as_json(self.records).encode(errors="surrogatepass"))

    def field(self, names: re.Pattern[str], path: str | None = None) -> Field | None:
        """The field at `path`; with none given, the outermost that has one of the usual `names`."""
        if path:
            return _at(self.body, path)
        found = (field for name, field in self._fields if names.fullmatch(name) and not isinstance(field.value, list))
        return next((_address(field) for field in found), None)

    def number(self, names: re.Pattern[str], path: str | None = None) -> int | None:
        """The largest, since `count` may well be that of this page beside a `total`."""
        fields = [_at(self.body, path)] if path else [field for name, field in self._fields if names.fullmatch(name)]
        texts = [field.value for field in fields if field and isinstance(field.value, str)]
        return max((int(text) for text in texts if re.fullmatch(r"[0-9]{1,18}", text)), default=None)

    @cached_property
    def _fields(self) -> list[tuple[str, Field]]:
        return list(_fields_of(self.body))


def read_json(client: Client, url: str, records_path: str | None = None) -> Page:
    """An answer whose records have yet to be found."""

    def read(answer: Answer) -> Page:
        content = answer.page()
        try:
            body = parse_json(content.decode(json.detect_encoding(content)))
            _refuse_error(body, records_path, answer.origin)
        except ValueError, RecursionError:
            what = "an HTML page" if content.lstrip().startswith(b"<") else "something else, or was cut off"
            raise UpdateError(
                f"{answer.origin} should answer JSON but sent {what}. Check the URL and credentials."
            ) from None
        return Page(answer.url, _next_link(answer), body, "", [])

    return client.get(url, read, lambda _url: {"Accept": "application/json, */*;q=0.5"})


def read_page(job: Job, client: Client, url: str, records_path: str | None) -> Page:
    page = read_json(client, url, records_path)
    origin = safe_url(page.url)
    path = _records_path(page.body) if records_path is None else records_path
    if path is None:
        raise _no_records(job, page.body, f"can't tell where {origin} keeps its records.")
    field = _at(page.body, path)
    if not field or not isinstance(field.value, list | None):
        api = job.settings(ApiSettings).api
        where = (
            f"at `{excerpt(path, 100)}`" if job.shows_names or (api and api.records) else "where its records should be"
        )
        raise _no_records(job, page.body, f"{origin} has no list {where}.")
    page = replace(page, records_path=path, records=field.value or [])
    try:
        _ = page.fingerprint
    except RecursionError:
        raise UpdateError(f"{origin} sent JSON that is nested too deeply. Check the URL.") from None
    return page


def _next_link(answer: Answer) -> str | None:
    from requests.utils import parse_header_links

    links = parse_header_links(answer.headers.get("Link", ""))
    return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), None)


def _refuse_error(body: Any, path: str | None, origin: str) -> None:
    for name in ("error", "errors"):
        problem = body.get(name) if isinstance(body, dict) and name != path else None
        if problem and problem != Number("0"):
            raise UpdateError(
                f"{origin} answered with `{name}` set. Check the request.", private=excerpt(as_json(problem), 999)
            )


def _records_path(body: Any) -> str | None:
    if isinstance(body, list):
        is_wrapper = len(body) == 2 and isinstance(body[0], dict) and isinstance(body[1], list)
        return "1" if is_wrapper else ""
    lists = [(name, field) for name, field in _fields_of(body) if isinstance(field.value, list)]
    usual = [field for name, field in lists if _RECORDS.fullmatch(name)]
    candidates = usual or [field for name, field in lists if name not in ("errors", "warnings", "links")]
    return candidates[0].path if len(candidates) == 1 else None


def _no_records(job: Job, body: Any, problem: str) -> UpdateError:
    paths = [f"`{field.path}`" for _, field in _fields_of(body) if isinstance(field.value, list)]
    advice = "Set `records` to the path of one of its lists." if paths else "Check the URL and `records`."
    return job.failure(f"{problem} {advice}", paths)


def _fields_of(body: Any) -> Iterator[tuple[str, Field]]:
    """Every field outside the lists, outermost first, with its simplified name."""
    if isinstance(body, list):  # [paging, [records]]
        level = [("0.", body[0])] if len(body) == 2 and isinstance(body[1], list | None) else []
    else:
        level = [("", body)]
    for _ in range(_DEEPEST_FIELD):
        items = [(at, *item) for at, value in level if isinstance(value, dict) for item in value.items()]
        yield from ((re.sub(r"[\W_]", "", key.lower()), Field(at + key, value)) for at, key, value in items)
        level = [(f"{at}{key}.", value) for at, key, value in items]


def _address(field: Field) -> Field:
    """HAL writes a link as `{"href": …}`."""
    return Field(field.path, field.value.get("href", field.value)) if isinstance(field.value, dict) else field


def _at(value: Any, path: str) -> Field | None:
    """A key may hold dots itself, as `@odata.nextLink` does, and a number picks from a list."""
    rest = path.removeprefix("$").strip(".")
    while rest and value is not None:
        first, _, after = rest.partition(".")
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", first):
            value, rest = (value[int(first)] if -len(value) <= int(first) < len(value) else None), after
            continue
        keys = [key for key in value if f"{rest}.".startswith(f"{key}.")] if isinstance(value, dict) else []
        if not keys:
            return None
        key = max(keys, key=len)
        value, rest = value[key], rest[len(key) + 1 :]
    return Field(path, value)
