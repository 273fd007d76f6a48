"""All that can be said of one table's change. A template says only what was measured, and may be shown."""

from collections.abc import Iterator
from enum import IntEnum
from math import ceil

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.compare import wording
from autoupdate.compare.differences import MovedColumn, TableDiff, counted, quoted, shorten
from autoupdate.compare.exhibits import RowChange
from autoupdate.compare.measures import Count, Span, Vanished
from autoupdate.compare.wording import joined, named, percent, share, stretch

_COLUMNS_NAMED = 3
_FEW_SERIES = 2
_PERIOD_NOUNS = {"time": "period", "half": "period", "day": "date"}


class Rank(IntEnum):
    """Where there is too much to say, the last of these go first."""

    SHAPE = 0
    LOSS = 1
    GAIN = 2
    REVISION = 3
    LARGEST = 4
    UNUSUAL = 5
    ASIDE = 6


class Sentence(Struct, frozen=True, order=True):
    rank: Rank
    text: str
    brief: str = ""  # A few words to say in its place, where there is no room for it and it must not go unsaid.


def of_table(table: TableDiff, is_first: bool, usual_revised_share: float | None) -> Iterator[Sentence]:
    """In the order in which they are told."""
    if not table.measures:
        yield from _introduction(table, is_first)
        return
    yield from _columns(table)
    if table.is_reshaped:
        counts = f"It had {counted(table.rows.old, 'row')}, and now has {table.rows.new:,}."
        yield Sentence(Rank.SHAPE, "The values are in other columns than before, so the rows can't be compared.")
        yield Sentence(Rank.GAIN, counts)
        return
    added, removed = counted(table.rows.added, "row"), counted(table.rows.removed, "row")
    if table.rows.added and table.rows.removed and not table.key:
        why = "no key tells rows apart, so a revised row counts as both"
        yield Sentence(Rank.LOSS, f"Adds {added} and removes {table.rows.removed:,}; {why}.")
        return
    brief = f"adds {added}" if table.rows.added else ""
    yield from (replace(sentence, brief=brief) for sentence in _gains(table))
    yield from (replace(sentence, brief=f"removes {removed}") for sentence in _losses(table))
    if table.rows.changed:
        yield replace(_revisions(table), brief=f"revises {counted(table.rows.changed, 'row')}")
        yield from _largest(table)
        yield from _shift(table)
        yield from _habit(table, usual_revised_share)


def _introduction(table: TableDiff, is_first: bool) -> Iterator[Sentence]:
    size = f"{counted(table.rows.new, 'row')} in {counted(len(table.columns), 'column')}"
    opening = f"This is the first version, with {size}." if is_first else f"It has {size}."
    yield Sentence(Rank.SHAPE, opening)
    span, entities = table.period, table.entities
    if span and span.new and span.has_series:
        whose = ""
        if entities and _has_series(table):
            whose = f" for {wording.entities(entities.added.count, entities.columns)}"
        yield Sentence(Rank.GAIN, f"It covers {stretch(*span.new)}{whose}.")
    elif span and span.new:
        yield Sentence(Rank.ASIDE, f"The dates in {named(span.columns)} cover {stretch(*span.new)}.")
    if table.key:
        yield Sentence(Rank.REVISION, f"Rows are told apart by {named(table.key)}.")
    if table.long_rows:
        rows = counted(table.long_rows, "row")
        yield Sentence(Rank.LOSS, f"The header has {counted(len(table.columns), 'name')}, too few for {rows}.")


def _has_series(table: TableDiff) -> bool:
    """Whether each entity has values over time. A list of dated events has not."""
    span = table.period
    return bool(span and span.has_series and table.measurements)


def _columns(table: TableDiff) -> Iterator[Sentence]:
    told = {*(table.measures.continued if table.measures else ()), *(name for pair in table.renamed for name in pair)}
    parts = [f"renames the column {quoted([was])} to {quoted([now])}" for was, now in table.renamed[:2]]
    if len(table.renamed) > 2:
        parts = [f"renames {len(table.renamed):,} columns"]
    for verb, columns in (("removes", table.columns_removed), ("adds", table.columns_added)):
        if names := [name for name in columns if name not in told]:
            parts.append(f"{verb} the {'column' if len(names) == 1 else 'columns'} {named(names, most=4)}")
    if parts:
        yield Sentence(Rank.SHAPE, _sentence("; ".join(parts)))


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _new_periods(span: Span) -> str:
    if span.new:
        return stretch(span.first_added, span.new[1])
    return counted(span.periods_added, _PERIOD_NOUNS.get(span.grain, span.grain))


