from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding


def _rollback(case: Case) -> Iterator[Finding]:
    if case.returns_to:
        yield Finding("hold", "rollback", f"This is {case.returns_to} again.", pattern="rollback")


CHECK = Check("rollback", "The base had this very content before, and has left it.", on_whole=_rollback)
