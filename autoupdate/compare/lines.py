"""A line diff, for text that holds no table."""

import difflib
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from autoupdate.compare.differences import LineDiff, common_start, shorten
from autoupdate.tables.formats.delimited import without_lines
from autoupdate.tables.kinds import Kind, kind_of
from autoupdate.tables.text import encoding_of, head

_LARGEST_FILE = 1 << 22
_WINDOW = 1000  # Lines given to difflib, whose time grows with their square.
_EXCERPT = 80


def line_diff(old: Path, new: Path, name: str, ignored: Sequence[str]) -> LineDiff | None:
    """None for files that are large, or no text."""
    if any(path.stat().st_size > _LARGEST_FILE or b"\0" in head(path) for path in (old, new)):
        return None
    before, after = _lines(old, name, ignored), _lines(new, name, ignored)
    start = max(0, common_start(before, after) - 2)
    hunks = difflib.unified_diff(before[start:][:_WINDOW], after[start:][:_WINDOW], n=2, lineterm="")
    shown = [shorten("@@" if line.startswith("@@") else line, 200) for line in islice(hunks, 3, 3 + _EXCERPT)]
    added, removed = Counter(after) - Counter(before), Counter(before) - Counter(after)
    return LineDiff(added.total(), removed.total(), "\n".join(shown))


def _lines(path: Path, name: str, ignored: Sequence[str]) -> list[str]:
    text = path.read_text(encoding_of(path), "backslashreplace")
    if kind_of(name) is Kind.JSON:
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), indent=1, sort_keys=True, ensure_ascii=False)
    return list(without_lines(iter(text.removesuffix("\n").split("\n")), ignored))
