"""Pairs a column that only got another name with its old self, so that its values are still compared."""

from autoupdate.base.records import replace
from autoupdate.compare.sample import Sample
from autoupdate.tables.table import Table


def plain_renames(old: Table, new: Table) -> dict[str, str]:
    """New names by old. Each stands in the old one's place and holds the same kind of cell, and most others stay."""
    if len(old.columns) != len(new.columns):
        return {}
    olds, news = set(old.columns), set(new.columns)
    places = zip(old.columns, new.columns, strict=True)
    renames = {was: now for was, now in places if was not in news and now not in olds}
    if not renames or len(renames) > len(olds) / 2:
        return {}
    before, after = Sample(old), Sample(new)
    return {was: now for was, now in renames.items() if before.is_quantity(was) == after.is_quantity(now)}


def renamed(table: Table, renames: dict[str, str]) -> Table:
    if not renames:
        return table
    return replace(table, columns=tuple(renames.get(name, name) for name in table.columns))
