"""Old against new over time, for charts. The differing rows tell which series to draw, and one scan fetches those."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from autoupdate.compare.delta import REMOVED, REVISED, Delta, count_of
from autoupdate.compare.differences import TableDiff, shorten
from autoupdate.compare.distance import move
from autoupdate.compare.exhibits import Charts, Point, Series
from autoupdate.compare.listings import either
from autoupdate.compare.movements import Scale
from autoupdate.compare.plots import Plot, choose_plot
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape, name_of
from autoupdate.compare.wanted import Wanted
from autoupdate.tables.engine import literal

_LATEST = 30  # Earlier points that tell how far a series usually steps.
_NEW_POINT = 0.01  # The surprise of a new point that is in line. It outranks revisions too small to see.


class _Room(Struct, frozen=True):
    lines: int
    series: int
    points: int


_FOR_A_DESCRIPTION = _Room(lines=4, series=8, points=100_000)
_FOR_A_PAGE = _Room(lines=200, series=1000, points=500_000)


def find_charts(delta: Delta, shape: Shape, diff: TableDiff, samples: tuple[Sample, Sample], wanted: Wanted) -> Charts:
    room = _FOR_A_PAGE if wanted.profile else _FOR_A_DESCRIPTION
    unusable = tuple(name for name in wanted.chart_choice.columns if name not in diff.columns)
    choice = None if unusable else wanted.chart_choice
    plot = choose_plot(delta, shape, diff, choice) if wanted.chart or wanted.profile else None
    if not plot:
        return Charts(unusable=unusable)
    lines = dict(list(plot.lines.items())[: room.lines])
    drawn = [column for columns in lines.values() for column in columns]
    scales = {column: _scale(delta.pair.names[column], *samples) for column in drawn}
    most = max(min(room.series // len(lines), room.points // (len(scales) * plot.moments)), 1)
    entities = _entities(delta, plot, diff, scales, most + 1)
    found = _series(delta, plot, lines, scales, entities[:most], room.points // len(scales))
    found.sort(key=lambda series: -series.surprise)
    is_complete = len(entities) <= most and len(lines) == len(plot.lines)
    return Charts(plot.axis, tuple(found), is_complete, bool(wanted.chart_choice.y) and not unusable, unusable)


def _scale(name: str, before: Sample, after: Sample) -> Scale:
    return Scale(name, before if before.glance(name) else after)


def _id(cells: Sequence[str]) -> str:
    return f"hash({', '.join(cells)})" if cells else "0"


def _entities(delta: Delta, plot: Plot, diff: TableDiff, scales: Mapping[int, Scale], most: int) -> list[int]:
    """Those that a reviewer should see first: with a far new value, a large revision, lost rows, or large values."""
    if not plot.by:
        return [0]
    pair = delta.pair
    fresh = diff.measures.fresh if diff.measures else ()
    far = {pair.names.index(each.name): each.far.examples for each in fresh if each.far.examples}

    def has_far(side: str, among: Sequence[int]) -> str:
        tests = (f"{side}{column} in ({', '.join(map(literal, far[column]))})" for column in far if column in among)
        return f"coalesce({' or '.join(tests) or 'false'}, false)"

    shared = [column for column in scales if column in pair.shared]
    # A number that is no longer one counts as a halving.
    sizes = [
        f"coalesce({scales[c].size(f'o{c}', f'n{c}')}, ({scales[c].number(f'o{c}')} is not null)::int)"
        for c in shared
        if c in delta.cells_changed
    ]
    size = f"case when {REVISED} then greatest({', '.join(sizes) or '0'}) else 0 end"
    value = scales[shared[0]].number(f"n{shared[0]}") if shared else "0"
    rows = (
        f"select {_id([either(column) for column in plot.by])} as id, {has_far('n', shared)} as is_far, "
        f"{size} as size, {REMOVED} as is_lost, {value} as value from delta"
    )
    if added := [column for column in scales if pair.names[column] in diff.columns_added]:
        rows += (
            f" union all select {_id([f'c{column}' for column in plot.by])}, {has_far('c', added)}, 0, false, "
            f"{scales[added[-1]].number(f'c{added[-1]}')} from {pair.new.rows}"
        )
    lost_share = f"{count_of('is_lost')} / {plot.moments}"
    order = f"bool_or(is_far) desc, round(greatest(max(size), {lost_share}), 2) desc, max(abs(value)) desc, id"
    return [
        entity for (entity,) in pair.session.all(f"select id from ({rows}) group by id order by {order} limit {most}")
    ]


def _series(
    delta: Delta,
    plot: Plot,
    lines: Mapping[str, Sequence[int]],
    scales: Mapping[int, Scale],
    entities: Sequence[int],
    most_rows: int,
) -> list[Series]:
    if not entities:
        return []
    pair = delta.pair
    means = ", ".join(f"avg({scale.number(f'c{column}')})" for column, scale in scales.items())
    sides = " union all ".join(
        f"select {side} as side, {_id([f'c{column}' for column in plot.by])} as id, {plot.text} as text, "
        f"min({name_of(plot.names, 'c')}), count(*), [{means}] from {rows.with_blanks} "
        f"where id in ({', '.join(map(str, entities))}) and text is not null group by all"
        for side, rows in enumerate((pair.old, pair.new))
    )
    by_number = "try_cast(text as double) desc, " if plot.time == "text" else ""
    rows = pair.session.all(
        f"select {plot.time} as time, * from ({sides}) where time is not null "
        f"order by {by_number}time desc, side desc, id limit {2 * most_rows}"
    )
    titles = {column: title for title, columns in lines.items() for column in columns}
    values: dict[tuple[int, str], dict[str, list[float | None]]] = defaultdict(dict)
    names, averaged = {}, set()
    times = {time for time, *_ in rows}
    moments = {time: plot.label(time) if isinstance(time, datetime) else shorten(time, 30) for time in times}
    for time, side, entity, _, name, count, numbers in reversed(rows):
        names[entity] = name
        if count > 1:
            averaged.add(entity)
        for column, number in zip(scales, numbers, strict=True):
            point = values[entity, titles[column]].setdefault(plot.periods.get(column, moments[time]), [None, None])
            # A mean's last digits depend on the order of its terms.
            point[side] = float(f"{number:.12g}") if count > 1 and number else number
    found = []
    for entity in entities:
        for title, columns in lines.items():
            points = tuple(
                (at, old, new) for at, (old, new) in values[entity, title].items() if (old, new) != (None, None)
            )
            if len(points) > 1 and any(old != new for _, old, new in points):
                surprise = _surprise(points, scales[columns[-1]].floor)
                found.append(Series(title, names[entity], points, surprise, entity in averaged))
    return found


def _surprise(points: Sequence[Point], floor: float) -> float:
    """The largest of: a revision, the share of points lost, and how far a new point leaps beyond the usual step."""
    both = [(old, new) for _, old, new in points if old is not None and new is not None]
    revised = max((move(old, new, floor) - 1 for old, new in both if old != new), default=0)
    lost = sum(new is None for _, _, new in points) / len(points)
    earlier = [new for _, new in both[-_LATEST:]]
    added = [new for _, old, new in points if old is None and new is not None]
    if not added or not earlier:
        return max(revised, lost, _NEW_POINT if added else 0)
    step = max((abs(later - former) for former, later in pairwise(earlier)), default=0)
    low, high = min(earlier) - step * len(added), max(earlier) + step * len(added)
    leap = max(move(min(max(value, low), high), value, floor) - 1 for value in added)
    return max(revised, lost, leap, _NEW_POINT)
