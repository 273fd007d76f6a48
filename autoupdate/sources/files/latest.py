"""Which of several links is the latest. In doubt it is none of them, since a wrong guess would go unnoticed."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from autoupdate.sources.files.link_dates import Date, readings
from autoupdate.sources.files.site import Link

View = Callable[[Link], str]
_VERSION = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})*")


def matching(links: Sequence[Link], pattern: str) -> list[Link]:
    """One for each address, with all the texts that the page gives it."""
    texts: dict[str, dict[str, None]] = {}
    for link in links:
        if _matches_address(link, pattern) or re.search(pattern, link.text):
            texts.setdefault(link.url, {})[link.text] = None
    return [Link(url, " ".join(own).strip()) for url, own in texts.items()]


def _matches_address(link: Link, pattern: str) -> bool:
    without_query = unquote(link.url.partition("?")[0])
    return any(re.search(pattern, text) for text in (link.url, unquote(link.url), without_query, link.name))


def latest(links: list[Link], pattern: str) -> Link | None:
    """A file's name says more than its folder, which is often just the month of the upload."""
    views: list[View] = [lambda link: link.name, lambda link: link.text, lambda link: unquote(link.url)]
    if not all(_matches_address(link, pattern) for link in links):
        views.insert(0, views.pop(1))
    is_dated = False
    for view in views:
        winners = _by_date(links, view)
        if len(winners) > 1:  # Day and month could be either way round, and it matters.
            return None
        if winners:
            links, is_dated = list(winners.pop()), True
            if len({view(link) for link in links}) > 1:  # Within one date, a revision's number may decide.
                return _by_number(links, [view])
    return links[0] if is_dated and len(links) == 1 else _by_number(links, views)


def _by_date(links: list[Link], view: View) -> set[tuple[Link, ...]]:
    """The newest links, under each way of reading the dates that finds one in every link."""
    return {_newest(dict(zip(links, dates, strict=True))) for dates in readings([view(link) for link in links])}


def _newest(dates: dict[Link, Date]) -> tuple[Link, ...]:
    """A year and a month of that year can't be ranked, so both stay."""
    for part in range(3):
        if all(len(date) > part for date in dates.values()):
            highest = max(date[part] for date in dates.values())
            dates = {link: date for link, date in dates.items() if date[part] == highest}
    return tuple(dates)


def _by_number(links: list[Link], views: list[View]) -> Link | None:
    """Numbers rank only texts that are otherwise alike."""
    if len(links) == 1:
        return links[0]
    for view in views:
        texts = [view(link) for link in links]
        if len({_VERSION.sub("0", text).lower() for text in texts}) == 1:
            numbers = [[[int(part) for part in each.split(".")] for each in _VERSION.findall(text)] for text in texts]
            highest = max(numbers)
            if numbers.count(highest) == 1:
                return links[numbers.index(highest)]
    return None
