"""A comparison as words and small grids of text, which the Markdown, terminal and HTML reports all show."""

from collections.abc import Iterator
from dataclasses import dataclass

from autoupdate.compare.differences import (
    Cells,
    Comparison,
    FileDiff,
    Revision,
    TableDiff,
    common_start,
    counted,
    label,
    quoted,
    shorten,
)

_WIDEST = 6  # Columns of example rows.


class Data(str):
    """Text that comes from the data, as against our own words and figures."""


@dataclass(frozen=True)
class Grid:
    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    left: int = 1  # The columns after so many hold figures.
    minor: bool = False  # Not needed for a first judgement.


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
    added, removed = sum(table.rows.added for table in tables), sum(table.rows.removed for table in tables)
    revised = sum(table.rows.changed for table in tables)
    more, fewer = (sum(len(t.columns_added) for t in tables), sum(len(t.columns_removed) for t in tables))
    parts = [
        (more, f"+{counted(more, 'column')}"),
        (fewer, f"−{counted(fewer, 'column')}"),
        (added, f"+{counted(added, 'row')}"),
        (removed, f"−{counted(removed, 'row')}"),
        (revised, f"{revised:,} revised" if added or removed else f"{counted(revised, 'row')} revised"),
    ]
    return [text for count, text in parts if count]


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


def file_change(file: FileDiff) -> str:
    if file.new_size is None:
        return "removed"
    if file.old_size is None:
        return f"new, {size_text(file.new_size)}"
    if file.lines:
        return f"+{counted(file.lines.added, 'line')}, −{counted(file.lines.removed, 'line')}"
    return f"{size_text(file.old_size)} → {size_text(file.new_size)}, compared by bytes"


def headline(table: TableDiff) -> str:
    """One sentence or two, with names in “quotes”."""
    rows = table.rows
    if not rows.old and not table.columns_added:
        return (
            f"{counted(rows.new, 'row')} in {counted(len(table.columns), 'column')}: {quoted(table.columns) or 'none'}."
        )
    if not table.differs:
        return f"{counted(rows.new, 'row')}, with no cell changed."
    counts = f"{rows.old:,} → {counted(rows.new, 'row')}: {rows.added:,} added, {rows.removed:,} removed"
    if not table.key:
        return f"{counts}. No key tells rows apart, so a revised row counts as removed and added."
    return f"{counts}, {rows.changed:,} revised. Key{' (inferred)' * table.key_inferred}: {quoted(table.key)}."


def percent(change: float | None, sign: str = "+") -> str:
    if change is None:
        return ""
    if change and abs(change) < 0.0001:
        return "<0.01%"
    text = (
        f"{change:{sign}.2%}"
        if abs(change) < 0.1
        else f"{change:{sign},.0%}"
        if abs(change) < 1e6
        else f"{change:.0e}×"
    )
    return text.replace("-", "−")


def grids(table: TableDiff, show_values: bool) -> Iterator[Grid]:
    if table.moved:
        sized = show_values and any(column.largest_change is not None for column in table.moved)
        width = 4 if sized else 2
        rows = [
            (_cell(moved.name), f"{moved.cells:,}", percent(moved.median_change, ""), percent(moved.largest_change))[
                :width
            ]
            for moved in table.moved[:12]
        ]
        if rest := table.moved[12:]:
            rows.append((f"{len(rest):,} more", f"{sum(column.cells for column in rest):,}", "", "")[:width])
        yield Grid("Revised columns", ("Column", "Cells revised", "Median change", "Largest change")[:width], rows)
    if not show_values:
        return
    if table.revisions:
        title = "Revisions" if len(table.revisions) == table.cells_changed else "Largest revisions"
        yield Grid(title, ("Key", "Column", "Old", "New", "Change"), list(map(_revision, table.revisions)), left=2)
    if table.lost_keys:
        yield _examples("Lost keys", table.key, table.lost_keys, table.rows.removed, minor=True)
    elif table.removed_rows:
        yield _examples("Removed rows", table.columns, table.removed_rows, table.rows.removed, minor=False)
    if table.added_rows:
        yield _examples("Added rows", table.columns, table.added_rows, table.rows.added, minor=bool(table.key))


def _revision(revision: Revision) -> tuple[str, ...]:
    old, new = revision.old, revision.new
    if old and new and (alike := common_start(old, new)) > 40:  # Cut long cells to where they differ.
        old, new = (f"…{text[alike - 15 :]}" for text in (old, new))
    return (_cell(label(revision.key)), _cell(revision.column), _cell(old), _cell(new), percent(revision.change))


def _examples(title: str, columns: tuple[str, ...], rows: tuple[Cells, ...], total: int, *, minor: bool) -> Grid:
    header = tuple(map(_cell, columns[:_WIDEST]))
    title += f" ({len(rows)} of {total:,})" if total > len(rows) else ""
    return Grid(title, header, [tuple(map(_cell, row[:_WIDEST])) for row in rows], len(header), minor)


def _cell(text: str | None) -> str:
    return "(empty)" if text is None else Data(shorten(text, 60)) if text else '""'
