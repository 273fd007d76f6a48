"""Measures new rows, and new columns of periods, against the last values of their own series."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.compare.changed_cells import MOST_CELLS, Texts, WholeRows, series_of
from autoupdate.compare.column_names import stem
from autoupdate.compare.delta import Delta
from autoupdate.compare.distance import floor_for, is_placeholder, move, ratio_of, scatter, swapped_pairs
from autoupdate.compare.measures import Count, Fresh
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape

_LAST = 30  # Earlier values that a new one is set against.
_FEWEST_EARLIER, _FEWEST_ENTITIES = 3, 8
_FAR, _VERY_FAR, _ABSURD = 5, 50, 1000  # Times beyond the range of the earlier values.
_FAR_FROM_OTHER_ROWS = 20
_STEPS = 10  # A steady series is out of line sooner: after so many of its largest step, and half its size.


class _Series(Struct, frozen=True):
    """One entity's cells in one column."""

    earlier: Texts
    new: Texts
    steps: Sequence[int] = ()  # How many periods on each new cell is. Empty where the earlier ones are other rows.


def measure_fresh(
    delta: Delta, shape: Shape, added: WholeRows, continued: Sequence[str], before: Sample, after: Sample
) -> tuple[Fresh, ...]:
    columns = [*_of_new_columns(shape, continued, after)]
    if added.size and shape.measurements:
        columns += _of_new_rows(delta, shape, added, before)
    return tuple(column for column in columns if column.cells)


