"""Pairs up the rows of two versions, and keeps those that differ as the engine's table `delta`.

`delta` has the old cells o0, o1…, the new cells n0, n1…, and the flags `in_old` and `in_new`. The flags r0, r1… say
which cells outside the key were revised, and are far quicker to read than the cells.
"""

from collections.abc import Sequence

from autoupdate.compare.packing import Packing
from autoupdate.compare.relations import Pair, cells

Key = tuple[int, ...]


def store_delta(pair: Pair, key: Key, *, has_repeats: bool) -> None:
    """Rows pair up by key. Those with no key, or with one that repeats, compare as a multiset."""
    session = pair.session
    packing = Packing(pair.shared, key)
    columns, gone, came = packing.columns, packing.pack(pair.gone), packing.pack(pair.came)
    if has_repeats:
        tally = _tally(key or columns, packing.pack(pair.old.rows), packing.pack(pair.new.rows))
        session.run(f"create temp table repeats as {tally} having old_count > 1 or new_count > 1")
    if not key:
        query = _as_multiset(packing, gone, came)
    elif not has_repeats:
        query = _differing(packing, key, gone, came)
    else:

        def rows(join: str) -> list[str]:
            return [f"(from {side} a {join} join repeats b on {_match(key)})" for side in (gone, came)]

        query = f"{_differing(packing, key, *rows('anti'))} union all {_as_multiset(packing, *rows('semi'))}"
    packing.store(session, query)


def store_all_pairs(pair: Pair, key: Key, most: int) -> None:
    """As `store_delta`, but with the rows that did not change, and stopping at so many."""
    packing = Packing(pair.shared, key)
    paired = _by_key(packing, key, packing.pack(pair.old.rows), packing.pack(pair.new.rows))
    packing.store(pair.session, f"{paired} limit {most}")


def drop_unchanged(pair: Pair, key: Key) -> None:
    packing = Packing(pair.shared, key)
    pair.session.run(f"delete from {packing.table} where not ({_differs(packing)})")


def relabelled(columns: Sequence[int], old: str, new: str) -> str:
    return ", ".join(f"{old}{column} as {new}{column}" for column in columns)


def _match(key: Key) -> str:
    return " and ".join(f"a.c{column} is not distinct from b.c{column}" for column in key)


def _tally(columns: Sequence[int], old: str, new: str) -> str:
    listed = cells(columns) or "null as nothing"
    both = f"select {listed}, 1 as is_old from {old} union all select {listed}, 0 from {new}"
    return f"select {listed}, sum(is_old) as old_count, count(*) - sum(is_old) as new_count from ({both}) group by all"


def _differs(packing: Packing) -> str:
    return " or ".join(("in_old != in_new", *(f"r{column}" for column in packing.values)))


def _differing(packing: Packing, key: Key, old: str, new: str) -> str:
    return f"from ({_by_key(packing, key, old, new)}) where {_differs(packing)}"


def _by_key(packing: Packing, key: Key, old: str, new: str) -> str:
    flags = "".join(
        f", in_old and in_new and a.c{column} is distinct from b.c{column} as r{column}" for column in packing.values
    )
    return (
        "select a.here is not null as in_old, b.here is not null as in_new, "
        f"{relabelled(packing.columns, 'a.c', 'o')}, {relabelled(packing.columns, 'b.c', 'n')}{flags} "
        f"from (select *, true as here from {old}) a full join (select *, true as here from {new}) b on {_match(key)}"
    )


def _as_multiset(packing: Packing, old: str, new: str) -> str:
    columns = packing.columns
    sides = "".join(f", {relabelled(columns, 'c', side)}" for side in "on" if columns)
    flags = "".join(f", false as r{column}" for column in packing.values)
    surplus = f"select *, unnest(range(abs(old_count - new_count)::bigint)) from ({_tally(columns, old, new)})"
    return (
        f"select old_count > new_count as in_old, old_count < new_count as in_new{sides}{flags} "
        f"from ({surplus} where old_count != new_count)"
    )
