"""The user's own rules."""

from collections.abc import Iterator

from autoupdate.checks.check import Case, Check
from autoupdate.compare.differences import Finding, quoted


def _breaches(case: Case) -> Iterator[Finding]:
    comparison = case.comparison
    for table in comparison.tables:
        for breach in table.breaches:
            yield Finding("hold", "expect", comparison.prefix(table) + breach.sentence, breach.examples)
    # The table that a rule is for may be an unchanged member of an archive, which is not read.
    if case.expect.tables and not comparison.unchanged_members:
        met = {rule for table in comparison.tables for rule in table.rules_met}
        if unmet := [name for name in case.expect.names() if name not in met]:
            yield Finding("hold", "expect", f"There are rules for {quoted(unmet)}, but no such column or table.")
        elif not comparison.tables:
            yield Finding("hold", "expect", "There are rules for a table, but no table was found.")


CHECK = Check("expect", "The data breaks one of your own rules.", on_whole=_breaches)
