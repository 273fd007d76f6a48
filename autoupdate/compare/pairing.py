"""Finds, for a member of an archive or folder, its last version under another name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection

_MONTH = r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_YEAR = r"(?<!\d)(19|20)\d\d"
_RELEASE = re.compile(
    rf"(\d\d?[-_. ]?)?{_MONTH}[-_. ]?(\d\d?[-_., ]+)?(19|20)?\d\d(?!\d)|{_YEAR}[-_. ]?{_MONTH}([-_. ]?\d\d?)?"
    rf"|{_YEAR}([-_.]?[qwhm]?\d\d?){{0,2}}([-_t]?\d\d([-_:]?\d\d){{1,2}}z?)?(?!\d)"
    rf"|(\d\d?[-_.]?){{1,2}}(19|20)\d\d(?!\d)|q[1-4][-_ ]?{_YEAR}|(?<!\d)\d\d[01]\d[0-3]\d(?!\d)|(?<!\d)1\d{{9}}(?!\d)"
    r"|(?<![a-z])(v|ver|version|r|rev|release)[-_. ]?\d+([._-]\d+)*|\d+(\.\d+)+",
    re.IGNORECASE,
)


def across_releases(before: Collection[str], after: Collection[str]) -> dict[str, str]:
    """Old names by new name, for those that differ only by a date or a version.

    One of a series, such as 2024.csv beside 2023.csv, is no version of another.
    """
    pairs: dict[str, str] = {}
    for undated in (_without_dated_folders, _without_dates):
        old, new = _grouped(before, undated), _grouped(after, undated)
        for pattern, names in new.items():
            if len(names) == len(old[pattern]) == 1 and names[0] not in before and old[pattern][0] not in after:
                pairs.setdefault(names[0], old[pattern][0])
    return pairs


def _grouped(names: Collection[str], undated: Callable[[str], str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[undated(name)].append(name)
    return groups


def _without_dates(name: str) -> str:
    return _RELEASE.sub("\0", name)


def _without_dated_folders(name: str) -> str:
    folder, _, file = name.rpartition("/")
    return f"{_without_dates(folder)}/{file}"
