"""Joins a large table most of whose rows were revised, and counts its keys from the join.

Those rows are stored anyway. To store the rest too is quicker than to read each file a second time.
"""

from autoupdate.compare.joining import Key, drop_unchanged, store_all_pairs
from autoupdate.compare.periods import Dating
from autoupdate.compare.relations import Pair
from autoupdate.compare.sample import Sample
from autoupdate.tables.raw import BLOCK
from autoupdate.tables.table import Lines

_LEEWAY = 1.5  # Times the expected rows. A key that repeats on both sides would pair up without end.


def revised_share(pair: Pair, key: Key, samples: tuple[Sample, Sample]) -> float:
    """Of the first rows. It is 0 where the key does not tell them apart."""
    names = pair.names[: len(pair.shared)]
    keys = [names[column] for column in key]
    old, new = (dict(zip(sample.rows(keys), sample.rows(names), strict=False)) for sample in samples)
    if not new or (len(old), len(new)) != (samples[0].size, samples[1].size):
        return 0
    return sum(old.get(values, row) != row for values, row in new.items()) / len(new)


def join_rewritten(pair: Pair, key: Key, dating: Dating | None) -> tuple[int, int] | None:
    """Makes the table `delta`, and gives the old and the new rows. None if lines cancel after all, or keys repeat."""
    if not pair.files or pair.has_cancelled:
        return None
    most = int(_LEEWAY * max(map(_expected_rows, pair.files)))
    store_all_pairs(pair, key, most)
    either = ", ".join(f"coalesce(n{column}, o{column})" for column in key)
    # A key that repeats on either side is in several pairs.
    pairs, old_rows, new_rows, keys = pair.session.one(
        "select count(*), count_if(in_old), count_if(in_new), "
        f"(select count(*) from (select hash({either}) as h from delta group by h)) from delta"
    )
    if pairs == most or keys < pairs:
        return None
    if dating:
        pair.session.run(
            "create or replace temp table survey as "
            f"select {dating.text('n')} as text, count(*) as n from delta where in_new group by 1"
        )
        pair.surveyed_periods[:] = [dating.text("c")]
    drop_unchanged(pair, key)
    return old_rows, new_rows


def _expected_rows(file: Lines) -> float:
    start = file.read(BLOCK)
    return file.path.stat().st_size * (start.count(b"\n") + 1) / (len(start) + 1)
