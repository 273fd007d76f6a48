"""Whether a delimited file ends as a whole one does. Nothing in the format says so, and so we go by the signs."""

import mmap
import re
from collections.abc import Sequence

from autoupdate.tables.footer import is_marked
from autoupdate.tables.formats.delimited.grid import DelimitedGrid, DelimitedRecord
from autoupdate.tables.screening.error_report import CERTAIN_ERROR, POSSIBLE_ERROR
from autoupdate.tables.table import Remark
from autoupdate.tables.values import filled, is_number, is_value

_SPEAKS_OF_DATA = re.compile(
    r"(?i)\b(data|figures|values|provisional|preliminary|estimat\w+|revis\w+|source|rounded)\b"
)
_NOTE_LABEL = re.compile(r"(?i)\W*(sources?|notes?|footnotes?)\b|\s*[*†‡]")
_UNFINISHED = re.compile(r"[-+]|-?\d+(\.|(\.\d+)?[eE][-+]?)|.*[\udc80-\udcff]")  # Half a number, or half a letter.
_ROWS_FOR_A_HABIT = 10

_ERROR = Remark("fail", "unreadable", "ends in a server's error message: it is cut off.")
_CUT = Remark("fail", "unreadable", "ends in the middle of a row: it is cut off.")
_SHORT = Remark("hold", "cut_off", "may be cut off: its last row has fewer fields than the others.")
_MAYBE_CUT = Remark("hold", "cut_off", "may be cut off: its last line has no line end, and looks unfinished.")
_MAYBE_ERROR = Remark(
    "hold", "cut_off", "ends in a line of text: a footnote, or an error message where rows should be."
)


def ending_remark(new: DelimitedGrid, old: DelimitedGrid | None, *, is_batch: bool = False) -> Remark | None:
    """For a batch, `old` is the file that it is added to, which says nothing of how its source ends a file."""
    records = _filled_records(new)
    if not records:
        return None
    stray, stray_before = _stray_text(new), _stray_text(old) if old else ""
    if CERTAIN_ERROR.search(stray) and not CERTAIN_ERROR.search(stray_before):
        return _ERROR
    is_open = not _has_line_end(new)
    if is_open and _is_short(new) and not (old and not _has_line_end(old) and _is_short(old)):
        cells = records[-1].cells
        return _CUT if len(cells) > 1 or not re.search(r"[^\W\d]{2}", cells[0]) else _MAYBE_CUT
    if new.file.rules.read.footer_rows is not None:  # The user has said how the file ends.
        return None
    if not is_batch and _only_last_cell_is_error(new, old):  # A batch is held for it once appended.
        return _MAYBE_ERROR
    if old is None and _is_short(new):  # With a last version, the checks count such rows.
        return _SHORT
    if is_open and old and _continues_in(old, records[-1].text):
        return _MAYBE_CUT
    if is_open and not new.footer and _is_stunted(new, old, is_batch):
        return _MAYBE_CUT
    if POSSIBLE_ERROR.search(stray) and not (POSSIBLE_ERROR.search(stray_before) or _NOTE_LABEL.match(stray)):
        return _MAYBE_ERROR if new.footer or len(records[-1].cells) < new.width else None
    is_new_note = bool(new.footer) and not (old.footer if old else not is_open)
    if is_new_note and not (is_marked(new.footer[0].cells[0]) or _SPEAKS_OF_DATA.search(stray)):
        return _MAYBE_ERROR
    return None


def _filled_records(grid: DelimitedGrid) -> list[DelimitedRecord]:
    return [record for record in grid.last_records if grid.is_row(record.cells)]


def _last_rows(grid: DelimitedGrid) -> list[DelimitedRecord]:
    records = grid.last_records[: len(grid.last_records) - len(grid.footer)]
    return [record for record in records if grid.is_row(record.cells)]


def _has_line_end(grid: DelimitedGrid) -> bool:
    records = grid.last_records
    return not records or not grid.is_row(records[-1].cells) or records[-1].text.endswith(("\n", "\r"))


def _stray_text(grid: DelimitedGrid) -> str:
    """What the end of the file holds that doesn't fit the table."""
    rows = _last_rows(grid)
    strays = [record.text for record in grid.footer]
    if rows and (strays or len(rows[-1].cells) != grid.width):
        strays = [record.text for record in rows[-40:] if len(record.cells) != grid.width] + strays
    elif len(rows) > 2:  # An error may follow half a row, on the same line.
        *cells, last = (record.cells[-1] for record in rows[-40:])
        strays = [last] if not is_value(last) and _are_values(cells) else []
    return "\n".join(text.strip(f'"\r\n{grid.dialect.delimiter}') for text in strays)


def _only_last_cell_is_error(new: DelimitedGrid, old: DelimitedGrid | None) -> bool:
    """In a column of text that might be data, unless no other cell is like it."""
    cells = [record.cells[-1] for record in _last_rows(new)]
    if len(cells) < 3 or not CERTAIN_ERROR.search(cells[-1]):
        return False
    others = cells[:-1] + [record.cells[-1] for record in (_last_rows(old) if old else ())]
    return not any(CERTAIN_ERROR.search(cell) or POSSIBLE_ERROR.search(cell) for cell in others)


def _are_values(cells: Sequence[str]) -> bool:
    return bool(filled(cells)) and all(map(is_value, filled(cells)))


def _is_short(grid: DelimitedGrid) -> bool:
    """Whether the last row lacks cells, in a file whose rows don't."""
    if grid.footer or not (rows := _last_rows(grid)):
        return False
    *others, last = (len(record.cells) for record in rows)
    return last < grid.width and sum(count < grid.width for count in others) <= len(others) / 20


def _continues_in(old: DelimitedGrid, line: str) -> bool:
    """Whether the last version has a whole line that starts like this one and goes on, and none that stops here."""
    if not old.path.stat().st_size:
        return False
    start = b"\n" + line.encode(errors="surrogateescape")
    with old.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if text[-len(start) :] == start or any(text.find(start + end) >= 0 for end in (b"\n", b"\r")):
            return False
        found = text.find(start)
        return found >= 0 and text.find(b"\n", found + 1) >= 0


def _is_stunted(new: DelimitedGrid, old: DelimitedGrid | None, is_batch: bool) -> bool:
    """Whether the last cell looks like the start of one of its column. Less will do if the file had a line end."""
    *rows, last = _last_rows(new)
    cell = last.cells[-1]
    if len(last.cells) != new.width or (last.text.endswith('"') and new.dialect.quoted):
        return False
    if old and old.heading.columns == new.heading.columns:
        rows += _last_rows(old)
    others = [record.cells[-1] for record in rows if len(record.cells) == new.width]
    if not others or cell in others:
        return False
    if _UNFINISHED.fullmatch(cell) and (all(map(is_number, others)) or not cell.isascii()):
        return True
    lengths = {len(other) for other in others}
    if is_batch and not cell:  # It might replace a whole row.
        return True
    if old and not is_batch and _has_line_end(old):
        decimals = [len(other.partition(".")[2]) for other in others]
        has_fewer_decimals = all(map(is_number, others)) and len(cell.partition(".")[2]) < min(decimals)
        return len(others) > 2 and (len(cell) < min(lengths) or has_fewer_decimals)
    is_uniform = len(lengths) == 1 and min(lengths) > 3
    return len(others) >= _ROWS_FOR_A_HABIT and len(cell) < min(lengths) and (is_uniform or not cell)
