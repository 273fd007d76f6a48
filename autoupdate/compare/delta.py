"""What the engine's table `delta` holds: how many rows and cells differ, and which keys are gone."""

from collections.abc import Iterable

from msgspec import Struct

from autoupdate.compare.differences import Cells, RowCounts
from autoupdate.compare.joining import Key, relabelled, store_delta
from autoupdate.compare.key_count import KeyCount
from autoupdate.compare.packing import Packing
from autoupdate.compare.relations import Pair, cells

REVISED, ADDED, REMOVED = "(in_old and in_new)", "(not in_old)", "(not in_new)"
EXAMPLES = 10


class Delta(Struct, frozen=True):
    pair: Pair
    key: Key
    has_repeats: bool  # Then the table `repeats` has each such key (or whole row), with `old_count` and `new_count`.
    rows: RowCounts
    cells_changed: dict[int, int]  # By column, the most changed first.

    @property
    def lost(self) -> str:
        """SQL for the keys that are gone altogether."""
        removed = f"select distinct {relabelled(self.key, 'o', 'c')} from delta where {REMOVED}"
        if self.has_repeats:
            return f"({removed} except select {cells(self.key)} from repeats where new_count > 0)"
        return f"({removed})"

    def differing_in(self, columns: Iterable[int]) -> str:
        """SQL for the rows that came, went, or were revised in one of these columns. Empty if there are none."""
        whole = [f"not {REVISED}"] if self.rows.added or self.rows.removed else []
        return " or ".join([*whole, *(revised_in(column) for column in columns if column in self.cells_changed)])


def find_delta(pair: Pair, key_count: KeyCount) -> Delta:
    key = key_count.key
    has_repeats = not key_count.unique and bool(pair.shared)
    if not key_count.is_joined:
        store_delta(pair, key, has_repeats=has_repeats)
    packing = Packing(pair.shared, key)
    added, removed, changed, *counts = _counts(pair, [ADDED, REMOVED, REVISED, *(f"r{c}" for c in packing.values)])
    revised = {column: count for column, count in zip(packing.values, counts, strict=True) if count}
    if packed := [member for column in revised for member in packing.members(column)]:
        revised |= zip(packed, _counts(pair, map(revised_in, packed)), strict=True)
    ranked = sorted(pair.shared, key=lambda column: -revised.get(column, 0))
    counted = RowCounts(key_count.old_rows, key_count.new_rows, added, removed, changed)
    return Delta(pair, key, has_repeats, counted, {column: revised[column] for column in ranked if revised.get(column)})


def _counts(pair: Pair, tests: Iterable[str]) -> tuple[int, ...]:
    return tuple(pair.session.one(f"select {', '.join(map(count_of, tests))} from delta"))


def revised_in(column: int) -> str:
    return f"{REVISED} and o{column} is distinct from n{column}"


def count_of(test: str) -> str:
    return f"count(case when {test} then 1 end)"


def lost_keys(delta: Delta) -> tuple[int, tuple[Cells, ...]]:
    """How many keys are gone, and the first few."""
    if not delta.key or not delta.rows.removed:
        return 0, ()
    first = f"min(row({cells(delta.key)}), {EXAMPLES})"
    count, keys = delta.pair.session.one(f"select count(*), {first} from {delta.lost}")
    return count, tuple(keys or ())
