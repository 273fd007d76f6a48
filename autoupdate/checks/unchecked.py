"""Content that could be compared only by its bytes or lines."""

import re

from autoupdate.checks.check import Check
from autoupdate.compare.differences import Comparison, quoted

_DOCUMENT = re.compile(r"(?i)(^|/)[^/]*(read.?me|licen[cs]e|copyright|citation|change.?log|notes?\b|meta.?data)[^/]*$")


def reason_not_checked(comparison: Comparison) -> str:
    """Empty if all data was read as tables. The documents that come with tables are no data."""
    has_data = bool(comparison.tables or comparison.unchanged_members)
    files = [file for file in comparison.files if file.new_size and not (has_data and _DOCUMENT.search(file.name))]
    if not files:
        return _without_keys(comparison)
    names = quoted([file.name for file in files], 3)
    if comparison.first:
        return f"No table was found in {names}."
    how = "lines" if all(file.lines for file in files) else "bytes"
    return f"No table was found in {names}, so only {how} were compared."


def _without_keys(comparison: Comparison) -> str:
    """Where no key pairs the rows up and most of them differ, values could have changed places unseen."""
    tables = [
        table for table in comparison.tables if not table.key and table.rows.removed > max(table.rows.old / 2, 10)
    ]
    if not tables:
        return ""
    names = quoted([table.name for table in tables], 3)
    return f"Most rows of {names} changed, and no key tells which old row each new one replaces."


CHECK = Check("unchecked", "The last version can't be read or fetched, or the comparison ran out of memory.")
