"""Measures what a table covers, before and after: its periods, its entities, and the rows at its end."""

from datetime import datetime, timedelta
from itertools import pairwise

from autoupdate.compare.column_names import stem
from autoupdate.compare.delta import ADDED, REMOVED, Delta
from autoupdate.compare.joining import Key, relabelled
from autoupdate.compare.measures import Count, Entities, Span, Vanished
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape, name_of
from autoupdate.compare.spellings import Grain, iso

MOST_NAMES = 50
_SEVERAL_ROWS = 3

_SPAN = """
with ends as (select min(time) filter (old_rows > 0) as old_first, max(time) filter (old_rows > 0) as old_last,
                     min(time) filter (new_rows > 0) as new_first,
                     (max(time, 61) filter (old_rows > 0))[61] as long_ago from periods),
     steps as (select *, time - lag(time) over (order by time) as gap from periods where time is not null)
select any_value(old_first), any_value(old_last),
       min(time) filter (new_rows > 0), max(time) filter (new_rows > 0),
       min(time) filter (time > old_last), count(distinct time) filter (time > old_last),
       coalesce(sum(new_rows) filter (time > old_last), 0),
       coalesce(sum(old_rows) filter (time < new_first), 0),
       max_by(new_rows, time, 3) filter (new_rows > 0), max_by(old_rows, time, 2) filter (old_rows > 0),
       count(*) filter (new_rows = 0 and time > new_first) - count(*) filter (old_rows = 0 and time < old_last),
       coalesce(sum(old_rows) filter (new_rows = 0 and time > new_first), 0),
       max(gap) filter (time > old_last or (time = old_first and gap > old_last - old_first)),
       max(gap) filter (time > old_first and time <= old_last and (time > long_ago) is not false)
from steps, ends
"""


def find_span(delta: Delta, shape: Shape, before: Sample, after: Sample) -> Span | None:
    if not shape.period:
        return _span_of_columns(shape, before, after) if shape.period_columns else None
    session, grain = delta.pair.session, shape.period.spelling.grain
    old_first, old_last, first, last, first_added, periods, added, rolled_off, *rest = session.one(_SPAN)
    last_sizes, old_last_sizes, periods_lost, rows_lost, leap, gap = rest
    unreadable = session.all(
        "select text, new_rows - old_rows from periods where time is null and new_rows > old_rows "
        r"and regexp_full_match(text, '[\d\W]*\d[\d\WTZQWM]*') order by text"
    )
    return Span(
        tuple(delta.pair.names[column] for column in shape.period.dating.columns),
        grain,
        _ends(old_first, old_last, grain),
        _ends(first, last, grain),
        is_series=shape.is_series,
        first_added=iso(first_added, grain) if first_added else "",
        periods_added=periods,
        rows_added=int(added),
        rows_rolled_off=int(rolled_off),
        last_sizes=tuple(last_sizes or ()),
        old_last_sizes=tuple(old_last_sizes or ()),
        periods_lost=max(periods_lost, 0),
        rows_in_lost_periods=int(rows_lost),
        unreadable=Count(sum(count for _, count in unreadable), tuple(text for text, _ in unreadable[:3])),
        end=last,
        leap=leap or timedelta(),
        usual_gap=gap or timedelta(),
    )


def _ends(first: datetime | None, last: datetime | None, grain: Grain) -> tuple[str, str] | None:
    return (iso(first, grain), iso(last, grain)) if first and last else None


def _span_of_columns(shape: Shape, before: Sample, after: Sample) -> Span | None:
    old, new = ([time for name, time in shape.period_columns.items() if name in side.names] for side in (before, after))
    if len(old) < 2 or not new:
        return None
    grain, added = shape.column_grain, [time for time in new if time > old[-1]]
    return Span(
        (),
        grain,
        _ends(old[0], old[-1], grain),
        _ends(new[0], new[-1], grain),
        first_added=iso(added[0], grain) if added else "",
        periods_added=len(added),
        end=new[-1],
        leap=_longest_gap([old[-1], *added]),
        usual_gap=_longest_gap(old),
    )


def _longest_gap(times: list[datetime]) -> timedelta:
    return max((later - earlier for earlier, later in pairwise(times)), default=timedelta())


def continued_columns(shape: Shape, before: Sample, after: Sample) -> tuple[str, ...]:
    """The periods that were added after the last, and as many or fewer that were dropped before the first."""
    times = shape.period_columns
    old, new = ([name for name in times if name in side.names] for side in (before, after))
    if len(old) < 2 or not new:
        return ()
    stems = {stem(name) for name in old}
    added = [name for name in new if times[name] > times[old[-1]] and stem(name) in stems]
    dropped = [name for name in old if times[name] < times[new[0]]]
    return (*added, *dropped) if len(dropped) <= len(added) else tuple(added)


