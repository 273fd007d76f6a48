from collections.abc import Iterator
from datetime import datetime

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding


def version_of(time: datetime | None) -> str:
    return f"the version of {time.day} {time:%B %Y}" if time else "an earlier version"


def rollback(earlier_version: str) -> Finding:
    return Finding("hold", "rollback", f"This is {earlier_version} again.", pattern="rollback")


def _returned(case: Case) -> Iterator[Finding]:
    if case.returns_to:
        yield rollback(case.returns_to)


CHECK = Check("rollback", "The base had this very content before, and has left it.", on_whole=_returned)
