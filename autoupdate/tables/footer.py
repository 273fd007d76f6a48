"""Finds the footnotes under a grid of cells."""

import re
from collections.abc import Sequence

from autoupdate.tables.rules import Reading
from autoupdate.tables.table import Row
from autoupdate.tables.values import has_text, is_value

# How a footnote starts: with a sign, a number in brackets, a usual word, or any label and a colon.
is_marked = re.compile(
    r"(?i)\s*([*#©†‡¹²³]|\(?[a-z\d]\)\s|\[\w\]\s|\d/\s|[^\W\d][\w ,.()'-]{0,40}[:：](\s|$)|(注|資料|出典|资料)"
    r"|(sources?|notes?|footnotes?|copyright|(last )?updated|generated|data (as of|extracted|source))\s+\w+\W+\w)"
).match


def last_rows_needed(read: Reading) -> int:
    """How much of a grid's end `footer_start` looks at."""
    return 100 + 3 * (read.footer_rows or 0)


def footer_start(last: Sequence[Row], width: int, read: Reading) -> int:
    """Where the notes start in `last`, the end of a table's body with its blank rows; its length if there are none."""
    used = [index for index, row in enumerate(last) if has_text(row)]
    if read.footer_rows is not None:
        return min(used[-read.footer_rows :], default=len(last)) if read.footer_rows else len(last)
    suspects: list[int] = []
    while width > 1 and used and _may_be_note(last[used[-1]], width):
        suspects.insert(0, used.pop())
    above = [last[index] for index in used]
    if suspects and above:
        is_spaced = used[-1] - used[0] >= 1.5 * len(used)  # Blank rows are this table's habit.
        for index in suspects:
            if _is_note(last[index], above, follows_gap=not is_spaced and not has_text(last[index - 1])):
                return index
    return len(last)


def _texts(row: Row) -> list[str]:
    return [cell for cell in row if cell and cell.strip()]


def _may_be_note(row: Row, width: int) -> bool:
    first, *rest = _texts(row)
    if not rest:
        return not is_value(first) and first in row[:2]
    # A sentence falls apart at its commas, and a label may have its text in the next cell.
    is_prose = len(row) != width or all(cell.startswith(" ") for cell in rest)
    is_labelled = first.endswith(":") and len(rest) == 1 and not is_value(rest[0])
    return bool(is_marked(first)) and (is_prose or is_labelled)


def _is_note(row: Row, above: Sequence[Row], follows_gap: bool) -> bool:
    """Whether it is unlike the rows above. Otherwise it is a row whose other cells are blank."""
    text = _texts(row)[0]
    column = row.index(text)
    cells = [other[column] or "" for other in above if column < len(other)]
    is_narrower = len(row) < min(map(len, above))
    if is_marked(text):
        return is_narrower or sum(1 for cell in cells if is_marked(cell)) <= len(cells) / 4
    longest = max((len(cell.split()) for cell in cells), default=0)
    is_sentence = len(text.split()) > longest + 2 and (is_narrower or text.rstrip().endswith("."))
    return follows_gap or is_sentence
