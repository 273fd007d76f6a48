"""Every record of a paged JSON API. Whatever suggests that some were missed fails the fetch."""

from collections.abc import Iterator
from typing import Any

from autoupdate.base.errors import UpdateError
from autoupdate.sources.api import Api
from autoupdate.sources.api.page import CURSOR, HAS_MORE, NEXT_URL, PAGE_COUNT, TOTAL, Page, read_page
from autoupdate.sources.api.paging import Paging
from autoupdate.sources.faults import NotFound
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Job


class Reader:
    def __init__(self, job: Job, api: Api, client: Client) -> None:
        self._job, self._api, self._client = job, api, client
        self._paging = Paging(job, api, client)
        self._pages = self._records = self._longest = 0
        self._total: int | None = None
        self.notes: list[str] = []

    def batches(self) -> Iterator[list[Any]]:
        api = self._api
        url = self._paging.first()
        first = page = read_page(self._job, self._client, url, api.records)
        urls, contents = {url}, set()
        while True:
            room = api.max_records - self._records if self._pages < api.max_pages else 0
            yield page.records[:room]
            if len(page.records) > room:
                self.notes.append(at_limit(api, self._records + room))
                return
            self._count(page)
            contents.add(page.fingerprint)

            following = self._paging.after(page, self._pages, self._records)
            if following is None or (following in urls and not page.records):
                self._require_no_sign_of_more(page)
                break
            if self._pages > api.max_pages:
                self.notes.append(at_limit(api, self._records))
                return
            if following in urls:
                raise self._loop()
            urls.add(following)
            if not (next_page := self._read_after(page, following, contents)):
                break
            page = next_page
        self._require_all(first, contents)

    def _count(self, page: Page) -> None:
        self._pages += 1
        self._records += len(page.records)
        self._longest = max(self._longest, len(page.records))
        total = page.number(TOTAL, self._api.total_path)
        if total is None and self._api.total_path and self._pages == 1:
            raise UpdateError(f"the first page has no number at `{self._api.total_path}`. Check `total_path`.")
        if total is not None and (page.records or self._pages == 1):  # Past the end, some APIs say 0.
            self._total = total

    def _read_after(self, last: Page, url: str, contents: set[str]) -> Page | None:
        """None at the end. Asked for a page too many, some APIs answer 404 and some repeat the last."""
        self._job.deadline.seconds_left()
        counts = self._api.paging in ("page", "offset")
        looks_complete = counts and (len(last.records) < self._longest or self._records == self._total)
        try:
            page = read_page(self._job, self._client, url, last.records_path)
        except NotFound:
            if looks_complete or (counts and self._pages == 1 and self._records < self._api.page_size):
                return None
            raise
        if not page.records or page.fingerprint not in contents:
            return page
        # `count` may be that of one page, so it can't vouch for a server that ignores our parameter.
        if (
            looks_complete
            and page.fingerprint == last.fingerprint
            and (self._pages > 1 or last.number(PAGE_COUNT) == 1)
        ):
            return None
        raise self._loop()

    def _loop(self) -> UpdateError:
        return UpdateError(
            f"the paging runs in a loop: page {self._pages + 1} repeats an earlier one. "
            "Check `paging` and its parameter's name, or set `paging: none` if there is only one page."
        )

    def _require_no_sign_of_more(self, last: Page) -> None:
        """Catches the wrong kind of paging, which would pass off the first page as the whole."""
        if self._api.paging == "none" or not last.records:
            return
        more = last.field(HAS_MORE)
        signs = [more.name(self._job)] if more and more.value is True else []
        if self._pages == 1 and not more:
            signs += [field.name(self._job) for field in map(last.field, (NEXT_URL, CURSOR)) if field and field.value]
            signs += ["its Link header"] if last.link else []
            signs += ["its page count"] if (last.number(PAGE_COUNT) or 0) > 1 else []
        if signs:
            raise UpdateError(
                f"`paging: {self._api.paging}` finds no page after page {self._pages}, but {signs[0]} says there is "
                "more. Set `paging` to page, offset, cursor, next or link, with the path that it needs."
            )
        if self._pages == 1 and not more and self._total is None and self._records == self._api.page_size:
            self.notes.append("The API gave one full page and no link to another. If it has more, set `paging`.")

    def _require_all(self, first: Page, contents: set[str]) -> None:
        if self._api.check_total and self._records < (self._total or 0):
            raise UpdateError(
                f"the API says it has {self._total:,} records but gave {self._records:,}. Check `paging` and "
                "`first_page`, or set `check_total: false` if that number means something else."
            )
        if self._total is None and (url := self._paging.before_first()):
            try:
                zero = read_page(self._job, self._client, url, first.records_path)
            except UpdateError:
                return  # There is no page 0.
            is_new = zero.fingerprint not in contents and not any(record in first.records for record in zero.records)
            if zero.records and is_new:
                raise UpdateError("page 0 has records that page 1 lacks. Set `first_page` to 0, or to 1 to skip them.")


def at_limit(api: Api, kept: int) -> str:
    """The note for the reviewer, where `on_limit` lets the fetch end with data left."""
    setting = "max_records" if kept == api.max_records else "max_pages"
    reached = f"`{setting}` ({getattr(api, setting):,})"
    if api.on_limit == "fail":
        raise UpdateError(f"reached {reached} with data left. Raise that limit, or set `on_limit: truncate`.")
    return f"Truncated at {reached}: the API has more than these {kept:,} records."
