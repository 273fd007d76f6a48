"""Small steps that each pass, and that add up while no person looks."""

from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.checks.history import ROWS, steps_of, subject_of
from autoupdate.compare.differences import Finding, TableDiff, counted, quoted
from autoupdate.compare.measures import Measures

_DEFAULT = 0.35
_PRESENT_MAY_MOVE = 4  # Times, for values that describe the present, and so rise and fall with it.


def _drift(table: TableDiff, _measures: Measures, case: Case) -> Iterator[Finding]:
    history, limit = case.history, case.policy.limits.get("max_drift", _DEFAULT)
    if not history.automerges:
        return
    is_past = bool(table.period and table.period.is_series)
    for column, step in steps_of(table).items():
        total = history.drift.get(subject_of(case.comparison, table, column), 1) * step
        lowest, highest = 1 - limit, float("inf")
        if column != ROWS and is_past:
            highest = 1 / max(lowest, 1e-9)
        elif column != ROWS and "max_drift" not in case.policy.limits:
            lowest = 1 / _PRESENT_MAY_MOVE
        is_beyond = (total < lowest <= step < 1) or (total > highest >= step > 1)
        if is_beyond:
            subject = "The number of rows" if column == ROWS else quoted([column])
            change = f"{'down' if total < 1 else 'up'} {abs(total - 1):.0%}"
            merges = counted(history.automerges, "automatic merge")
            yield Finding("hold", "drift", f"{subject} is {change} over {merges} and this update.")


CHECK = Check(
    "drift",
    "Since a person last merged, small steps have added up to over `max_drift` (35%).",
    _drift,
    limits={"max_drift": _DEFAULT},
)
