from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, counted, label
from autoupdate.compare.measures import Measures

_DEFAULT = 0.1


def _loss(table: TableDiff, measures: Measures, case: Case) -> Iterator[Finding]:
    rows, limit = table.rows, case.policy.limits.get("max_row_loss", _DEFAULT)
    lost, what = max((measures.keys_lost, "key"), (rows.old - rows.new, "row"))
    if lost > 0 and lost / rows.old > limit:
        message = f"Lost {counted(lost, what)} of {rows.old:,} ({lost / rows.old:.1%}); the limit is {limit * 100:g}%."
        yield Finding("hold", "row_loss", message, tuple(map(label, table.lost_keys[:8])))


CHECK = Check(
    "row_loss", "Over `max_row_loss` (10%) of the rows or keys are gone.", _loss, limits={"max_row_loss": _DEFAULT}
)
