"""Text that was damaged on its way, and rows whose fields don't match the header."""

from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Measures


def _text(_table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    for column in measures.garbling:
        for cells, what in (
            (column.encoded_twice, "encoded twice"),
            (column.letters_lost, "garbled by a wrong encoding"),
            (column.zeros_stripped, "stripped of leading zeros"),
            (column.digits_lost, "cut to a few digits, as by a spreadsheet"),
            (column.respelt, "like a known name in another case, or with other spaces"),
        ):
            if cells.count:
                verb = "looks" if cells.count == 1 else "look"
                message = f"{counted(cells.count, 'value')} of {quoted([column.name])} {verb} {what}."
                yield Finding("hold", "text", message, cells.examples, what, (column.name,), (cells.count,))
                break
        if column.dates_missing:
            message = f"{column.dates_missing:,} new rows have no {quoted([column.name])}, which all earlier rows had."
            yield Finding("hold", "text", message, pattern="no dates", columns=(column.name,))
    for (old, new), what in ((measures.long_rows, "more"), (measures.short_rows, "fewer")):
        if new and not old:
            message = f"{counted(new, 'row')} now {'has' if new == 1 else 'have'} {what} fields than the header."
            yield Finding("hold", "text", message, pattern=f"{what} fields", size=(new,))


CHECK = Check(
    "text",
    "Text is garbled or encoded twice, the encoding changed, codes lost their leading zeros, or new rows have too many "
    "or too few fields.",
    _text,
)
