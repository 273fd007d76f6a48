"""Counts the rows of both versions, and tells whether a key is unique in them.

Equal hashes only raise a suspicion, which the diff then settles on the cells themselves.
"""

from dataclasses import dataclass

from autoupdate.compare.relations import Pair, Relation, cells

Key = tuple[int, ...]


@dataclass(frozen=True)
class KeyCount:
    key: Key  # Empty where rows compare as a multiset.
    old_rows: int
    new_rows: int
    unique: bool  # By the key, or else by whole rows, in both versions.


def count_keys(pair: Pair, key: Key) -> KeyCount:
    columns = key or tuple(pair.shared)
    digest = f"hash({cells(columns) or 'null'})"
    unless_blank = f"case when c{min(columns, default=0)} is not null then {digest} end"

    def count(relation: Relation, keep_as: str = "") -> tuple[int, bool]:
        quick = f"(select {unless_blank} as h from {relation.with_blanks})"
        for hashes in (quick, f"(select {digest} as h from {relation.rows})"):
            if keep_as:
                pair.session.run(f"create or replace temp table {keep_as} as from {hashes}")
            # Unlike count(distinct), a grouping can spill to disk.
            rows, distinct, has_blanks = pair.session.one(
                "select coalesce(sum(n), 0), count(*), count(*) > count(h) "
                f"from (select h, count(*) as n from {keep_as or hashes} group by h)"
            )
            if not has_blanks:
                break
        return rows, rows == distinct

    new_rows, new_unique = count(pair.new, keep_as="new_hashes" if pair.cancelling else "")
    if pair.gone == pair.old.rows:
        old_rows, old_unique = count(pair.old)
        return KeyCount(key, old_rows, new_rows, old_unique and new_unique)
    # The old rows are those that are gone, and those of the new version that did not come. So they need no scan.
    gone_rows, gone_unique = count(Relation(pair.gone, pair.gone))
    lost = f"(select {digest} as h from {pair.gone} except select {digest} from {pair.came})"
    came_rows, still_there = pair.session.one(
        f"select (select count(*) from {pair.came}), (select count(*) from new_hashes semi join {lost} using (h))"
    )
    return KeyCount(key, new_rows - came_rows + gone_rows, new_rows, new_unique and gone_unique and not still_there)
