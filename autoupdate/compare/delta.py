"""The rows that differ, as the engine's table `delta`, and what a reader wants to know of them.

`delta` has the old cells o0, o1…, the new cells n0, n1…, and the flags `in_old` and `in_new`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from autoupdate.compare.differences import Cells, MovedColumn, Revision, RowCounts
from autoupdate.compare.key_count import Key, KeyCount
from autoupdate.compare.packing import Packing
from autoupdate.compare.relations import Pair, cells
from autoupdate.compare.sample import Sample

REVISED, ADDED, REMOVED = "(in_old and in_new)", "(not in_old)", "(not in_new)"
EXAMPLES = 10
_COLUMNS_EXAMINED = 12
_MEDIAN_OF = 1_000_000  # A median holds all its values in memory, so beyond this many it takes a sample.


@dataclass(frozen=True)
class Delta:
    pair: Pair
    key: Key
    has_repeats: bool  # Then the table `repeats` has each such key (or whole row), with `old_count` and `new_count`.
    rows: RowCounts
    cells_changed: dict[int, int]  # By column, the most changed first.

    @property
    def lost(self) -> str:
        """SQL for the keys that are gone altogether."""
        removed = f"select distinct {_renamed(self.key, 'o', 'c')} from delta where {REMOVED}"
        if self.has_repeats:
            return f"({removed} except select {cells(self.key)} from repeats where new_count > 0)"
        return f"({removed})"


def find_delta(pair: Pair, key_count: KeyCount) -> Delta:
    """Rows pair up by key. Those with no key, or with one that repeats, compare as a multiset."""
    key, session = key_count.key, pair.session
    has_repeats = not key_count.unique and bool(pair.shared)
    packing = Packing(pair.shared, apart=(*key, *pair.shared[:5]))
    columns, gone, came = packing.columns, packing.pack(pair.gone), packing.pack(pair.came)
    if has_repeats:
        tally = _tally(key or columns, packing.pack(pair.old.rows), packing.pack(pair.new.rows))
        session.run(f"create temp table repeats as {tally} having old_count > 1 or new_count > 1")
    if not key:
        query = _as_multiset(columns, gone, came)
    elif not has_repeats:
        query = _by_key(columns, key, gone, came)
    else:

        def rows(join: str) -> list[str]:
            return [f"(from {side} a {join} join repeats b on {_match(key)})" for side in (gone, came)]

        query = f"{_by_key(columns, key, *rows('anti'))} union all {_as_multiset(columns, *rows('semi'))}"
    session.run(packing.store("delta", query))

    others = [column for column in pair.shared if key and column not in key]
    tests = [ADDED, REMOVED, REVISED, *map(revised_in, others)]
    added, removed, changed, *counts = session.one(f"select {', '.join(map(count_of, tests))} from delta")
    by_column = sorted(zip(others, counts, strict=True), key=lambda item: -item[1])
    counted = RowCounts(key_count.old_rows, key_count.new_rows, added, removed, changed)
    return Delta(pair, key, has_repeats, counted, {column: count for column, count in by_column if count})


def revised_in(column: int) -> str:
    return f"{REVISED} and o{column} is distinct from n{column}"


def count_of(test: str) -> str:
    return f"count(case when {test} then 1 end)"


def _renamed(columns: Sequence[int], old: str, new: str) -> str:
    return ", ".join(f"{old}{column} as {new}{column}" for column in columns)


def _match(key: Key) -> str:
    return " and ".join(f"a.c{column} is not distinct from b.c{column}" for column in key)


def _tally(columns: Sequence[int], old: str, new: str) -> str:
    listed = cells(columns) or "null as nothing"
    both = f"select {listed}, 1 as is_old from {old} union all select {listed}, 0 from {new}"
    return f"select {listed}, sum(is_old) as old_count, count(*) - sum(is_old) as new_count from ({both}) group by all"


def _by_key(columns: Sequence[int], key: Key, old: str, new: str) -> str:
    differs = "".join(f" or a.c{column} is distinct from b.c{column}" for column in columns if column not in key)
    return (
        "select a.here is not null as in_old, b.here is not null as in_new, "
        f"{_renamed(columns, 'a.c', 'o')}, {_renamed(columns, 'b.c', 'n')} "
        f"from (select *, true as here from {old}) a full join (select *, true as here from {new}) b on {_match(key)} "
        f"where a.here is null or b.here is null{differs}"
    )


def _as_multiset(columns: Sequence[int], old: str, new: str) -> str:
    sides = "".join(f", {_renamed(columns, 'c', side)}" for side in "on" if columns)
    surplus = f"select *, unnest(range(abs(old_count - new_count)::bigint)) from ({_tally(columns, old, new)})"
    return (
        f"select old_count > new_count as in_old, old_count < new_count as in_new{sides} "
        f"from ({surplus} where old_count != new_count)"
    )


def example_rows(delta: Delta, which: str) -> tuple[Cells, ...]:
    """The first few added or removed rows, in an order that is the same on every run."""
    pair, prefix = delta.pair, "n" if which == ADDED else "o"
    if not pair.shared or not (delta.rows.added if which == ADDED else delta.rows.removed):
        return ()
    shown = ", ".join(_clipped(f"{prefix}{column}") for column in pair.shared[:30])
    order = cells(delta.key or pair.shared[:30], prefix)
    return tuple(pair.session.all(f"select {shown} from delta where {which} order by {order} limit {EXAMPLES}"))


def lost_keys(delta: Delta) -> tuple[int, tuple[Cells, ...]]:
    """How many keys are gone, and the first few."""
    if not delta.key or not delta.rows.removed:
        return 0, ()
    rows = delta.pair.session.all(f"select *, count(*) over () from {delta.lost} order by all limit {EXAMPLES}")
    return (rows[0][-1] if rows else 0), tuple(row[:-1] for row in rows)


def relative_change(delta: Delta, column: int, sample: Sample) -> str:
    """SQL for how far a cell moved; null unless both versions are numbers and the old one is not zero."""
    name = delta.pair.names[column]
    if not sample.is_numeric(name):
        return "null::double"
    old, new = sample.as_number(name, f"o{column}"), sample.as_number(name, f"n{column}")
    return f"(({new} - {old}) / (case when abs({old}) > 1e-150 then abs({old}) end))"


def movements(delta: Delta, sample: Sample) -> tuple[tuple[MovedColumn, ...], tuple[Revision, ...]]:
    """How far each column moved, and the largest revisions, taken from each column in turn."""
    pair = delta.pair
    moved, largest = [], []
    for rank, (column, count) in enumerate(delta.cells_changed.items()):
        name = pair.names[column]
        if rank >= _COLUMNS_EXAMINED:
            moved.append(MovedColumn(name, count))
            continue
        changes = (
            f"(select *, {relative_change(delta, column, sample)} as change from delta where {revised_in(column)})"
        )
        thinned = f"{changes} where hash({cells(delta.key, 'n')}) % {count // _MEDIAN_OF + 1} = 0"
        median = f"(select median(abs(change)) from {thinned})" if sample.is_numeric(name) else "null"
        rows = pair.session.all(
            f"select {_clipped(f'o{column}')}, {_clipped(f'n{column}')}, change, {median}, {cells(delta.key, 'n')} "
            f"from {changes} order by abs(change) desc nulls last, {cells(delta.key, 'n')} limit {EXAMPLES * 30}"
        )
        moved.append(MovedColumn(name, count, median_change=rows[0][3], largest_change=rows[0][2]))
        # A renamed label revises many rows in one way. One of them says it all.
        firsts: dict[Cells, Revision] = {}
        for old, new, change, _, *key in rows:
            firsts.setdefault((old, new), Revision(tuple(key), name, old, new, change))
        largest.append(list(firsts.values()))
    in_turn = [revision for turn in zip_longest(*largest) for revision in turn if revision][:EXAMPLES]
    return tuple(moved), tuple(sorted(in_turn, key=lambda revision: -abs(revision.change or 0)))


def _clipped(cell: str) -> str:
    return f"left({cell}, 2000)"
