"""Chooses what a table's charts have on their axes: by the table's shape, or by the `chart` setting."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from autoupdate.compare.column_names import is_time_name, stem
from autoupdate.compare.delta import Delta
from autoupdate.compare.differences import TableDiff
from autoupdate.compare.periods import settle
from autoupdate.compare.shape import Shape
from autoupdate.compare.spellings import Grain, iso
from autoupdate.compare.wanted import ChartChoice


class Plot(Struct, frozen=True):
    """Columns are given by their position in the pair."""

    lines: Mapping[str, Sequence[int]]  # What can be drawn, the most telling first: one column, or one for each period.
    by: tuple[int, ...]  # Each value of these has its own series,
    names: tuple[int, ...]  # which these name.
    axis: str = ""
    text: str = "''"  # SQL for a row's place on the axis, as written,
    time: str = "text"  # and for that `text` as a time, if it is one.
    grain: Grain = "day"
    moments: int = 1  # The rows of a whole series.
    periods: Mapping[int, str] = {}  # Of the columns that are periods.

    def label(self, time: datetime) -> str:
        return iso(time, self.grain)


def choose_plot(delta: Delta, shape: Shape, diff: TableDiff, choice: ChartChoice | None) -> Plot | None:
    """None for a table with nothing to draw over time, such as a register or a list of events."""
    pair, choice = delta.pair, choice or ChartChoice()
    by, names = shape.entities, shape.names
    if choice.by is not None:
        by = tuple(map(pair.names.index, choice.by))
        names = tuple(dict(zip(shape.entities, shape.names, strict=True)).get(column, column) for column in by)
    if shape.period_columns and not choice.x:
        return _over_columns(delta, shape, by, names)

    drawn = choice.y or _worth_drawing(diff, [pair.names[column] for column in shape.measurements])
    lines = {name: [pair.names.index(name)] for name in drawn if name != choice.x}
    if not lines:
        return None
    if choice.x and not (diff.period and diff.period.columns == (choice.x,)):
        x = pair.names.index(choice.x)
        if choice.by is None:
            kept = [place for place, column in enumerate(by) if column != x and x in delta.key]
            by, names = tuple(by[place] for place in kept), tuple(names[place] for place in kept)
        texts = f"(select distinct c{x} as text from {pair.new.with_blanks})"
        dating = next((each for each in shape.dates if each.columns == (x,)), None)
        spelling = dating and settle(pair.session, texts, dating.spellings)
        (moments,) = pair.session.one(f"select count(*) from {texts}")
        if spelling:
            return Plot(lines, by, names, choice.x, f"c{x}", spelling.time("text"), spelling.grain, moments)
        return Plot(lines, by, names, choice.x, f"c{x}", moments=moments)

    if not shape.period or not diff.period:
        return None
    if choice.by is None and by and set(by) == set(delta.key):  # Each row is an event of its own.
        if not choice.columns:
            return None
        by = names = ()
    period = shape.period
    (moments,) = pair.session.one("select greatest(count(*), 1) from periods")
    axis, time = ", ".join(diff.period.columns), period.spelling.time("text")
    return Plot(lines, by, names, axis, period.dating.text("c"), time, period.spelling.grain, moments)


def _worth_drawing(diff: TableDiff, measurements: Sequence[str]) -> list[str]:
    """The measurements that changed. First come those with far new values or lost ones, and then the most moved."""
    weights: dict[str, float] = {}
    if diff.rows.added or diff.rows.removed or not diff.moved:
        weights = dict.fromkeys(measurements, 0)
    for column in diff.moved:
        weights[column.name] = min(abs(column.largest_change or 0), 1)
    for revised in diff.measures.revised if diff.measures else ():
        weights[revised.name] = weights.get(revised.name, 0) + (revised.blanked + revised.zeroed) / revised.cells
    for fresh in diff.measures.fresh if diff.measures else ():
        if fresh.far.count or fresh.blank:
            weights[fresh.name] = 2 + (fresh.far.count + fresh.blank) / fresh.cells
    changed = [name for name in measurements if name in weights]
    changed = [name for name in changed if not is_time_name(name)] or changed  # Such as the date as a fraction.
    return sorted(changed, key=lambda name: -round(weights[name], 2))


def _over_columns(delta: Delta, shape: Shape, by: tuple[int, ...], names: tuple[int, ...]) -> Plot:
    """Columns such as "cases_2023" and "cases_2024" make one line."""
    places = {name: column for column, name in enumerate(delta.pair.names)}
    lines = defaultdict(list)
    for name in shape.period_columns:
        lines[stem(name)].append(places[name])
    periods = {places[name]: iso(time, shape.column_grain) for name, time in shape.period_columns.items()}
    return Plot(lines, by, names, periods=periods)
