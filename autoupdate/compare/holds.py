"""The reasons to hold a table: its shape, its lost rows, its duplicates and the content of its columns."""

from collections.abc import Iterator

from autoupdate.compare.delta import ADDED, EXAMPLES, REMOVED, Delta, count_of
from autoupdate.compare.differences import Finding, TableDiff, counted, label, quoted
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import literal
from autoupdate.tables.rules import Rules
from autoupdate.tables.table import Table
from autoupdate.tables.values import MISSING, NUMBER


def shape_holds(old: Table, new: Table, diff: TableDiff) -> Iterator[Finding]:
    changes = [
        f"{verb} {quoted(names)}"
        for verb, names in (("removed", diff.columns_removed), ("added", diff.columns_added))
        if names
    ]
    if changes:
        yield Finding("hold", "schema", f"The columns changed: {'; '.join(changes)}.")
    if old.geometry and new.geometry:
        if old.geometry.projection != new.geometry.projection:
            before, after = quoted([old.geometry.projection]), quoted([new.geometry.projection])
            yield Finding("hold", "geometry", f"The projection changed from {before} to {after}.")
        if old.geometry.types != new.geometry.types:
            before, after = quoted(sorted(old.geometry.types)), quoted(sorted(new.geometry.types))
            yield Finding("hold", "geometry", f"The geometry type changed from {before} to {after}.")


def loss_holds(diff: TableDiff, keys_lost: int, rules: Rules) -> Iterator[Finding]:
    rows = diff.rows
    lost, what = max((keys_lost, "key"), (rows.old - rows.new, "row"))
    if lost > 0 and lost / rows.old > rules.max_row_loss:
        message = f"Lost {counted(lost, what)} of {rows.old:,} ({lost / rows.old:.1%}); "
        message += f"the limit is {rules.max_row_loss * 100:g}%."
        yield Finding("hold", "row_loss", message, tuple(map(label, diff.lost_keys[:8])))


def duplicate_holds(delta: Delta) -> Iterator[Finding]:
    if not delta.has_repeats:
        return
    session = delta.pair.session
    # With no key, revising both copies of a row looks like a new pair. So only the total counts there.
    gained = "greatest(new_count, 1) - greatest(old_count, 1)"
    (count,) = session.one(f"select sum({f'greatest({gained}, 0)' if delta.key else gained}) from repeats")
    if count and count > 0:
        columns = cells(delta.key or delta.pair.shared[:5])
        examples = session.all(f"select {columns} from repeats where {gained} > 0 order by all limit {EXAMPLES // 2}")
        message = f"{counted(count, 'new duplicate')}: "
        if delta.key:
            message += f"rows share one {quoted([delta.pair.names[column] for column in delta.key])}."
        else:
            message += "whole rows repeat."
        yield Finding("hold", "duplicates", message, tuple(map(label, examples)))


def header_holds(delta: Delta, old: Table, new: Table) -> Iterator[Finding]:
    if not delta.rows.added or not new.header:
        return
    came, gone = f"{ADDED} and {_is_header(delta, new, 'n')}", f"{REMOVED} and {_is_header(delta, old, 'o')}"
    (count,) = delta.pair.session.one(f"select {count_of(came)} - {count_of(gone)} from delta")
    if count > 0:
        yield Finding("hold", "repeated_header", f"The header is repeated in {counted(count, 'new row')}.")


def column_holds(delta: Delta, old: Table, new: Table, before: Sample, after: Sample) -> Iterator[Finding]:
    """The differing rows and the samples name the suspects, so that whole columns are rarely read."""
    pair, rows = delta.pair, delta.rows
    touched = {
        column: pair.names[column] for column in (pair.shared if rows.added or rows.removed else delta.cells_changed)
    }
    new_text = _new_text(
        delta, [column for column, name in touched.items() if before.is_numeric(name) or not before.glance(name)]
    )
    thinner = [
        column
        for column, name in touched.items()
        if not after.glance(name) or _share(after, name) < _share(before, name) / 2
    ]
    suspects = sorted({*new_text, *thinner})
    counts = (_count_kinds(delta, side.rows, suspects) for side in (pair.old, pair.new))

    emptied = []
    retyped = {name: "" for name in pair.names if name in old.numbers and name in new.texts}
    for column, (old_values, old_texts), (new_values, new_texts) in zip(suspects, *counts, strict=True):
        had_only_numbers = old_values and not old_texts
        had_little_text = old_values and old_texts <= old_values / 10
        if new_values * rows.old * 10 < old_values * rows.new:
            emptied.append(touched[column])
        elif (had_only_numbers and new_texts) or (had_little_text and new_texts > new_values / 2):
            retyped[touched[column]] = new_text.get(column, "")
    if retyped:
        message = f"Numbers turned to text in {quoted(list(retyped))}."
        yield Finding("hold", "column_type", message, tuple(filter(None, retyped.values())))
    if emptied:
        yield Finding("hold", "emptied_column", f"Emptied, or nearly so: {quoted(emptied)}.")


def _new_text(delta: Delta, columns: list[int]) -> dict[int, str]:
    """For each column with text in an added or revised row, one such cell."""
    if not columns:
        return {}
    firsts = (f"min(case when {_is_text(f'n{c}', delta.pair.names[c])} then n{c} end)" for c in columns)
    texts = delta.pair.session.one(f"select {', '.join(firsts)} from delta where in_new")
    return {column: text for column, text in zip(columns, texts, strict=True) if text}


def _share(sample: Sample, name: str) -> float:
    return sum(map(bool, sample.column(name))) / max(1, sample.size)


def _is_header(delta: Delta, table: Table, prefix: str) -> str:
    written = dict(zip(table.columns, table.header, strict=False))
    tests = [
        f"ltrim({prefix}{column}, chr(65279)) = {literal(text)}"  # Joined files bring their byte order marks along.
        for column in delta.pair.shared[:8]
        if (text := written.get(delta.pair.names[column]))
    ]
    return " and ".join(tests) or "false"


def _is_text(cell: str, name: str) -> str:
    """A repeated header is a finding of its own."""
    neither = f"regexp_full_match({cell}, {literal(f'{NUMBER}|{MISSING}')})"
    return f"(not {neither} and {cell} != {literal(name)})"


def _count_kinds(delta: Delta, rows: str, columns: list[int]) -> list[tuple[int, int]]:
    """For each column, how many cells are filled and how many of those are text."""
    if not columns:
        return []
    tests = [
        count_of(test)
        for column in columns
        for test in (
            f"not regexp_full_match(c{column}, {literal(MISSING)})",
            _is_text(f"c{column}", delta.pair.names[column]),
        )
    ]
    counts = delta.pair.session.one(f"select {', '.join(tests)} from {rows}")
    return list(zip(counts[::2], counts[1::2], strict=True))
