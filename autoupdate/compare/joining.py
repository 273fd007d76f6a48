"""Pairs up the rows of two versions, and keeps those that differ as the engine's table `delta`.

`delta` has the old cells o0, o1…, the new cells n0, n1…, and the flags `in_old` and `in_new`.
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
        query = _as_multiset(columns, gone, came)
    elif not has_repeats:
        query = _by_key(columns, key, gone, came)
    else:

        def rows(join: str) -> list[str]:
            return [f"(from {side} a {join} join repeats b on {_match(key)})" for side in (gone, came)]

        query = f"{_by_key(columns, key, *rows('anti'))} union all {_as_multiset(columns, *rows('semi'))}"
    packing.store(session, "delta", query)


def relabelled(columns: Sequence[int], old: str, new: str) -> str:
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
        f"{relabelled(columns, 'a.c', 'o')}, {relabelled(columns, 'b.c', 'n')} "
        f"from (select *, true as here from {old}) a full join (select *, true as here from {new}) b on {_match(key)} "
        f"where a.here is null or b.here is null{differs}"
    )


def _as_multiset(columns: Sequence[int], old: str, new: str) -> str:
    sides = "".join(f", {relabelled(columns, 'c', side)}" for side in "on" if columns)
    surplus = f"select *, unnest(range(abs(old_count - new_count)::bigint)) from ({_tally(columns, old, new)})"
    return (
        f"select old_count > new_count as in_old, old_count < new_count as in_new{sides} "
        f"from ({surplus} where old_count != new_count)"
    )
