"""Spots a change that is only noise: the time of the fetch, row numbers, the order of rows, or last digits."""

import json
import re

from msgspec import Struct

from autoupdate.compare.column_names import is_id_name, is_row_number_name, is_stamp_name
from autoupdate.compare.differences import TableDiff
from autoupdate.compare.sample import Sample
from autoupdate.tables.rules import Rules
from autoupdate.tables.table import Table
from autoupdate.tables.values import is_date, is_year

NOISE_TOLERANCE = 1e-9
_LONG_FRACTION = re.compile(r"\.\d{10}")
_MAYBE_STAMP_NAME = re.compile(r"(?i)generat|export|extract|access|load|ingest|stamp|as.?of|_at$|^ts$")


class Noise(Struct, frozen=True):
    stamps: tuple[str, ...]
    reordered: bool
    rounding: bool = False


def find_noise(old: Table, new: Table, diff: TableDiff) -> Noise | None:
    """A guess from samples; None if there is more to the change than noise."""
    rows = diff.rows
    if rows.old != rows.new or diff.columns_added or diff.columns_removed:
        return None
    if diff.differs and _may_be_rounding(new, diff):
        return Noise((), reordered=False, rounding=True)
    if diff.differs and (renumbering := _renumbering(old, new, diff)):
        return renumbering
    if 0 < rows.added + rows.changed < rows.new:
        return None
    before, after = Sample(old), Sample(new)
    suspects = [column.name for column in diff.moved] if diff.key and not rows.added else diff.columns
    stamps = [name for name in suspects if diff.differs and _is_stamp(name, before, after)]
    if diff.differs and (not stamps or (rows.changed and len(stamps) < len(diff.moved))):
        return None
    rest = [name for name in diff.columns if name not in stamps]
    return Noise(tuple(stamps), before.rows(rest) != after.rows(rest)) if rest else None


def _renumbering(old: Table, new: Table, diff: TableDiff) -> Noise | None:
    """Where a column only numbers the rows, and the same rows now have other numbers."""
    suspects = [name for name in diff.columns if is_row_number_name(name) or is_id_name(name)]
    are_few = diff.rows.added + diff.rows.changed < min(diff.rows.new, 1000) / 10
    if are_few:  # Then the samples are worth reading only if such a column was revised.
        suspects = [column.name for column in diff.moved if column.name in suspects]
    if not suspects or len(diff.columns) < 2:
        return None
    before, after = Sample(old), Sample(new)
    for name in suspects:
        rest = [other for other in diff.columns if other != name]
        if not (_numbers_rows(name, before) and _numbers_rows(name, after)):
            continue
        if not diff.rows.added and [column.name for column in diff.moved] == [name]:
            return Noise((name,), before.rows(rest) != after.rows(rest))
        # The number may have been taken for the key. Then rows that only moved look revised.
        was, now = (dict(zip(side.rows(rest), side.column(name), strict=True)) for side in (before, after))
        kept = was.keys() & now.keys()
        is_in_line = before.rows(rest) == after.rows(rest)
        # One other column may as well be values that are now against the wrong ids.
        if (is_in_line or len(rest) > 1) and sum(was[row] != now[row] for row in kept) > len(kept) / 2:
            return Noise((name,), reordered=False)  # So that no suggestion is made without being tried.
    return None


def _numbers_rows(name: str, sample: Sample) -> bool:
    cells = sample.column(name)
    return len(set(cells)) == len(cells) > 2 and all(cell and cell.isdecimal() for cell in cells)


def _may_be_rounding(table: Table, diff: TableDiff) -> bool:
    if not diff.key or diff.rows.added:  # Noise in the key, or in rows that have none, looks like other rows.
        examples = [cell for row in diff.examples.rows for cell in row.old + row.new if cell]
        return any(map(_LONG_FRACTION.search, examples))
    return all(
        column.largest_change is not None and abs(column.largest_change) <= NOISE_TOLERANCE
        for column in diff.moved
        if not (table.geometry and column.name.startswith(("geom", "wkb_geom")))
    )


def _is_stamp(name: str, before: Sample, after: Sample) -> bool:
    if not set(before.column(name)).isdisjoint(after.column(name)):
        return False
    cells = after.glance(name)
    is_time = all(is_date(cell) and not is_year(cell) and not cell.isdecimal() for cell in cells)
    is_epoch = all(re.fullmatch(r"[12]\d{9}(\d{3}|\.\d+)?", cell) for cell in cells)
    is_constant = len(set(cells)) == 1
    return bool(cells) and (
        is_time or (bool(is_stamp_name(name) or _MAYBE_STAMP_NAME.search(name)) and (is_epoch or is_constant))
    )


def ignore_line(rules: Rules) -> str:
    settings = {
        "columns": rules.ignore_columns,
        "row_order": rules.ignore_row_order,
        "lines": rules.ignore_lines,
        "members": rules.ignore_members,
        "tables": rules.ignore_tables,
    }
    listed = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items() if value]
    if rules.tolerance:
        listed.append(f"tolerance: {rules.tolerance:g}".replace("e-0", "e-"))
    return f"ignore: {{{', '.join(listed)}}}"
