"""Keeps what a comparison took from the data out of places where it must not be shown.

Secrets are masked at once. Values, and names that no person has accepted or set, go when a report asks for that.
"""

import re
from collections.abc import Collection, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from autoupdate.base.records import replace
from autoupdate.base.redact import redact
from autoupdate.compare.differences import QUOTED_NAMES, Comparison, FileDiff, Finding, TableDiff, counted, quoted
from autoupdate.compare.exhibits import Charts, RowGroup
from autoupdate.compare.measures import Count, Measures

# Our own words, in which `quoted` has masked the names; and what only the checks read.
_NOT_FROM_DATA = {
    "verdict",
    "check",
    "message",
    "with_values",
    "pattern",
    "not_checked",
    "grain",
    "measures",
    "change",
    "points",
    "numbers",
    "sentence",
}


def guarded(comparison: Comparison, names_set: Iterable[str]) -> Comparison:
    """Masks secrets, and gives each finding a `message` that has counts in place of new names."""
    known = {*names_set, *_accepted_names(comparison)}
    known |= {name.rpartition(".")[0] for name in names_set}  # Under its compression.
    shown = {quoted([name]) for name in known}
    findings = tuple(_with_counts(finding, shown) for finding in comparison.findings)
    return _masked(replace(comparison, findings=findings, known_names=frozenset(map(redact, known))))  # type: ignore[no-any-return]


def _accepted_names(comparison: Comparison) -> set[str]:
    """Those of the base. If most of a header is gone, it may have been a first row of data."""
    names = set(comparison.known_names)  # Members and tables, as the last version had them.
    names |= {table.name for table in comparison.tables if comparison.same}
    for table in comparison.tables:
        if table.measures or comparison.same:
            names |= set(table.columns) - set(table.columns_added)
            if len(table.columns_removed) <= len(table.columns):
                names.update(table.columns_removed)
    return names


def _with_counts(finding: Finding, shown: Collection[str]) -> Finding:
    message = _counted_names(finding.message, shown)
    if message == finding.message:
        return finding
    return replace(finding, message=message, with_values=finding.text(show_values=True), values=())


def _counted_names(text: str, shown: Collection[str]) -> str:
    def hide(listing: re.Match[str]) -> str:
        names = re.findall("“[^”]*”", listing[0])
        if all(name in shown for name in names):
            return listing[0]
        more = int((listing["more"] or "0").replace(",", ""))
        return f"({counted(len(names) + more, 'hidden name')})"

    return QUOTED_NAMES.sub(hide, text)


def _masked(value: Any) -> Any:
    if type(value) is str:
        return redact(value)
    if type(value) is tuple:
        return tuple(map(_masked, value))
    if isinstance(value, Struct):
        taken = {name: _masked(part) for name, part in asdict(value).items() if name not in _NOT_FROM_DATA}
        return replace(value, **taken)  # type: ignore[type-var]
    return value


def shown(comparison: Comparison, show_values: bool) -> Comparison:
    """What a report may show. Without values, that is counts, and the names that people know."""
    if show_values:
        return comparison
    known = comparison.known_names
    tables = (_table(table, number, known) for number, table in enumerate(comparison.tables, start=1))
    files = (_file(file, number, known) for number, file in enumerate(comparison.files, start=1))
    return replace(
        comparison,
        findings=tuple(
            replace(finding, values=(), with_values="", output="", columns=()) for finding in comparison.findings
        ),
        tables=tuple(tables),
        files=tuple(files),
        not_checked=_counted_names(comparison.not_checked, {quoted([name]) for name in known}),
    )


def _file(file: FileDiff, number: int, known: Collection[str]) -> FileDiff:
    name = file.name if file.name in known else f"(file {number})"
    return replace(file, name=name, lines=file.lines and replace(file.lines, excerpt=""))


def _table(table: TableDiff, number: int, known: Collection[str]) -> TableDiff:
    """Built up from what is safe, so that a field which is added later stays hidden until it is named here."""
    everything = dict.fromkeys((*table.columns, *table.columns_added, *table.columns_removed))
    labels = {name: name if name in known else f"(column {place})" for place, name in enumerate(everything, start=1)}

    def named(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(labels.get(name, "(a column)") for name in names)

    entities, span, measures = table.entities, table.period, table.measures
    return TableDiff(
        table.name if table.name in known else f"(table {number})",
        table.rows,
        named(table.columns),
        key=named(table.key),
        key_inferred=table.key_inferred,
        columns_added=named(table.columns_added),
        columns_removed=named(table.columns_removed),
        renamed=tuple((labels[was], labels[now]) for was, now in table.renamed),
        moved=tuple(
            replace(each, name=named([each.name])[0], median_change=None, largest_change=None) for each in table.moved
        ),
        is_reshaped=table.is_reshaped,
        long_rows=table.long_rows,
        totals=tuple(RowGroup(each.change, each.rows, Count(each.entities.count)) for each in table.totals),
        charts=Charts(unusable=table.charts.unusable),
        profiles=tuple(
            replace(
                each,
                name=named([each.name])[0],
                old=each.old and replace(each.old, least=None, greatest=None),
                new=each.new and replace(each.new, least=None, greatest=None),
            )
            for each in table.profiles
        ),
        period=span
        and replace(
            span, columns=named(span.columns), old=None, new=None, first_added="", end=None, unreadable=Count()
        ),
        entities=entities
        and replace(
            entities,
            columns=named(entities.columns),
            added=Count(entities.added.count),
            removed=Count(entities.removed.count),
        ),
        measurements=named(table.measurements),
        measures=measures
        and Measures(
            keys_lost=measures.keys_lost,
            long_rows=measures.long_rows,
            vanished=tuple(
                replace(each, columns=named(each.columns), names=Count(each.names.count)) for each in measures.vanished
            ),
            continued=named(measures.continued),
        ),
    )