def _dated(table: TableDiff, change: RowChange) -> str:
    total = next((total for total in table.totals if total.change == change and total.first), None)
    return f", dated {stretch(total.first, total.last)}" if total else ""


def _gains(table: TableDiff) -> Iterator[Sentence]:
    span, entities, rest = table.period, table.entities, table.rows.added
    continued = set(table.measures.continued if table.measures else ())
    if span and (columns := continued.intersection(table.columns_added)):
        dropped = len(continued) - len(columns)
        window = f", and drops the oldest {dropped:,}" if dropped else ""
        yield Sentence(Rank.GAIN, f"Adds {_new_periods(span)}, in {counted(len(columns), 'new column')}{window}.")
    elif span and span.is_series and 0 < span.rows_added <= rest and _has_series(table):
        extent = f", in {counted(span.rows_added, 'row')}" if span.rows_added > span.periods_added else ""
        if entities:
            extent = f" for {wording.entities(entities.in_added_periods, entities.columns)}"
        yield Sentence(Rank.GAIN, f"Adds {_new_periods(span)}{extent}.")
        rest -= span.rows_added

    rows = f"Adds {counted(rest, 'row')}"
    rows += " to earlier periods" if rest < table.rows.added else _dated(table, "added")
    came = entities.added if entities else Count()
    if came.count and not rest:
        yield Sentence(Rank.UNUSUAL, f"{_these_are(table, came)} new.")
    elif came.count and _is_a_row_each(table, came, rest):
        yield Sentence(Rank.GAIN, f"{rows}: {named(came.examples, came.count)}." if came.examples else f"{rows}.")
    elif came.count and (came.examples or _has_series(table)):
        yield Sentence(Rank.GAIN, f"{rows}; {_these_are(table, came)} new.")
    elif rest:
        yield Sentence(Rank.GAIN, f"{rows}.")


def _is_a_row_each(table: TableDiff, entities: Count, rows: int) -> bool:
    return entities.count == rows and not (table.period and table.period.is_series and _has_series(table))


def _these_are(table: TableDiff, these: Count) -> str:
    subject = named(these.examples, these.count)
    if not these.examples:
        subject = wording.entities(these.count, table.entities.columns if table.entities else ())
    return f"{subject} {'is' if these.count == 1 else 'are'}"


def _gone(table: TableDiff, vanished: Vanished) -> str:
    """Of a table with several kinds of name, it says which kind."""
    names = vanished.names
    if _has_series(table) and table.entities and table.entities.removed.count == names.count:
        return f"{_these_are(table, names)} gone"
    subject = named(names.examples, names.count) if names.examples else counted(names.count, "value")
    return f"{subject} {'is' if names.count == 1 else 'are'} gone from {named(vanished.columns)}"


def _losses(table: TableDiff) -> Iterator[Sentence]:
    removed, span = table.rows.removed, table.period
    if not removed:
        return
    rows = f"Removes {counted(removed, 'row')}"
    gone = table.entities.removed if table.entities else Count()
    # One region that is gone says more than its forty towns.
    vanished = [each for each in (table.measures.vanished if table.measures else ()) if each.rows >= 0.9 * removed]
    whole = min(vanished, key=lambda each: each.names.count, default=None)
    if not table.rows.new:
        text = f"Removes all {removed:,} rows." if removed > 1 else "Removes its only row."
    elif whole and whole.rows == removed:
        text = f"{_gone(table, whole)}, with {counted(removed, 'row')}."
    elif span and span.is_series and span.rows_rolled_off == removed and not gone.count:
        start = f", and now begins with {span.new[0]}" if span.new else ""
        text = f"Drops its {'oldest row' if removed == 1 else f'{removed:,} oldest rows'}{start}."
    elif gone.count and _is_a_row_each(table, gone, removed):
        text = f"{rows}: {named(gone.examples, gone.count)}." if gone.examples else f"{rows}."
    elif whole:
        text = f"{rows}; {_gone(table, whole)}."
    elif gone.count and (gone.examples or _has_series(table)):
        text = f"{rows}{_dated(table, 'removed')}; {_these_are(table, gone)} gone."
    elif span and span.old and span.new and span.new[1] < span.old[1]:
        text = f"{rows}, and now ends with {span.new[1]} instead of {span.old[1]}."
    else:
        text = f"{rows}{_dated(table, 'removed')}."
    yield Sentence(Rank.LOSS, text)


