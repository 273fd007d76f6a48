from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Measures


def _duplicates(table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    if count := measures.duplicates.count:
        what = f"rows share one {quoted(table.key)}" if table.key else "whole rows repeat"
        message = f"{counted(count, 'new duplicate')}: {what}."
        yield Finding("hold", "duplicates", message, measures.duplicates.examples, "duplicates", size=(count,))


CHECK = Check("duplicates", "A key repeats more often than before. With no key, more whole rows repeat.", _duplicates)
