"""Measures what became of the accepted values of each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import exp, log
from statistics import fmean, median, median_low

from autoupdate.base.records import replace
from autoupdate.compare.changed_cells import RevisedCells
from autoupdate.compare.delta import Delta, count_of
from autoupdate.compare.distance import (
    could_be_placeholder,
    decimals,
    floor_for,
    is_placeholder,
    move,
    numbers_within,
    scatter,
    swapped_pairs,
)
from autoupdate.compare.measures import Count, Revised, Shifted
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape
from autoupdate.compare.shifts import MovedNumber, shifted_rows, shifted_series
from autoupdate.tables.values import is_missing

MOVES = (1.02, 1.1, 1.5, 3.0, 8.0)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d").match
_IS_INFINITE = re.compile(r"(?i)\s*[-+]?inf(inity)?\s*").fullmatch
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_FEWEST = 5  # Cells that it takes to speak of a pattern.


def measure_revised(
    delta: Delta, shape: Shape, drawn: Mapping[int, RevisedCells], before: Sample, after: Sample
) -> tuple[Revised, ...]:
    names, rows = delta.pair.names, delta.rows
    kept = rows.old - rows.removed if delta.key else rows.old
    dates = {column for dating in shape.dates for column in dating.columns}
    columns = {
        column: _Column(names[column], cells, before, kept, shape.is_series, column in dates)
        for column, cells in drawn.items()
        if not (before.counts_rows(names[column]) and after.counts_rows(names[column]))
    }
    measured = {position: column.measure() for position, column in columns.items()}
    for one, other in swapped_pairs({p: c.by_row() for p, c in columns.items() if measured[p].cells >= kept / 10}):
        measured[one] = replace(measured[one], swapped_with=names[other])
        measured[other] = replace(measured[other], swapped_with=names[one])
    for position, column in columns.items():
        if column.weight > 1 and delta.key and not measured[position].displaced:
            measured[position] = replace(
                measured[position], displaced=column.displaced_in(_first_cells(delta, position, before, after))
            )
    for position, shifted in _shifts(delta, shape, columns).items():
        measured[position] = replace(measured[position], shifted=shifted)
    return tuple(_with_true_totals(delta, measured, before).values())


def _first_cells(delta: Delta, column: int, before: Sample, after: Sample) -> list[tuple[object, object]]:
    """The revised cells of the first rows. Unlike an even sample, these have their neighbours with them."""
    names = [delta.pair.names[position] for position in (*delta.key, column)]
    old = {tuple(row[:-1]): row[-1] for row in before.rows(names)}
    return [(old[key], row[-1]) for row in after.rows(names) if old.get(key := tuple(row[:-1]), row[-1]) != row[-1]]


def _shifts(delta: Delta, shape: Shape, columns: Mapping[int, _Column]) -> dict[int, Shifted]:
    numbers = {position: column.numbers for position, column in columns.items()}
    if shape.entities and shape.is_series:
        return shifted_series(delta, shape, numbers, {position: column.weight for position, column in columns.items()})
    return shifted_rows(shape, numbers) if shape.entities and shape.entities == delta.key else {}


class _Column:
    def __init__(
        self, name: str, cells: RevisedCells, before: Sample, kept: int, is_series: bool, is_date: bool
    ) -> None:
        self._is_date = is_date
        self._is_series = is_series
        self.name, self.cells, self.kept = name, cells, kept
        self.weight = cells.total / len(cells.old)
        self.old, self.new = before.numbers(name, cells.old), before.numbers(name, cells.new)
        if self.old.count(None) == len(self.old):
            self.old, self.new = numbers_within(cells.old), numbers_within(cells.new)
        self.was_filled = [
            number is not None or _is_filled(text) for number, text in zip(self.old, cells.old, strict=True)
        ]
        self.is_numeric = len(self.old) - self.old.count(None) >= 0.8 * sum(self.was_filled) > 0
        self._before = before
        # Such as the number of the release, in every row.
        is_stamp = len(set(self.old)) == len(set(self.new)) == 1 and len(self.old) > 1 and all(self.new)
        self.numbers = self._numbers() if self.is_numeric and not is_stamp else []

    def _numbers(self) -> list[MovedNumber]:
        cells, size = self.cells, len(self.old)
        floor = floor_for([number for number in self.old if number is not None], cells.old)
        places = zip(cells.entities or [""] * size, cells.recent or [True] * size, strict=True)
        return [
            MovedNumber(old, new, move(old, new, floor), *place)
            for old, new, place in zip(self.old, self.new, places, strict=True)
            if old is not None and new is not None and old != new
        ]

    def count(self, hits: Iterable[object]) -> int:
        return round(self.weight * sum(map(bool, hits)))

    def by_row(self) -> dict[int, tuple[object, object]]:
        old, new = (self.old, self.new) if self.is_numeric else (self.cells.old, self.cells.new)
        return dict(zip(self.cells.rows, zip(old, new, strict=True), strict=False))

    def measure(self) -> Revised:
        cells = self.cells
        texts = [(old, new) for old, new, filled in zip(cells.old, cells.new, self.was_filled, strict=True) if filled]
        gained = self.count(
            _is_filled(new) for new, filled in zip(cells.new, self.was_filled, strict=True) if not filled
        )
        blanked = max(self.count(not _is_filled(new) for _, new in texts) - gained, 0)
        measured = Revised(self.name, cells.total, self.kept, self.kept, self.is_numeric, blanked)
        pairs = [(old or "", new or "") for old, new in texts if _is_filled(new)]
        if not pairs:
            return measured
        measured = self._with_constant(measured, pairs)
        if not self.is_numeric:
            return self._with_texts(measured, pairs)
        if not self.numbers:
            return measured
        return self._with_moves(self._with_ratio(measured))

    def _with_constant(self, measured: Revised, pairs: Sequence[tuple[str, str]]) -> Revised:
        counts = Counter(new for _, new in pairs)
        if self.is_numeric and (marks := self._placeholders(counts)):
            count = round(sum(counts[mark] for mark in marks) * self.weight)
            return replace(measured, constant=Count(count, tuple(marks[:3])), is_placeholder=True)
        value, times = counts.most_common(1)[0]
        replaced = {old for old, new in pairs if new == value}
        is_stamp = self._is_date and (not _ISO_DATE(value) or value >= max(replaced))
        is_many = times >= len(pairs) / 2 and len(replaced) >= min(_FEWEST, max(self.kept / 2, 3))
        if is_stamp or not is_many or self._before.numbers(self.name, [value]) == [0]:
            return measured
        return replace(measured, constant=Count(round(times * self.weight), (value,)))

    def _placeholders(self, new_texts: Iterable[str]) -> list[str]:
        marks = [text for text in new_texts if _IS_INFINITE(text)]
        replaced = defaultdict(list)
        for text, old, new in zip(self.cells.new, self.old, self.new, strict=True):
            if old is not None and new is not None and could_be_placeholder(new):
                replaced[text or "", new].append(old)
        known = set(self._before.column(self.name))
        # One such number turns up by chance among a great many revisions, and then comes from nearby.
        return marks + [
            text
            for (text, number), olds in replaced.items()
            if is_placeholder(number, olds) and (text not in known or len(olds) > 2)
        ]

    def _with_texts(self, measured: Revised, pairs: Sequence[tuple[str, str]]) -> Revised:
        olds, news = zip(*pairs, strict=True)
        is_varied = len(set(olds)) > 1 and not self._is_date  # Else it is a stamp.
        return replace(
            measured,
            rewritten=self.count(_letters(old) != _letters(new) for old, new in pairs) if is_varied else 0,
            backdated=self.count(_ISO_DATE(old) and _ISO_DATE(new) and new < old for old, new in pairs),
            displaced=self._displaced(olds, news),
        )

    def _with_ratio(self, measured: Revised) -> Revised:
        ratios = [cell.new / cell.old for cell in self.numbers if cell.old and cell.new]
        if not ratios:
            return measured
        # What the latest periods gain as they fill up is no revision of the past.
        lasting = [cell for cell in self.numbers if not (self._is_series and cell.recent)]
        logs = [log(cell.new / cell.old) for cell in lasting if cell.old and cell.new / cell.old > 0]
        # A factor on some rows must not be lost among the small revisions of the others.
        larger = [cell for cell in self.numbers if cell.old and cell.new and cell.move >= MOVES[1]]
        candidates = [ratios]
        if len({cell.old for cell in larger}) >= _FEWEST:
            candidates.insert(0, [cell.new / cell.old for cell in larger])
        for among in candidates:
            ratio = median_low(among)
            tolerance = min(max(abs(ratio - 1) / 20, 0.002), abs(ratio) / 5)
            if sum(abs(each - ratio) <= tolerance for each in among) >= 0.7 * len(among):
                break
        else:
            tolerance = -1
        return replace(
            measured,
            ratio=ratio,
            at_ratio=self.count(abs(each - ratio) <= tolerance for each in ratios),
            total_ratio=exp(min(self.weight * sum(logs) / max(self.kept, 1), 99)),
        )

    def _with_moves(self, measured: Revised) -> Revised:
        numbers = self.numbers
        olds, news = [cell.old for cell in numbers], [cell.new for cell in numbers]
        settled = [cell for cell in numbers if not cell.recent]
        reported = [
            cell for cell in numbers if cell.old or not (self._is_series and cell.recent)
        ]  # A late 0 was a blank.
        fractional = [cell for cell in numbers if not cell.old.is_integer()]
        far = [cell for cell in numbers if cell.move >= MOVES[3]] or numbers
        zeroed = [cell for cell in numbers if cell.new == 0]
        # Such as a mark on the latest periods, which goes as they become final.
        is_flag = self._is_series and len({cell.old for cell in zeroed}) == 1 and all(cell.recent for cell in zeroed)
        leapt = self._leapt(olds)
        return replace(
            measured,
            zeroed=0 if is_flag else max(self.count(zeroed) - self.count(cell.old == 0 for cell in numbers), 0),
            fractional=self.count(fractional),
            rounded=self._rounded(fractional),
            displaced=max(self._displaced_numbers(numbers), self._displaced_numbers(settled)),
            scatter=scatter(olds, news),
            scale=_typical_size(news) / _typical_size(olds),
            moved={least: self.count(cell.move >= least for cell in reported) for least in MOVES},
            settled_moved={least: self.count(cell.move >= least for cell in settled) for least in MOVES},
            leapt=Count(self.count(leapt), tuple(f"{cell.old:g} → {cell.new:g}" for cell in leapt[:3])),
            leap_ratio=median_low([cell.new / cell.old for cell in far if cell.old and cell.new] or [1.0]),
        )

    def _leapt(self, olds: Sequence[float]) -> list[MovedNumber]:
        """The cells that went far beyond all that the column had."""
        if not (far := [cell for cell in self.numbers if cell.move >= 80]):
            return []
        known = self._before.numbers(self.name, self._before.column(self.name))
        reach = 10 * max(abs(number) for number in (*known, *olds) if number is not None)
        return [cell for cell in far if abs(cell.new) > reach > 0]

    def _rounded(self, fractional: Sequence[MovedNumber]) -> int:
        """Dropping digits that said next to nothing, as from 0.30000000000000004, is no loss."""
        places = max(map(decimals, self.cells.new))
        if all(cell.new.is_integer() for cell in fractional) or not places:
            return self.count(abs(cell.new - cell.old) > 1e-6 * abs(cell.old) for cell in fractional)
        had_more = median(map(decimals, self.cells.old)) > places
        if had_more and fractional and median(cell.move for cell in fractional) > 1.001:
            return self.count(fractional)
        return self.count(cell.new.is_integer() and abs(cell.new - cell.old) < 1 for cell in fractional)

    def _displaced_numbers(self, cells: Sequence[MovedNumber]) -> int:
        """Also where all values have moved on a little: in order of size they then still match, far beyond chance."""
        olds, news = [cell.old for cell in cells], [cell.new for cell in cells]
        if len(set(olds)) < _FEWEST:
            return 0
        is_rank = all(map(float.is_integer, olds)) and len(set(olds)) > 0.9 * len(olds) and max(olds) <= 1.1 * self.kept
        if is_rank and not self._is_series and scatter(olds, news) < 0.5:
            return 0
        by_row = median(abs(new - old) for old, new in zip(olds, news, strict=True))
        by_size = fmean(abs(new - old) for old, new in zip(sorted(olds), sorted(news), strict=True))
        is_shuffled = by_row > 3 * len(cells) ** 0.5 * by_size
        return self.count(cells) if is_shuffled else self._displaced(olds, news)

    def displaced_in(self, cells: Sequence[tuple[object, object]]) -> int:
        """All the revised cells, if most of these few are displaced."""
        found = self._displaced(*zip(*cells, strict=True)) / self.weight if len(cells) >= 100 else 0
        return self.cells.total if found > len(cells) / 2 else 0

    def _displaced(self, olds: Sequence[object], news: Sequence[object]) -> int:
        """Where values are few, any revision lands on some other row's value. Half the old ones show how often."""
        if len(set(olds)) < _FEWEST:
            return 0
        half = len(olds) // 2
        by_chance = _overlap(olds[:half], olds[half:]) / half
        shared = _overlap(olds, news)
        return round(shared * self.weight) if 1 - shared / len(olds) <= (1 - by_chance) / 4 else 0


def _typical_size(numbers: Sequence[float]) -> float:
    return median([abs(number) for number in numbers if number] or [1.0])


def _is_filled(text: str | None) -> bool:
    return bool(text) and not is_missing(text or "")


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).lower()


def _overlap(one: Iterable[object], other: Iterable[object]) -> int:
    return (Counter(one) & Counter(other)).total()


def _with_true_totals(delta: Delta, measured: dict[int, Revised], before: Sample) -> dict[int, Revised]:
    """A sparse column can lose all that it had in a few rows. So where values were lost, its own are counted."""
    rows = delta.rows
    losing = [column for column, each in measured.items() if each.blanked + each.zeroed > max(1, rows.old / 1000)]
    if not losing:
        return measured
    tests = (
        f"count(nullif(c{column}, '')), {count_of(before.as_number(measured[column].name, f'c{column}') + ' != 0')}"
        for column in losing
    )
    counts = delta.pair.session.one(f"select {', '.join(tests)} from {delta.pair.old.with_blanks}")
    for column, filled, nonzero in zip(losing, counts[::2], counts[1::2], strict=True):
        kept = measured[column].filled
        measured[column] = replace(measured[column], filled=min(filled, kept), nonzero=min(nonzero, kept))
    return measured
