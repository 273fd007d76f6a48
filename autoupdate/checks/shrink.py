from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, quoted

_DEFAULT = 0.1


def _shrunk(case: Case) -> Iterator[Finding]:
    limit = case.policy.limits.get("max_shrink", _DEFAULT)
    for file in case.comparison.files:
        if file.old_size and file.new_size and (share := 1 - file.new_size / file.old_size) > limit + 1e-9:
            message = f"{quoted([file.name])} shrank by {share:.1%}; the limit is {limit * 100:g}%."
            yield Finding("hold", "shrink", message, pattern="shrink", size=(share,))


CHECK = Check(
    "shrink",
    "A file, or the part of one that is no table, shrank by over `max_shrink` (10%).",
    on_whole=_shrunk,
    limits={"max_shrink": _DEFAULT},
)
