"""Old against new over time, for charts."""

import re
from collections import defaultdict

from autoupdate.compare.delta import Delta, relative_change
from autoupdate.compare.differences import Series, label
from autoupdate.compare.names import is_time_name
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import literal
from autoupdate.tables.values import is_period

_MOST_COLUMNS = 8
_MOST_ENTITIES = 300
_MOST_POINTS = 150_000


def find_series(delta: Delta, sample: Sample, *, every: bool) -> tuple[str, tuple[Series, ...]]:
    """The time column, and the series that was revised most; with `every`, also the next ones, as many as fit."""
    pair = delta.pair
    time = _time_column(delta, sample)
    if time is None:
        return "", ()
    numeric = [
        column
        for column in dict.fromkeys([*delta.cells_changed, *pair.shared])
        if column not in (*delta.key, time) and sample.is_numeric(pair.names[column])
    ][: _MOST_COLUMNS if every else 1]
    if not numeric:
        return "", ()
    # Where time is no part of the key, a point is the mean of all rows of its time.
    entity = [column for column in delta.key if column != time and time in delta.key]
    entities = _entities(delta, sample, entity, numeric[0], _MOST_ENTITIES if every else 1)
    order = {cells: rank for rank, cells in enumerate(entities)}
    wanted = "".join(f" and {_among(column, {cells[i] for cells in entities})}" for i, column in enumerate(entity))

    group = ", ".join(f"c{column}" for column in (time, *entity))
    means = ", ".join(f"avg({sample.as_number(pair.names[column], f'c{column}')})" for column in numeric)
    sides = " union all ".join(
        f"select {side}, {group}, {means} from {rows.with_blanks} where c{time} is not null{wanted} group by all"
        for side, rows in enumerate((pair.old, pair.new))
    )
    points: dict[tuple[int, int], dict[str, list[float | None]]] = defaultdict(dict)
    for side, moment, *rest in pair.session.all(
        f"from ({sides}) order by 2 desc, 1 limit {_MOST_POINTS // len(numeric)}"
    ):
        rank = order.get(tuple(rest[: len(entity)]))
        for index, value in enumerate(rest[len(entity) :]):
            if rank is not None and value is not None and is_period(moment):
                # Rounded, because a mean's last digits depend on the order of its terms.
                points[index, rank].setdefault(moment, [None, None])[side] = float(f"{value:.12g}")
    series = (
        Series(
            pair.names[numeric[index]],
            label(entities[rank]),
            tuple(
                (moment, old, new)
                for moment, (old, new) in sorted(values.items(), key=lambda item: _in_time_order(item[0]))
            ),
        )
        for (index, rank), values in sorted(points.items())
        if len(values) > 1
    )
    return pair.names[time], tuple(series)


def _in_time_order(period: str) -> str:
    return re.sub(r"(?<=[WM])(?=\d$)", "0", period)  # Week 9 comes before week 10.


def _time_column(delta: Delta, sample: Sample) -> int | None:
    def holds_periods(column: int) -> bool:
        cells = sample.glance(delta.pair.names[column])
        named = is_time_name(delta.pair.names[column]) or (column in delta.key and "-" in "".join(cells))
        return bool(named and cells) and sum(1 for _ in filter(is_period, cells)) >= 0.9 * len(cells)

    steady = (column for column in (*delta.key, *delta.pair.shared) if column not in delta.cells_changed)
    return next(filter(holds_periods, steady), None)


def _entities(delta: Delta, sample: Sample, entity: list[int], column: int, most: int) -> list[tuple[str | None, ...]]:
    """Those with the largest revisions first."""
    if not entity:
        return [()]
    listed = ", ".join(f"coalesce(n{part}, o{part})" for part in entity)
    size = f"max(case when in_old and in_new then abs({relative_change(delta, column, sample)}) end)"
    return delta.pair.session.all(
        f"select {listed} from delta group by all order by {size} desc nulls last, count(*) desc, {listed} limit {most}"
    )


def _among(column: int, values: set[str | None]) -> str:
    return f"coalesce(c{column}, '') in ({', '.join(literal(value or '') for value in values) or 'null'})"
