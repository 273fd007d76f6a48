from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, quoted
from autoupdate.compare.measures import Measures


def _columns(table: TableDiff, _measures: Measures, _case: Case) -> Iterator[Finding]:
    changes = [
        f"{verb} {quoted(names)}"
        for verb, names in (("removed", table.columns_removed), ("added", table.columns_added))
        if names
    ]
    if changes:
        yield Finding("hold", "schema", f"The columns changed: {'; '.join(changes)}.")


CHECK = Check("schema", "Columns were added, removed or renamed.", _columns)
