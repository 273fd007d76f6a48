from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, counted
from autoupdate.compare.measures import Measures


def _headers(_table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    if count := measures.repeated_headers:
        yield Finding("hold", "repeated_header", f"The header is repeated in {counted(count, 'new row')}.")


CHECK = Check("repeated_header", "The header turns up among the new rows.", _headers)
