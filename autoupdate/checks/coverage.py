"""The data covers less than it did: in time, in entities, or at its end."""

from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.checks.phrases import of_rows
from autoupdate.checks.row_loss import rolled_off
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Measures, Span

_CAPS = {
    *(first * 10**power for first in (1, 2, 5) for power in range(2, 8)),
    *(250, 2500, 25_000, 250_000, 3000, 4000, 30_000, 32_000),
    *(2**power - header for power in (15, 16, 20) for header in (0, 1)),  # What spreadsheets take.
}


def _coverage(table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    """The first thing that explains the loss."""
    found = (
        _moved_back(table)
        or _vanished(table, measures)
        or _capped(table)
        or _tail(table, measures)
        or _gap(table)
        or _head(table)
    )
    yield from filter(None, [found or _last_period_short(table), _backdated(measures)])


def _moved_back(table: TableDiff) -> Finding | None:
    span = table.period
    if not (span and span.old and span.new and span.new[1] < span.old[1]):
        return None
    if span.columns and not span.is_series and table.rows.removed < 2:  # The latest of many events was taken back.
        return None
    with_values = f"The data ended on {span.old[1]}, and now ends on {span.new[1]}."
    size = (table.rows.removed / max(table.rows.old, 1),)
    return Finding(
        "hold", "coverage", "The data ends earlier than it did.", (), "ends earlier", (), size, with_values=with_values
    )


def _capped(table: TableDiff) -> Finding | None:
    """A table that grows a row or a period at a time passes every round number."""
    rows, span = table.rows, table.period
    has_shrunk_to_it = rows.old - rows.new >= 3
    has_grown_to_it = rows.new - rows.old >= 10 and rows.new >= 1000 and not _ends_whole(span)
    if rows.new not in _CAPS or not (has_shrunk_to_it or has_grown_to_it):
        return None
    message = f"There are exactly {rows.new:,} rows, after {rows.old:,}. That looks like a cap on the download."
    return Finding("hold", "coverage", message, pattern="cap")


def _ends_whole(span: Span | None) -> bool:
    sizes = span.last_sizes if span else ()
    return len(sizes) > 1 and sizes[0] == sizes[1] > 1


def _last_period_short(table: TableDiff) -> Finding | None:
    """Unless the old version's last period was short too, as where some entities always report late."""
    span = table.period
    if not (span and span.is_series and span.periods_added and span.new) or len(span.last_sizes) < 3:
        return None
    last, usual, earlier = span.last_sizes
    was_whole = len(set(span.old_last_sizes)) == 1
    if not was_whole or usual != earlier or usual < 5 or last > 0.7 * usual:
        return None
    message = f"The latest period has {counted(last, 'row')}, where those before it have {usual:,}."
    return Finding("hold", "coverage", message, pattern="short period", size=(1 - last / usual,))


def _gap(table: TableDiff) -> Finding | None:
    span = table.period
    if not (span and span.is_series and span.periods_lost) or span.rows_in_lost_periods < 3:
        return None
    periods, rows = counted(span.periods_lost, "earlier period"), counted(span.rows_in_lost_periods, "row")
    size = (span.rows_in_lost_periods / table.rows.old,)
    return Finding(
        "hold", "coverage", f"The data has lost {periods} altogether, with {rows}.", pattern="gap", size=size
    )


def _series_lost(table: TableDiff) -> Finding | None:
    """Where each period is a column, one row is an entity's whole history."""
    entities = table.entities
    if not (table.period and not table.period.columns and entities and entities.removed.count):
        return None
    gone = entities.removed
    message = f"{counted(gone.count, 'value')} of {quoted(entities.columns)} lost all periods."
    with_values = f"{message.removesuffix('.')}: {quoted(gone.examples, total=gone.count)}."
    size = (gone.count / table.rows.old,)
    return Finding("hold", "coverage", message, (), "entities", entities.columns, size, with_values=with_values)


def _vanished(table: TableDiff, measures: Measures) -> Finding | None:
    if not measures.vanished:
        return _series_lost(table)
    gone = max(measures.vanished, key=lambda each: (each.rows >= 0.9 * table.rows.removed, -each.names.count))
    count, rows = gone.names.count, counted(gone.rows, "row")
    message = f"{counted(count, 'value')} of {quoted(gone.columns)} {'is' if count == 1 else 'are'} gone, with {rows}."
    with_values = f"{message.removesuffix('.')}: {quoted(gone.names.examples, total=count)}."
    size = (gone.rows / table.rows.old,)
    return Finding("hold", "coverage", message, (), "entities", gone.columns, size, with_values=with_values)


def _tail(table: TableDiff, measures: Measures) -> Finding | None:
    lost, rows = measures.tail_lost, table.rows
    if lost < 2 or rolled_off(table) >= lost or rows.old - rows.new < lost / 2:
        return None
    message = f"The file's last {lost:,} rows are gone, as if it was cut short."
    return Finding("hold", "coverage", message, pattern="tail", size=(lost / rows.old,))


def _head(table: TableDiff) -> Finding | None:
    span = table.period
    if not (span and span.old and span.new and span.is_series) or span.rows_rolled_off < 3 * span.rows_added + 2:
        return None
    cost = f"It lost {counted(span.rows_rolled_off, 'row')} there, and gained {span.rows_added:,} at its end."
    with_values = f"The data began on {span.old[0]}, and now begins on {span.new[0]}. {cost}"
    size = (span.rows_rolled_off / table.rows.old,)
    message = f"The data begins later than it did. {cost}"
    return Finding("hold", "coverage", message, pattern="begins later", size=size, with_values=with_values)


def _backdated(measures: Measures) -> Finding | None:
    for column in measures.revised:
        if column.backdated >= max(2, column.filled / 2):
            message = f"The dates in {quoted([column.name])} moved back in {of_rows(column.backdated, column.filled)}."
            return Finding("hold", "coverage", message, pattern="backdated", columns=(column.name,))
    return None


CHECK = Check(
    "coverage",
    "The latest period moved back or is cut short; whole periods, entities or the last rows are gone; "
    "or the rows stop at a round number.",
    _coverage,
)
