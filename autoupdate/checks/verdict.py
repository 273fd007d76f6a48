"""Runs the checks on a comparison, and weighs what they find."""

from collections.abc import Iterator
from dataclasses import replace

from autoupdate.checks.check import Case, Policy
from autoupdate.checks.registry import CHECKS
from autoupdate.checks.unchecked import reason_not_checked
from autoupdate.compare.differences import Comparison, Finding, quoted

_GRAVITY = ("fail", "hold", "note")
_ORDER = {name: rank for rank, name in enumerate(CHECKS)}


def judge(comparison: Comparison, policy: Policy) -> Comparison:
    findings = list(comparison.findings)
    is_open = not comparison.same and comparison.verdict != "fail"
    if is_open:
        findings += _found(Case(comparison, policy))
    findings = [weighed(finding, policy) for finding in findings]
    findings.sort(key=lambda finding: (_GRAVITY.index(finding.verdict), _ORDER.get(finding.check, len(_ORDER))))
    not_checked = reason_not_checked(comparison) if is_open else ""
    return replace(comparison, findings=tuple(findings), not_checked=not_checked)


def _found(case: Case) -> Iterator[Finding]:
    for check in CHECKS.values():
        if check.on_whole:
            yield from check.on_whole(case)
        for table in case.comparison.tables:
            if check.on_table and table.measures and (table.rows.new or check.name == "schema"):
                prefix = f"{quoted([table.name])}: " if case.comparison.several else ""
                for finding in check.on_table(table, table.measures, case):
                    yield replace(finding, message=prefix + finding.message)


def weighed(finding: Finding, policy: Policy) -> Finding:
    """A hold that the user switched off is a note, and one that they made fatal is a fail."""
    if finding.verdict != "hold":
        return finding
    check = CHECKS[finding.check]  # So a hold that is not registered can't go unnoticed.
    action = policy.actions.get(check.name, "hold")
    return replace(finding, verdict="note" if action == "allow" else action)
