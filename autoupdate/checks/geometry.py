from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, quoted
from autoupdate.compare.measures import Measures


def _geometry(_table: TableDiff, measures: Measures, _case: Case) -> Iterator[Finding]:
    if not measures.geometry:
        return
    old, new = measures.geometry
    if old.projection != new.projection:
        before, after = quoted([old.projection]), quoted([new.projection])
        yield Finding("hold", "geometry", f"The projection changed from {before} to {after}.")
    if old.types != new.types:
        before, after = quoted(sorted(old.types)), quoted(sorted(new.types))
        yield Finding("hold", "geometry", f"The geometry type changed from {before} to {after}.")


CHECK = Check("geometry", "The projection or the type of geometry changed.", _geometry)
