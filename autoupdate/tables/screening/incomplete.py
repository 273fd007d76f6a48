"""Notices an answer that says, beside its records, that it doesn't hold them all."""

import re
from collections.abc import Iterable

from autoupdate.tables.table import Remark

_FLAG = re.compile(
    r"exceededtransferlimit|incomplete(results)?|(is|results?)?truncated|(is)?partial(results?)?|timedout"
    r"|has(more|next)(page|results|data)?|more(results|data)?(available)?|limitexceeded"
)
_DONE = re.compile(r"(is)?complete")
_NEXT = re.compile(r"next(page|records)?(url|link|token|cursor)?|(odata)?nextlink")
_TOTAL = re.compile(r"total(count|results|records|rows|items|hits|size)?|(odata)?count|numfound|nhits")
_MATCHED = re.compile(r"numbermatched|totalfeatures")
_PAGES = re.compile(r"(total|num|nb)?pages|pagecount|lastpage")
_ADVICE = "Fetch every page with an `api` source, or set checks.incomplete to allow."


def incompleteness(fields: Iterable[tuple[str, str]], rows: int, allowed: bool) -> list[Remark]:
    """`fields` are the names and texts of the plain values around the records."""
    said = {re.sub(r"[^a-z]", "", name.rpartition(":")[2].lower()): text.lower() for name, text in fields}
    totals = [(name, int(text)) for name, text in said.items() if re.fullmatch(r"[0-9]{1,15}", text)]
    outright = (
        any(_FLAG.fullmatch(name) and text == "true" for name, text in said.items())
        or any(_DONE.fullmatch(name) and text == "false" for name, text in said.items())
        or any(_MATCHED.fullmatch(name) and total > rows for name, total in totals)
        or said.get("status") in ("error", "partial", "incomplete")
        or said.get("remark", "").startswith("runtime error")
    )
    if outright:
        message = f"says that it is incomplete: the server left records out. {_ADVICE}"
        return [Remark("note" if allowed else "fail", "incomplete", message)]

    # `total` may be a sum of the data, and CKAN links to a next page even from the last.
    is_paged = not said.keys().isdisjoint(("limit", "offset", "page", "perpage", "pagesize", "next", "start"))
    counts = [
        total for name, total in totals if _TOTAL.fullmatch(name) and (is_paged or name not in ("total", "count"))
    ]
    if counts and min(counts) > rows:
        return [Remark("hold", "incomplete", f"counts {min(counts):,} records but holds {rows:,}. {_ADVICE}")]
    numbers = dict(totals)
    pages = max((total for name, total in totals if _PAGES.fullmatch(name)), default=0)
    if pages > 1 and not numbers.keys().isdisjoint(("page", "currentpage", "pagenumber")):
        return [Remark("hold", "incomplete", f"is one page of {pages:,}. {_ADVICE}")]
    links = [text for name, text in said.items() if _NEXT.fullmatch(name) and (name != "next" or "/" in text)]
    if not counts and any(text not in ("", "null", "false", "0") for text in links):
        return [Remark("hold", "incomplete", f"points to a next page. {_ADVICE}")]
    return []