def _revisions(table: TableDiff) -> Sentence:
    changed, old = table.rows.changed, table.rows.old
    rows = f"{changed:,} of {old:,} earlier rows ({share(changed, old)})"
    if changed == old:
        rows = f"all {old:,} earlier rows" if old > 1 else "its one earlier row"
    opening = f"Revises {rows}{_dated(table, 'revised')}"
    if len(table.moved) > _COLUMNS_NAMED:
        return Sentence(Rank.REVISION, f"{opening}, in {len(table.moved):,} columns{_typically(table.moved)}.")
    if len(table.moved) == 1 or all(column.cells == changed for column in table.moved):
        names = named([column.name for column in table.moved])
        return Sentence(Rank.REVISION, f"{opening}, in {names}{_typically(table.moved)}.")
    parts = [f"{quoted([column.name])} in {column.cells:,}{_typically((column,), ' ({})')}" for column in table.moved]
    return Sentence(Rank.REVISION, f"{opening}: {joined(parts)}.")


def _typically(columns: tuple[MovedColumn, ...], frame: str = ", {}") -> str:
    """The median change; of several columns, the least and the greatest of their medians."""
    medians = sorted(column.median_change for column in columns if column.median_change is not None)
    if not medians or sum(column.cells for column in columns) == 1:
        return ""
    least, greatest = (percent(median, "").replace("<", "under ") for median in (medians[0], medians[-1]))
    if least != greatest and least.startswith("under"):
        return frame.format(f"typically by {greatest} or less")
    return frame.format(f"typically by {stretch(least, greatest)}")


def _largest(table: TableDiff) -> Iterator[Sentence]:
    if not table.revisions:
        return
    first = table.revisions[0]
    cell = f"{quoted([first.column])} for {quoted([first.row])}"
    if first.is_move:
        change = f" ({percent(first.change).replace('<', 'under ')})" if first.change is not None else ""
        values = f"from {shorten(first.old or '', 30)} to {shorten(first.new or '', 30)}{change}"
    else:
        values = f"from {_value(first.old)} to {_value(first.new)}"
    if table.cells_changed == 1:
        yield Sentence(Rank.LARGEST, f"{cell} goes {values}.")
    elif first.is_move:
        yield Sentence(Rank.LARGEST, f"The largest move is {cell}, {values}.")
    elif max(len(first.old or ""), len(first.new or "")) <= 80:
        yield Sentence(Rank.ASIDE, f"For example, {cell} goes {values}.")


def _shift(table: TableDiff) -> Iterator[Sentence]:
    """A few series that moved as a whole. Where most did, it is the column that moved."""
    revised = next((total.entities.count for total in table.totals if total.change == "revised"), 0)
    shifts = [(each.name, each.shifted) for each in (table.measures.revised if table.measures else ()) if each.shifted]
    few = [(name, shifted) for name, shifted in shifts if shifted.names.count <= max(revised / 2, _FEW_SERIES)]
    if few:
        name, shifted = max(few, key=lambda item: abs(item[1].ratio - 1))
        series = f"{quoted([name])} for {quoted(shifted.names.examples[:1])}"
        yield Sentence(Rank.UNUSUAL, f"{series} moves in most periods, typically by {percent(shifted.ratio - 1)}.")


def _value(cell: str | None) -> str:
    return quoted([cell]) if cell else "empty"


def _habit(table: TableDiff, usual: float | None) -> Iterator[Sentence]:
    if usual is None:
        return
    rank = Rank.UNUSUAL if table.rows.changed / table.rows.old > 2 * usual else Rank.ASIDE
    if not usual:
        yield Sentence(rank, "This dataset usually revises no rows.")
    elif usual < 0.99:
        yield Sentence(rank, f"This dataset usually revises at most {ceil(usual * 100)}% of its rows.")
    else:
        yield Sentence(rank, "This dataset often revises nearly all its rows.")
