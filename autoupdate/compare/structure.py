"""Measures what can break a table's structure: duplicates, repeated headers, and columns that change their kind."""

from autoupdate.compare.delta import ADDED, EXAMPLES, REMOVED, REVISED, Delta, count_of
from autoupdate.compare.differences import label
from autoupdate.compare.measures import ColumnKinds, Count, Kinds
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import literal
from autoupdate.tables.table import Table
from autoupdate.tables.values import MISSING, NUMBER


def new_duplicates(delta: Delta) -> Count:
    if not delta.has_repeats:
        return Count()
    session = delta.pair.session
    gained = "greatest(new_count, 1) - greatest(old_count, 1)"
    # With no key, revising both copies of a row looks like a new pair. So only the total counts there.
    counted = f"greatest({gained}, 0)" if delta.key else gained
    (count,) = session.one(f"select coalesce(sum({counted}), 0) from repeats")
    if count <= 0:
        return Count()
    columns = cells(delta.key or delta.pair.shared[:5])
    examples = session.all(f"select {columns} from repeats where {gained} > 0 order by all limit {EXAMPLES // 2}")
    return Count(count, tuple(map(label, examples)))


def repeated_headers(delta: Delta, old: Table, new: Table) -> int:
    if not delta.rows.added or not new.header:
        return 0
    came, gone = f"{ADDED} and {_is_header(delta, new, 'n')}", f"{REMOVED} and {_is_header(delta, old, 'o')}"
    (count,) = delta.pair.session.one(f"select {count_of(came)} - {count_of(gone)} from delta where not {REVISED}")
    return max(int(count), 0)


def column_kinds(delta: Delta, before: Sample, after: Sample) -> tuple[ColumnKinds, ...]:
    """The differing rows and the samples name the suspects, so that whole columns are rarely read."""
    pair, rows = delta.pair, delta.rows
    columns = pair.shared if rows.added or rows.removed else delta.cells_changed
    touched = {column: pair.names[column] for column in columns}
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
    return tuple(
        ColumnKinds(touched[column], Kinds(*old), Kinds(*new), new_text.get(column, ""))
        for column, old, new in zip(suspects, *counts, strict=True)
    )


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
