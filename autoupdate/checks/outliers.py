"""New values that are far out of line with their own series, and dates that can't be."""

from collections.abc import Iterator
from datetime import timedelta

from autoupdate.checks.check import Case, Check
from autoupdate.checks.phrases import times
from autoupdate.checks.revisions import together
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Fresh, Measures, Span

_YEAR = timedelta(days=360)


def _outliers(table: TableDiff, measures: Measures, case: Case) -> Iterator[Finding]:
    yield from together(list(filter(None, map(_far, measures.fresh))))
    yield from together(list(filter(None, map(_blank, measures.fresh))))
    yield from together(list(filter(None, map(_scattered, measures.fresh))))
    if table.period:
        yield from _dates(table.period, case)


def _far(column: Fresh) -> Finding | None:
    count = column.far.count
    if not count or not (column.very_far or count >= column.cells * 0.6):
        return None
    away = max(abs(column.ratio), 1 / abs(column.ratio)) if column.ratio else 1
    pattern, size = "far" if column.ratio else "zeros", (count / column.cells, away)
    return Finding("hold", "outliers", _how_far(column), column.far.examples, pattern, (column.name,), size)


def _how_far(column: Fresh) -> str:
    name, count = quoted([column.name]), column.far.count
    if column.swapped_with:
        return f"{name} and {quoted([column.swapped_with])} look swapped in the new rows."
    if column.cells == 1:
        subject = "The new value"
    elif count == column.cells:
        subject = f"The {count:,} new values"
    else:
        subject = f"{count:,} of the {column.cells:,} new values"
    verb = "is" if count == 1 else "are"
    size = f"about {times(column.ratio)}" if column.ratio else "0, unlike"
    return f"{subject} of {name} {verb} {size} the {column.compared_with:,} values before."


def _scattered(column: Fresh) -> Finding | None:
    if not column.is_scattered or _far(column):
        return None
    message = f"The new values of {quoted([column.name])} don't continue their series."
    return Finding("hold", "outliers", message, pattern="scattered", columns=(column.name,))


def _blank(column: Fresh) -> Finding | None:
    if column.blank < max(3, column.cells * 0.8):
        return None
    message = f"{column.blank:,} new rows have no {quoted([column.name])}, which the rows before them all had."
    return Finding("hold", "outliers", message, pattern="blanks", columns=(column.name,))


def _dates(span: Span, case: Case) -> Iterator[Finding]:
    if count := span.unreadable.count:
        message = f"{counted(count, 'new row')} with an impossible date in {quoted(span.columns)}."
        yield Finding("hold", "outliers", message, span.unreadable.examples, "impossible dates", size=(count,))
    if not (span.old and span.new and span.end and span.usual_gap):
        return
    is_future = span.end - case.now.replace(tzinfo=None) > 2 * span.usual_gap + timedelta(days=7)
    if span.leap > 5 * span.usual_gap and (span.leap > _YEAR or (is_future and span.periods_added)):
        message = f"New dates lie {span.leap.days:,} days away from all the others."
        with_values = f"{message} The data ran from {' to '.join(span.old)}, and now runs from {' to '.join(span.new)}."
        yield Finding("hold", "outliers", message, (), "far dates", size=(span.leap.days,), with_values=with_values)


CHECK = Check(
    "outliers",
    "New rows, or new columns of periods, are far out of line with their own series; or their dates are impossible, "
    "or far from all the others.",
    _outliers,
)
