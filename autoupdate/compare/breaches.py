"""Counts the cells of a new version that break the user's rules. Each distinct cell is tested once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from autoupdate.compare.differences import counted, label, quoted
from autoupdate.compare.expectations import Breach, ColumnRule, TableRules
from autoupdate.compare.relations import cells, relation
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import Session
from autoupdate.tables.table import Table

_EXAMPLES = 5


def find_breaches(session: Session, table: Table, rules: TableRules, *, needs_all: bool) -> Iterator[Breach]:
    """With `needs_all`, the rules are for this very table, so a column that it lacks is a breach."""
    names = [name for name in dict.fromkeys((*rules.columns, *rules.primary_key)) if name in table.columns]
    if needs_all and (absent := [name for name in rules.columns if name not in names]):
        yield Breach(f"There are rules for {quoted(absent)}, but no such column.")
    rows = relation(table, names).rows if table.columns else "(select 1 where false)"
    yield from _size(session.one(f"select count(*) from {rows}")[0], rules)
    sample = Sample(table)
    for position, name in enumerate(names):
        if rule := rules.columns.get(name):
            counts = session.batches(f"select coalesce(c{position}, ''), count(*) from {rows} group by 1")
            yield from _column(name, rule, counts, sample)
    if rules.primary_key and set(rules.primary_key) <= set(names):
        key = cells(map(names.index, rules.primary_key))
        repeats = f"select {key}, count(*) as n from {rows} group by all having n > 1"
        count, examples = session.one(f"select sum(n), min(row({key}), {_EXAMPLES}) from ({repeats})")
        if count:
            sentence = f"The primary key {quoted(rules.primary_key)} repeats in {counted(int(count), 'row')}."
            yield Breach(sentence, tuple(map(label, examples)))


def _size(count: int, rules: TableRules) -> Iterator[Breach]:
    if rules.fewest_rows is not None and count < rules.fewest_rows:
        yield Breach(f"The table has {counted(count, 'row')}; the minimum is {rules.fewest_rows:,}.")
    if rules.most_rows is not None and count > rules.most_rows:
        yield Breach(f"The table has {counted(count, 'row')}; the maximum is {rules.most_rows:,}.")


def _column(
    name: str, rule: ColumnRule, batches: Iterator[Sequence[tuple[str, int]]], sample: Sample
) -> Iterator[Breach]:
    tests = list(rule.tests(sample.number_reader(name)))
    counts: Counter[str] = Counter()
    examples: dict[str, list[str]] = defaultdict(list)
    for cell, rows in (row for batch in batches for row in batch):
        if rule.is_blank(cell):
            counts["is blank"] += rows if rule.required else 0
            continue
        broken = [what for what, holds in tests if not holds(cell)]
        if rule.unique and rows > 1:
            broken.append("repeats")
        for what in broken:
            counts[what] += rows
            examples[what] = sorted([*examples[what], cell[:200]])[:_EXAMPLES]
    for what, count in sorted((+counts).items()):
        yield Breach(f"{quoted([name])} {what} in {counted(count, 'row')}.", tuple(examples[what]))
