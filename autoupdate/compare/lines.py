"""A line diff, for text that holds no table."""

import difflib
import json
from collections import Counter
from contextlib import suppress
from itertools import islice

from autoupdate.compare.differences import LineDiff, common_start, shorten
from autoupdate.tables.data_file import DataFile
from autoupdate.tables.formats import format_of
from autoupdate.tables.formats.json import JSON
from autoupdate.tables.same_text import without_lines

_LARGEST_FILE = 1 << 22
_WINDOW = 1000  # Lines given to difflib, whose time grows with their square.
_EXCERPT = 80


def line_diff(old: DataFile, new: DataFile) -> LineDiff | None:
    """None for files that are large, or no text."""
    if any(file.size > _LARGEST_FILE or (file.size and not file.is_text) for file in (old, new)):
        return None
    before, after = _lines(old), _lines(new)
    start = max(0, common_start(before, after) - 2)
    hunks = difflib.unified_diff(before[start:][:_WINDOW], after[start:][:_WINDOW], n=2, lineterm="")
    shown = [shorten("@@" if line.startswith("@@") else line, 200) for line in islice(hunks, 3, 3 + _EXCERPT)]
    added, removed = Counter(after) - Counter(before), Counter(before) - Counter(after)
    return LineDiff(added.total(), removed.total(), "\n".join(shown))


def _lines(file: DataFile) -> list[str]:
    text = file.utf8.read_text("utf-8-sig", "backslashreplace")
    if format_of(file) is JSON:
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), indent=1, sort_keys=True, ensure_ascii=False)
    return list(without_lines(text.removesuffix("\n").split("\n"), file.rules.ignore_lines))