def find_entities(delta: Delta, shape: Shape, span: Span | None, before: Sample, after: Sample) -> Entities | None:
    if not shape.entities:
        return None
    added, removed = (
        _only_in(delta, shape.entities, shape.names, side, sample) for side, sample in (("n", before), ("o", after))
    )
    in_added_periods = 0
    if span and span.periods_added and shape.period:
        later = "select text from periods where time > (select max(time) from periods where old_rows > 0)"
        (in_added_periods,) = delta.pair.session.one(
            f"select count(distinct hash({cells(shape.entities, 'n')})) from delta "
            f"where {ADDED} and {shape.period.dating.text('n')} in ({later})"
        )
    return Entities(
        tuple(delta.pair.names[column] for column in shape.entities), added[0], removed[0], in_added_periods
    )


def find_vanished(delta: Delta, shape: Shape, span: Span | None, after: Sample) -> tuple[Vanished, ...]:
    """Rows that a rolling window dropped don't count."""
    if delta.rows.removed - (span.rows_rolled_off if span and span.periods_added else 0) < _SEVERAL_ROWS:
        return ()
    groupings: list[tuple[Key, Key]] = [
        ((column,), (name,)) for column, name in zip(shape.entities, shape.names, strict=True)
    ]
    groupings += [(shape.entities, shape.names), *(((column,), (column,)) for column in shape.categories)]
    in_window = "true"
    if shape.period and span and span.periods_added:
        kept = "select text from periods where time >= (select min(time) from periods where new_rows > 0)"
        in_window = f"{shape.period.dating.text('o')} in ({kept})"
    found = []
    for columns, names in dict.fromkeys(groupings):
        if columns and set(columns) != set(delta.key):
            gone, rows = _only_in(delta, columns, names, "o", after, _SEVERAL_ROWS, in_window)
            if gone.count:
                found.append(Vanished(tuple(delta.pair.names[column] for column in names), gone, rows))
    return tuple(found)


def _only_in(
    delta: Delta,
    columns: tuple[int, ...],
    names: tuple[int, ...],
    side: str,
    other: Sample,
    fewest: int = 1,
    test: str = "true",
) -> tuple[Count, int]:
    """The values that only one side has, "o" or "n", and their rows. `other` is the other side's sample."""
    pair, is_old = delta.pair, side == "o"
    if not (delta.rows.removed if is_old else delta.rows.added):
        return Count(), 0
    values = ", ".join(f"{side}{column} as c{column}" for column in columns)
    candidates = (
        f"(select {values}, min({name_of(names, side)}) as name, count(*) as n from delta "
        f"where {REMOVED if is_old else ADDED} and {test} group by all having n >= {fewest})"
    )
    if set(columns) != set(delta.key) or delta.has_repeats:
        candidates = _missing(delta, columns, candidates, side, other)
    count, rows, listed = pair.session.one(f"select count(*), sum(n), min(name, {MOST_NAMES}) from {candidates}")
    return Count(count, tuple(listed or ())), int(rows or 0)


def _missing(delta: Delta, columns: Key, candidates: str, side: str, other: Sample) -> str:
    """SQL for those of the values that the other side lacks."""
    pair = delta.pair
    rest, prefix, is_there = (pair.new, "n", "in_new") if side == "o" else (pair.old, "o", "in_old")
    match = " and ".join(f"a.c{column} is not distinct from b.c{column}" for column in columns)
    if pair.cancelling:
        # A large table's first rows and its differing ones often have them all, which spares reading the rest.
        seen = set(other.rows([pair.names[column] for column in columns]))
        differing = f"(select {relabelled(columns, prefix, 'c')} from delta where {is_there})"
        unseen = f"(from {candidates} a anti join {differing} b on {match})"
        if seen.issuperset(pair.session.all(f"select {cells(columns)} from {unseen} limit {len(seen) + 1}")):
            return f"(from {candidates} limit 0)"
    return f"(from {candidates} a anti join {rest.with_blanks} b on {match})"


def lost_tail(delta: Delta) -> int:
    """How many of the old file's last rows are gone, with none between them that stays."""
    rows, pair = delta.rows, delta.pair
    if rows.old - rows.new < 2 or not pair.shared:
        return 0
    columns = delta.key or pair.shared
    last = f"select hash({cells(columns)}) as h from {pair.old.rows} offset {rows.old - rows.removed}"
    gone = f"select hash({cells(columns, 'o')}) from delta where {REMOVED}"
    if delta.key:  # Rows that only repeated a key are no loss.
        gone = f"select hash({cells(columns)}) from {delta.lost}"
    numbered = f"select h, row_number() over () as place from ({last})"
    (last_kept,) = pair.session.one(f"select coalesce(max(place), 0) from ({numbered}) where h not in ({gone})")
    return int(rows.removed - last_kept)
