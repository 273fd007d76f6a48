"""What the engine's table `delta` holds: how many rows and cells differ, and which keys are gone."""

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


def find_delta(pair: Pair, key_count: KeyCount) -> Delta:
    key, session = key_count.key, pair.session
    has_repeats = not key_count.unique and bool(pair.shared)
    if not key_count.is_joined:
        store_delta(pair, key, has_repeats=has_repeats)
    suspects = Packing(pair.shared, key).suspects(session, "delta") if key else []
    others = [column for column in suspects if column not in key]
    tests = [ADDED, REMOVED, REVISED, *map(revised_in, others)]
    added, removed, changed, *counts = session.one(f"select {', '.join(map(count_of, tests))} from delta")
    by_column = sorted(zip(others, counts, strict=True), key=lambda item: -item[1])
    counted = RowCounts(key_count.old_rows, key_count.new_rows, added, removed, changed)
    return Delta(pair, key, has_repeats, counted, {column: count for column, count in by_column if count})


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
