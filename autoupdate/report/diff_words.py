"""A comparison as words and small grids of text, which the Markdown, terminal and HTML reports all show."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from autoupdate.compare.differences import (
    Comparison,
    Revision,
    TableDiff,
    common_start,
    counted,
    quoted,
    shorten,
)
from autoupdate.compare.exhibits import RowChange, RowGroup
from autoupdate.compare.wording import file_change, percent, size_text, stretch

_MOST_COLUMNS = 12


class Data(str):
    """Text that comes from the data, as against our own words and figures."""


class Grid(Struct, frozen=True):
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    left: int = 1  # The columns after so many hold figures.
    note: str = ""  # A sentence on what is left out, with names in “quotes”.


def heading(comparison: Comparison) -> str:
    """The verdict. What could not be checked is never headed "pass"."""
    return "pass" if comparison.outcome == "same" else comparison.outcome


def summary(comparison: Comparison) -> str:
    tables, files = comparison.tables, comparison.files
    if comparison.same:
        return "no change in content"
    if not tables and not files:
        return "not compared" if comparison.verdict == "fail" else "members renamed"
    has_old = any(table.rows.old for table in tables) or any(file.old_size is not None for file in files)
    if comparison.first or (not has_old and any(finding.check == "unchecked" for finding in comparison.findings)):
        rows, size = sum(table.rows.new for table in tables), sum(file.new_size or 0 for file in files)
        amount = counted(rows, "row") if tables else size_text(size)
        return f"first version, {amount}" if comparison.first else f"{amount}, not checked"
    if not tables and len(files) == 1:
        return file_change(files[0])
    parts = _table_changes(tables) if tables else []
    if files:
        parts.append(f"{counted(len(files), 'other file' if tables else 'file')} changed")
    return ", ".join(parts) or ("rows reordered" if "row_order" in comparison.ignore else "no cell changed")


def _table_changes(tables: tuple[TableDiff, ...]) -> list[str]:
    counts = [table.rows for table in tables if not table.is_reshaped]
    added, removed = sum(rows.added for rows in counts), sum(rows.removed for rows in counts)
    revised = sum(rows.changed for rows in counts)
    more, fewer = (sum(len(t.columns_added) for t in tables), sum(len(t.columns_removed) for t in tables))
    parts = [
        (more, f"+{counted(more, 'column')}"),
        (fewer, f"−{counted(fewer, 'column')}"),
        (added, f"+{counted(added, 'row')}"),
        (removed, f"−{counted(removed, 'row')}"),
        (revised, f"{revised:,} revised" if added or removed else f"{counted(revised, 'row')} revised"),
        (len(tables) - len(counts), "rows can't be compared"),
    ]
    return [text for count, text in parts if count]


def headline(table: TableDiff) -> str:
    """The counts and the key, with names in “quotes”."""
    sentences = [_counts(table)]
    if table.key and not table.is_reshaped:
        sentences.append(f"{'Key (inferred)' if table.key_inferred else 'Key'}: {quoted(table.key)}.")
    elif table.measures and table.differs and not table.is_reshaped:
        sentences.append("No key tells rows apart, so a revised row counts as removed and added.")
    if table.charts.unusable:
        sentences.append(f"The chart setting is not used: both versions must have {quoted(table.charts.unusable)}.")
    return " ".join(sentences)


def _counts(table: TableDiff) -> str:
    rows = table.rows
    if not rows.old and not table.columns_added:
        columns = f"{counted(len(table.columns), 'column')}: {quoted(table.columns) or 'none'}"
        return f"{counted(rows.new, 'row')} in {columns}."
    if not table.differs:
        return f"{counted(rows.new, 'row')}, with no cell changed."
    totals = f"{rows.old:,} → {counted(rows.new, 'row')}"
    if table.is_reshaped:
        return f"{totals}, which can't be compared."
    revised = f", {rows.changed:,} revised" if table.key else ""
    return f"{totals}: {rows.added:,} added, {rows.removed:,} removed{revised}."


def grids(table: TableDiff, *, with_examples: bool = True) -> Iterator[Grid]:
    """The most telling first. `table` has been through `privacy.shown`."""
    if table.is_reshaped:
        return
    if table.entities and table.groups and table.measurements:
        yield _groups(table)
    if table.moved:
        yield _revised_columns(table)
    if table.revisions and with_examples:
        yield _revisions(table)
    if with_examples:
        yield from _examples("Removed rows", table, "removed", table.rows.removed)
        yield from _examples("Added rows" if table.measures else "First rows", table, "added", table.rows.added)


def _groups(table: TableDiff) -> Grid:
    rows: list[tuple[str, ...]] = []
    for total in table.totals:
        groups = [group for group in table.groups if group.change == total.change]
        rows += map(_group, groups)
        if rest := total.rows - sum(group.rows for group in groups):
            others = total.entities.count - sum(group.entities.count for group in groups)
            rows.append((total.change.capitalize(), "others", "", f"{others:,}", f"{rest:,}"))
    return Grid("Changes by series and period", ("Change", "Of", "Periods", "Series", "Rows"), rows, left=3)


def _group(group: RowGroup) -> tuple[str, ...]:
    entities = group.entities
    names = "; ".join(shorten(name, 30) for name in entities.examples)
    more = "; …" if entities.count > len(entities.examples) else ""
    periods = stretch(group.first, group.last)
    return (group.change.capitalize(), Data(names + more), periods, f"{entities.count:,}", f"{group.rows:,}")


def _revised_columns(table: TableDiff) -> Grid:
    """Of many, those with the largest revisions are sure of a place."""
    telling = {revision.column for revision in table.revisions}
    ranked = sorted(table.moved, key=lambda column: column.name not in telling)
    listed = sorted(ranked[:_MOST_COLUMNS], key=lambda column: -column.cells)
    rows = [
        (_cell(each.name), f"{each.cells:,}", percent(each.median_change, ""), percent(each.largest_change))
        for each in listed
    ]
    if rest := ranked[_MOST_COLUMNS:]:
        rows.append((f"{len(rest):,} more", f"{sum(column.cells for column in rest):,}", "", ""))
    width = 4 if any(column.median_change is not None for column in listed) else 2
    header = ("Column", "Cells revised", "Median change", "Largest move")
    return Grid("Revised columns", header[:width], [row[:width] for row in rows])


def _revisions(table: TableDiff) -> Grid:
    header, rows = ("Row", "Column", "Old", "New", "Change"), list(map(_revision, table.revisions))
    if len(rows) == table.cells_changed:
        return Grid("Revisions", header, rows, left=2)
    note = f"Of {counted(table.cells_changed, 'revised cell')}."
    if table.entities and table.revisions[0].is_move:
        note += " Series take turns, two at a time, so that one can't fill the list."
    return Grid("Largest revisions", header, rows, left=2, note=note)


def _revision(revision: Revision) -> tuple[str, ...]:
    old, new = revision.old, revision.new
    if old and new and (alike := common_start(old, new)) > 40:  # Cut long cells to where they differ.
        old, new = (f"…{text[alike - 15 :]}" for text in (old, new))
    return (_cell(revision.row), _cell(revision.column), _cell(old), _cell(new), percent(revision.change))


def _examples(title: str, table: TableDiff, change: RowChange, total: int) -> Iterator[Grid]:
    columns, rows = table.examples.columns, table.examples.of(change)
    if rows:
        title += f" ({len(rows)} of {total:,})" if total > len(rows) else ""
        cells = [tuple(map(_cell, row)) for row in rows]
        yield Grid(title, tuple(map(_cell, columns)), cells, len(columns), left_out(table, columns))


def left_out(table: TableDiff, listed: Sequence[str]) -> str:
    names = [name for name in (*table.columns, *table.columns_added) if name not in listed]
    return f"Columns left out: {quoted(names)}." if names else ""


def _cell(text: str | None) -> str:
    if text is None:
        return "(empty)"
    return Data(shorten(text, 60)) if text else '""'