def _of_new_columns(shape: Shape, continued: Sequence[str], after: Sample) -> Iterator[Fresh]:
    earlier = [name for name in shape.period_columns if name in after.names and name not in continued]
    for step, name in enumerate((name for name in continued if name in after.names), start=1):
        alike = [other for other in earlier if stem(other) == stem(name)] or earlier
        rows = after.rows([*alike[-_LAST:], name])[: MOST_CELLS // _LAST // len(continued) + 20]
        yield _measure(name, [_Series(row[:-1], row[-1:], [step]) for row in rows], after)[0]


def _of_new_rows(delta: Delta, shape: Shape, added: WholeRows, before: Sample) -> list[Fresh]:
    names = delta.pair.names
    by_series: dict[int, list[int]] = defaultdict(list)
    for index, (entity, step) in enumerate(zip(added.entities, added.steps, strict=True)):
        if step and shape.is_series:
            by_series[entity].append(index)
    earlier = _last_values(delta, shape, list(by_series))
    measured, ends, column_series = {}, {}, {}
    for place, column in enumerate(shape.measurements):
        new = added.column(column)
        series = [
            _Series(values[place], [new[i] for i in by_series[entity]], [added.steps[i] for i in by_series[entity]])
            for entity, values in earlier.items()
        ]
        series = series or [_Series(before.column(names[column]), new)]
        column_series[column] = series
        measured[column], ends[column] = _measure(names[column], series, before)
    for one, other in swapped_pairs({column: ends[column] for column, each in measured.items() if each.far.count}):
        measured[one] = replace(measured[one], swapped_with=names[other])
    for column in measured if earlier else ():
        measured[column] = replace(
            measured[column], is_scattered=_is_scattered(column_series[column], before, names[column])
        )
    scale = added.total / added.size if not earlier else 1
    return [
        replace(each, cells=round(each.cells * scale), far=replace(each.far, count=round(each.far.count * scale)))
        for each in measured.values()
    ]


def _is_scattered(all_series: Sequence[_Series], sample: Sample, name: str) -> bool:
    """Whether entities that kept their order of size so far have lost it."""
    cells = (sample.numbers(name, [*series.earlier[-3:], series.new[0]]) for series in all_series)
    whole = [list(filter(None, numbers)) for numbers in cells if len(numbers) == 4 and all(numbers)]
    if len(whole) < _FEWEST_ENTITIES:
        return False
    *earlier, last = (scatter(*pair) for pair in pairwise(zip(*whole, strict=True)))
    return last >= max(0.6, 5 * max(earlier))


def _last_values(delta: Delta, shape: Shape, entities: list[int]) -> dict[int, list[Texts]]:
    """By entity and measurement, oldest first."""
    if not entities or not shape.period:
        return {}
    room = max(MOST_CELLS // 2 // _LAST // len(shape.measurements), 5)
    last = f"select text, time from periods where old_rows > 0 and time is not null order by time desc limit {_LAST}"
    rows: dict[int, list[Texts]] = defaultdict(list)
    for entity, *values in delta.pair.session.all(
        f"select {series_of(shape, 'c')} as series, {cells(shape.measurements)} from {delta.pair.old.with_blanks} "
        f"join ({last}) on text = {shape.period.dating.text('c')} "
        f"where series in ({', '.join(map(str, entities[:room]))}) order by time, series"
    ):
        rows[entity].append(values)
    return {entity: list(zip(*values, strict=True)) for entity, values in rows.items()}


def _measure(
    name: str, all_series: Sequence[_Series], sample: Sample
) -> tuple[Fresh, dict[int, tuple[object, object]]]:
    """Also gives the last earlier value beside each new one."""
    count = blank = very_far = longest = 0
    far: list[tuple[str, float]] = []
    ends: dict[int, tuple[object, object]] = {}
    for series in all_series:
        earlier = [number for number in sample.numbers(name, series.earlier) if number is not None]
        if len(earlier) < _FEWEST_EARLIER:
            continue
        longest = max(longest, len(earlier))
        usual = _Usual(earlier, series)
        for index, (text, number) in enumerate(zip(series.new, sample.numbers(name, series.new), strict=True)):
            count += 1
            if number is None:
                blank += len(earlier) == len(series.earlier) and bool(series.steps)
                continue
            ends[count] = (earlier[-1], number)
            if distance := usual.distance(number, series.steps[index] if series.steps else 0):
                far.append((text or "", ratio_of(usual.typical, number)))
                very_far += usual.is_absurd(number, distance)
    examples = tuple(dict.fromkeys(text for text, _ in far))[:3]
    ratio = median(ratio for _, ratio in far) if far else 1
    return Fresh(name, count, longest, Count(len(far), examples), very_far, ratio, blank=blank), ends


class _Usual:
    """The range of a series' earlier values."""

    def __init__(self, earlier: list[float], series: _Series) -> None:
        self._earlier = earlier
        self._low, self._high = min(earlier), max(earlier)
        self._floor = floor_for(earlier, series.earlier)
        self._step = max(abs(later - former) for former, later in pairwise(earlier))
        self.typical = median(earlier) or self._high or self._low

    def is_absurd(self, number: float, distance: float) -> bool:
        """Even for one cell among many. A series that is often 0 can jump, and any can miss or undo a report."""
        largest = max(abs(self._low), abs(self._high))
        is_correction = number < 0 <= self._low and abs(number) < _VERY_FAR * largest and distance != _ABSURD
        if number == 0 or is_correction:
            return False
        return distance >= (_VERY_FAR if all(self._earlier) else _ABSURD)

    def distance(self, number: float, steps: int) -> float:
        """How many times beyond the range it is; 0 if that is not far."""
        if self._low <= number <= self._high:
            return 0
        if is_placeholder(number, self._earlier):
            return _ABSURD
        edge = self._high if number > self._high else self._low
        beyond = move(edge, number, self._floor)
        spread = abs(number - edge) / (self._high - self._low + self._floor)
        if not steps:
            return beyond if beyond >= _FAR_FROM_OTHER_ROWS and (spread >= 1 or number) else 0
        if self._earlier.count(0) > len(self._earlier) / 2:  # Such as rain, which comes all at once.
            return beyond if beyond >= _ABSURD else 0
        if number * self._low < 0 < self._low * self._high and spread >= 1 and abs(number) > self._floor:
            return max(beyond, _FAR)
        is_leap = beyond >= 1.5 and abs(number - edge) > _STEPS * (self._step + self._floor) * steps**0.5
        return beyond if is_leap or beyond >= _FAR else 0
