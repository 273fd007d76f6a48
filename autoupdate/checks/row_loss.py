from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, TableDiff, counted, label
from autoupdate.compare.measures import Measures

_DEFAULT = 0.1
_ONE_ROW_IS_FEW = 5  # In a table of so many.


def rolled_off(table: TableDiff) -> int:
    """The oldest rows that a rolling window dropped, as it gained about as many new ones."""
    span = table.period
    if not span or not span.periods_added:
        return 0
    keeps_its_size = table.rows.new >= 0.9 * table.rows.old or span.rows_rolled_off <= 1.5 * span.rows_added
    return span.rows_rolled_off if keeps_its_size else 0


def _loss(table: TableDiff, measures: Measures, case: Case) -> Iterator[Finding]:
    rows, limit = table.rows, case.policy.limits.get("max_row_loss", _DEFAULT)
    lost, what = max((measures.keys_lost, "key"), (rows.old - rows.new, "row"))
    if "max_row_loss" not in case.policy.limits:  # A limit that the user set is meant as it stands.
        lost -= rolled_off(table)
        if lost == 1 and rows.old >= _ONE_ROW_IS_FEW:
            return
    if lost > 0 and lost / rows.old > limit:
        message = f"Lost {counted(lost, what)} of {rows.old:,} ({lost / rows.old:.1%}); the limit is {limit * 100:g}%."
        is_named = any(gone.rows >= lost for gone in measures.vanished)  # By `coverage`, and better.
        examples = () if is_named else tuple(map(label, table.lost_keys[:8]))
        yield Finding("hold", "row_loss", message, examples, f"lost {what}s", size=(lost / rows.old,))


CHECK = Check(
    "row_loss", "Over `max_row_loss` (10%) of the rows or keys are gone.", _loss, limits={"max_row_loss": _DEFAULT}
)
