"""Values for `link` and `extract` that will still match after the publisher's next release."""

import glob
import posixpath
import re

from autoupdate.sources.files.latest import latest, matching
from autoupdate.sources.files.link_dates import MONTH_NAME
from autoupdate.sources.files.site import Link
from autoupdate.tables.file_names import matches

_MOST_PATTERNS = 100
# Other numbers, as in table1.csv and table2.csv, name different data.
_CHANGING_PARTS = (
    rf"(?:[0-9]{{1,2}}[-_ ]?)?(?<![a-z])(?:{MONTH_NAME})(?![a-z])(?:[-_ ]?[0-9]{{1,2}}(?![0-9]))?",  # 31-May, May-24
    r"(?<![a-z])(?:v?[0-9]+(?:\.[0-9]+)+|v[0-9]+|q[1-4])",  # 1.2.3, v2, Q1
    r"(?:[0-9]{1,2}[-_ ][0-9]{1,2}|[01][0-9])[-_ ][0-9]{4}(?![-_ ]?[0-9])",  # 31-05-2024, 05-2024
    r"[0-9]{4,}(?:[-_ ]?[qmwt]?[0-9]{1,2}(?![0-9])){0,2}",  # 2024, 2024-05-31, 2024-W22
)
_CHANGING = re.compile(f"({'|'.join(_CHANGING_PARTS)})", re.IGNORECASE)


def patterns_for(links: list[Link]) -> dict[str, Link]:
    """For each series of data links on a page: its pattern, and the link that it picks today."""
    found: dict[str, Link] = {}
    covered: set[str] = set()
    for link in links:
        if not link.looks_like_data or link.url in covered or len(found) == _MOST_PATTERNS:
            continue
        for pattern in _candidates(link):
            series = matching(links, pattern)
            if series and (chosen := latest(series, pattern)):
                found[pattern] = chosen
                covered.update(each.url for each in series)
                break
    return found


def _candidates(link: Link) -> list[str]:
    """From the most lasting to the most exact."""
    by_name = [f"/{_lasting(link.name)}$"] if "." in link.name else []
    by_text = [f"^{_lasting(link.text)}$"] if link.text else []
    return [*by_name, *by_text, f"{_escaped(link.url.partition('://')[2].partition('/')[2])}$"]


def _lasting(text: str) -> str:
    pieces = _CHANGING.split(text)
    pieces[::2] = map(_escaped, pieces[::2])
    pieces[1::2] = map(_any_value, pieces[1::2])
    return "".join(pieces)


def _any_value(text: str) -> str:
    any_number = re.sub(r"[0-9]+", r"\\d+", _escaped(text))
    return re.sub(MONTH_NAME, "[A-Za-z]+", any_number, flags=re.IGNORECASE)


def _escaped(text: str) -> str:
    """Unlike `re.escape`, it leaves hyphens and spaces readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)


def glob_for(member: str, members: list[str]) -> str:
    name = posixpath.basename(member)
    for candidate in (re.sub(r"\*[-_ *]*\*", "*", _CHANGING.sub("*", glob.escape(name))), name):
        if [each for each in members if matches(each, [candidate])] == [member]:
            return candidate
    return member
