"""Measures a new version, runs the checks, and weighs what they find. Every command reaches its verdict here."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import asdict

from autoupdate.base.records import replace
from autoupdate.checks.check import Case, Judging
from autoupdate.checks.history import lesson_of, table_id
from autoupdate.checks.registry import CHECKS
from autoupdate.checks.unchecked import reason_not_checked
from autoupdate.compare.differences import Comparison, Finding
from autoupdate.compare.privacy import guarded
from autoupdate.compare.wanted import Wanted

_GRAVITY = ("fail", "hold", "note")
_ORDER = {name: rank for rank, name in enumerate(CHECKS)}


def assess(
    old: Path | None,
    new: Path,
    name: str,
    judging: Judging,
    wanted: Wanted | None = None,
    *,
    old_lost: bool = False,
    old_name: str | None = None,
) -> Comparison:
    from autoupdate.compare.comparison import compare

    last = judging.history.last
    wanted = replace(wanted or Wanted(), expect=judging.expect, last_keys=last.keys if last else ())
    comparison = compare(old, new, name, judging.rules, old_lost=old_lost, wanted=wanted, old_name=old_name)
    return guarded(judge(comparison, judging), [name, *judging.names_set])


def judge(comparison: Comparison, judging: Judging) -> Comparison:
    findings = list(comparison.findings)
    is_open = not comparison.same and comparison.verdict != "fail"
    if is_open:
        findings += _found(Case(**asdict(judging), comparison=comparison))
    findings = [weighed(finding, judging) for finding in findings]
    findings.sort(key=lambda finding: (_GRAVITY.index(finding.verdict), _ORDER.get(finding.check, len(_ORDER))))
    return replace(
        comparison,
        findings=tuple(findings),
        not_checked=reason_not_checked(comparison) if is_open else "",
        usual_revised_share=judging.history.usual_revised_share,
    )


def _found(case: Case) -> Iterator[Finding]:
    comparison = case.comparison
    for check in CHECKS.values():
        if check.on_whole:
            yield from check.on_whole(case)
        for table in comparison.tables:
            # With no rows left, only the columns can be judged. Whether that fails is settled while reading.
            if check.on_table and table.measures and (table.rows.new or check.name == "schema"):
                for finding in check.on_table(table, table.measures, case):
                    yield replace(finding.framed(comparison.prefix(table)), table=table_id(comparison, table))


def weighed(finding: Finding, judging: Judging) -> Finding:
    """Applies the user's settings to a hold, and else the snapshot's habits."""
    if finding.verdict != "hold":
        return finding
    check, policy = CHECKS[finding.check], judging.policy  # So a hold that is not registered can't go unnoticed.
    action = policy.actions.get(finding.pattern if finding.pattern in check.parts else "") or policy.actions.get(
        check.name
    )
    if action:
        return replace(finding, verdict="note" if action == "allow" else action)
    can_be_learned = finding.pattern and not policy.limits.keys() & check.limits.keys()
    if can_be_learned and (count := judging.history.times_accepted(lesson_of(finding))):
        habit = f" That is usual here: people have merged the like {count} times."
        return replace(finding.framed("", habit), verdict="note", is_habit=True)
    return finding
