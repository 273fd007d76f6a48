from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, quoted
from autoupdate.compare.measures import Measures


def _columns(table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    removed, added = (
        [name for name in names if name not in measures.continued]
        for names in (table.columns_removed, table.columns_added)
    )
    changes = [f"{verb} {quoted(names)}" for verb, names in (("removed", removed), ("added", added)) if names]
    message = f"The columns changed: {'; '.join(changes)}."
    if removed:
        yield Finding("hold", "schema", message)
    elif added:
        yield Finding("hold", "schema", message, pattern="added_columns", size=(len(added),))


CHECK = Check(
    "schema",
    "Columns were added, removed or renamed. A column that continues a run of dates is no change.",
    _columns,
    parts={"added_columns": "Columns were added, and none removed. Unless you set this, it follows `schema`."},
)
