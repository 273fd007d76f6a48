from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, quoted
from autoupdate.compare.measures import Measures


def emptied_columns(table: TableDiff, measures: Measures) -> list[str]:
    rows = table.rows
    return [
        column.name for column in measures.kinds if column.new.filled * rows.old * 10 < column.old.filled * rows.new
    ]


def _emptied(table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    if names := emptied_columns(table, measures):
        yield Finding("hold", "emptied_column", f"Emptied, or nearly so: {quoted(names)}.", (), "emptied", tuple(names))


CHECK = Check("emptied_column", "A column lost all its values, or over nine tenths of them.", _emptied)
