"""Counts the rows of both versions, and tells whether a key is unique in them.

Equal hashes only raise a suspicion, which the diff then settles on the cells themselves.
Reading a large file is most of a diff's cost. So the new one is read once here, and the old one only if need be.
"""

from collections.abc import Sequence

from msgspec import Struct

from autoupdate.compare.joining import Key, store_delta
from autoupdate.compare.periods import Dating
from autoupdate.compare.relations import Pair, Relation, cells
from autoupdate.compare.rewritten import join_rewritten, revised_share
from autoupdate.compare.sample import Sample
from autoupdate.tables.raw import blocks

__all__ = ["Key", "KeyCount", "count_keys"]

# Shares of the first rows.
_OFTEN_REVISED = 0.05  # Then it is not their order that keeps lines from cancelling.
_REWRITTEN = 0.5


class KeyCount(Struct, frozen=True):
    key: Key  # Empty where rows compare as a multiset.
    old_rows: int
    new_rows: int
    unique: bool  # By the key, or else by whole rows, in both versions.
    is_joined: bool = False  # Counting has made the table `delta` already.


def count_keys(
    pair: Pair, key: Key, samples: tuple[Sample, Sample], datings: Sequence[Dating], *, is_declared: bool = False
) -> KeyCount:
    """A declared key needs no proof. So it may count as unique if it repeats only in rows that did not change."""
    columns = key or tuple(pair.shared)
    if pair.old is pair.new:
        rows, unique = _count(pair, pair.new, columns)
        return KeyCount(key, rows, rows, unique)
    if not pair.cancelling or not columns:
        return _count_small(pair, key, columns)
    in_key = [dating for dating in datings if set(dating.columns) <= set(key)]
    dating = next(iter(in_key or datings), None)
    revised = revised_share(pair, key, samples)
    if revised > _REWRITTEN and (counts := join_rewritten(pair, key, dating)):
        return KeyCount(key, *counts, unique=True, is_joined=True)
    new_rows = _survey(pair, columns, dating)
    needs_proof = not (is_declared and pair.has_cancelled)
    new_unique = not needs_proof or _is_unique_in_survey(pair, new_rows)
    if new_unique and not pair.has_cancelled and revised < _OFTEN_REVISED:
        pair.try_any_order(new_rows)
    if pair.has_cancelled:
        old_rows, unique = _count_from_leftovers(pair, columns, new_rows)
        return KeyCount(key, old_rows, new_rows, unique and new_unique)
    if key and new_unique:
        return _count_by_joining(pair, key, new_rows)
    old_rows, old_unique = _count(pair, pair.old, columns)
    return KeyCount(key, old_rows, new_rows, old_unique and new_unique)


def _digest(columns: Key, prefix: str = "c") -> str:
    return f"hash({cells(columns, prefix) or 'null'})"


def _unless_blank(columns: Key) -> str:
    """Null for a row that may be one of empty cells. Those are no rows, but only all their cells can tell."""
    return f"case when c{min(columns, default=0)} is not null then {_digest(columns)} end"


def _count_small(pair: Pair, key: Key, columns: Key) -> KeyCount:
    counts = f"select count(*), count(distinct {_digest(columns)})"
    old_rows, old_keys, new_rows, new_keys = pair.session.one(
        f"from ({counts} from {pair.old.rows}), ({counts} from {pair.new.rows})"
    )
    return KeyCount(key, old_rows, new_rows, old_rows == old_keys and new_rows == new_keys)


def _count(pair: Pair, side: Relation, columns: Key) -> tuple[int, bool]:
    for digest, source in ((_unless_blank(columns), side.with_blanks), (_digest(columns), side.rows)):
        # Unlike count(distinct), a grouping can spill to disk.
        rows, distinct, has_blanks = pair.session.one(
            "select coalesce(sum(n), 0), count(*), count(*) > count(h) "
            f"from (select {digest} as h, count(*) as n from {source} group by h)"
        )
        if not has_blanks:
            break
    return rows, rows == distinct


def _survey(pair: Pair, columns: Key, dating: Dating | None) -> int:
    """Counts the new rows. The table `survey` gets each one's hash `h`, and each period's `text` with its `n` rows."""
    text = dating.text("c") if dating else "null::varchar"
    quick = pair.new.only({*columns, *(dating.columns if dating else ())})
    for digest, source in ((_unless_blank(columns), quick), (_digest(columns), pair.new.rows)):
        rows, hashes = pair.session.one(
            "create or replace temp table survey as "
            f"with scan as materialized (select {digest} as h, {text} as text from {source}) "
            "select h, null::varchar as text, null::bigint as n from scan "
            "union all select null, text, count(*) from scan group by text; "
            "select coalesce(sum(n), 0), count(h) from survey"
        )
        if rows == hashes:
            break
    pair.surveyed_periods[:] = [text]
    return int(rows)


def _is_unique_in_survey(pair: Pair, rows: int) -> bool:
    (distinct,) = pair.session.one("select count(h) from (select h from survey group by h)")
    return bool(distinct == rows)


def _count_from_leftovers(pair: Pair, columns: Key, new_rows: int) -> tuple[int, bool]:
    """The old rows are the new ones, less those that came, plus those that are gone. Judges only these rows' keys."""
    quick = [side.only(columns) for side in pair.leftovers]
    for digest, (gone, came) in ((_unless_blank(columns), quick), (_digest(columns), [pair.gone, pair.came])):
        surplus, unique, has_blanks = pair.session.one(f"""
            with leftovers as materialized (
                select {digest} as h, 1 as in_old from {gone} union all select {digest}, -1 from {came})
            select coalesce(sum(old_count - new_count), 0), coalesce(max(greatest(old_count, new_count)), 0) < 2,
                   count(*) > count(h)
            from (select h, sum(in_old) as old_count, sum(in_new) as new_count
                  from (select h, in_old, 0 as in_new from leftovers
                        union all select h, 1, 1 from survey semi join leftovers using (h))
                  group by h)
        """)
        if not has_blanks:
            break
    return new_rows + int(surplus), unique


def _count_by_joining(pair: Pair, key: Key, new_rows: int) -> KeyCount:
    """For a key that is unique in the new rows. If the old rows are no more than their keys, none repeats."""
    store_delta(pair, key, has_repeats=False)
    added, keys_lost = pair.session.one(
        "select (select count(*) from delta where not in_old), "
        f"(select count(*) from (select {_digest(key, 'o')} as h from delta where not in_new group by h))"
    )
    old_rows, unique = new_rows - added + keys_lost, True
    if _most_rows(pair, pair.old) != old_rows:
        old_rows, unique = _count(pair, pair.old, key)
    return KeyCount(key, old_rows, new_rows, unique, is_joined=unique)


def _most_rows(pair: Pair, side: Relation) -> int:
    """Lines are counted far more quickly than rows, and are never fewer."""
    if not (file := side.file):
        return int(pair.session.one(f"select count(*) from {side.with_blanks}")[0])
    count, block = 0, b""
    for block in blocks(file.path):
        count += block.count(b"\n")
    if not block.endswith(b"\n"):
        count += 1
    return count - file.skipped
