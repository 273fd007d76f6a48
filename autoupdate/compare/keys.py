"""Finds the columns that identify a row."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from math import prod
from operator import itemgetter

from autoupdate.compare.column_names import is_id_name, is_row_number_name, is_time_name
from autoupdate.compare.key_count import Key, KeyCount, count_keys
from autoupdate.compare.periods import Dating
from autoupdate.compare.relations import BEYOND_HEADER, Pair, Relation, cells
from autoupdate.compare.sample import Sample
from autoupdate.tables.table import Row

_MOST_CANDIDATES = 10
_MOST_GUESSES = 5
_EARLY_CELLS = 200_000
_ENOUGH_TO_TRUST = 10  # Rows that a column must have told apart before its repeats count as duplicates.
_FEW_REPEATS = 0.02  # A key may repeat in this share of the rows, where nothing else tells them apart.
_IS_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?").fullmatch
_NEVER = (BEYOND_HEADER, "geometry", "wkb_geometry", "geom")


def infer_key(pair: Pair, old: Sample, new: Sample, datings: Sequence[Dating], last: Key = ()) -> KeyCount:
    """Guesses from the samples and tests on all rows. Rows that refute a guess join the samples for the next.

    `last` is the key of the last accepted update, which stays for as long as it serves.
    """
    count = partial(count_keys, pair, samples=(old, new), datings=datings)
    if last and _still_serves(pair, counted := count(last)):
        return counted
    names = pair.names[: len(pair.shared)]
    before, after = old.rows(names), new.rows(names)
    guesser = _Guesser(names, len(pair.names), old if old.size else new, datings)
    for _ in range(_MOST_GUESSES if pair.cancelling else 0):
        clashes = _early_clashes(pair, guesser.guess(before, after))
        if not any(clashes):
            break
        before, after = _joined(before, clashes[0]), _joined(after, clashes[1])
    for _ in range(_MOST_GUESSES):
        key = guesser.guess(before, after)
        if not key:
            break
        counted = count(key)
        clashes = [[], []] if counted.unique else [_clashes(pair, side, key) for side in (pair.old, pair.new)]
        if not any(clashes):
            return counted
        before, after = _joined(before, clashes[0]), _joined(after, clashes[1])
    # The last version may have had a key that the new one breaks, which the checks should hear of; or nearly a key.
    if old.size >= _ENOUGH_TO_TRUST:
        sampled = old.rows(names)
        for rows, repeats in ((before, 0.0), (sampled, _FEW_REPEATS)):
            if (key := guesser.guess(rows, rows, repeats)) and _repeats(pair, pair.old, key) <= repeats:
                return count(key)
    return count(())


def _joined(sampled: list[Row], from_engine: list[Row]) -> list[Row]:
    """A row may be in both, and its blank cells must not make it two: the engine has null where a reader has ""."""
    return [tuple(cell or None for cell in row) for row in (*sampled, *from_engine)]


def _still_serves(pair: Pair, counted: KeyCount) -> bool:
    return counted.unique or _repeats(pair, pair.old, counted.key) <= _FEW_REPEATS


def _repeats(pair: Pair, side: Relation, key: Key) -> float:
    """The share of the distinct rows whose key an earlier one has."""
    rows = f"select distinct hash({cells(key)}) as k, hash({cells(pair.shared)}) from {side.rows}"
    keys, total = pair.session.one(f"select count(*), sum(n) from (select count(*) as n from ({rows}) group by k)")
    return float(1 - keys / total) if total else 0


def _early_clashes(pair: Pair, key: Key) -> list[list[Row]]:
    """Among the first rows of each version. They refute most wrong guesses, for a small part of a full count's cost."""
    if not key:
        return []
    limit = _EARLY_CELLS // len(pair.names)
    (has_repeats,) = pair.session.one(
        f"select count(*) > count(distinct hash({cells(key)})) from (from {pair.new.only(key)} limit {limit})"
    )
    if not has_repeats:
        return []
    starts = (f"(from {side.rows} limit {limit})" for side in (pair.old, pair.new))
    return [_clashes(pair, Relation(start, start), key) for start in starts]


def _clashes(pair: Pair, side: Relation, key: Key) -> list[Row]:
    """Some rows that differ but have one key."""
    digest = f"hash({cells(key)})"
    keys = f"select {digest} as h from {side.rows} group by h having min(hash({cells(pair.shared)})) "
    keys += f"< max(hash({cells(pair.shared)})) order by h limit 20"
    rows = f"select distinct {cells(pair.shared)} from {side.rows} where {digest} in ({keys})"
    return pair.session.all(f"{rows} order by {cells(key)}, {cells(pair.shared)} limit 400")


class _Guesser:
    def __init__(self, names: Sequence[str], width: int, sample: Sample, datings: Sequence[Dating]) -> None:
        self._width = width
        self._renumbered: set[Key] = set()
        self._names = names
        self._sample = sample
        self._dates = {column for dating in datings for column in dating.columns}
        # The parts of a date are in a key together, or not at all.
        spread = next((dating.columns for dating in datings if len(dating.columns) > 1), ())
        alone = [(column,) for column in range(len(names)) if column not in spread and self._names_things(column)]
        alone.sort(key=lambda part: part[0] > 3 and not self._is_hinted(part[0]))
        self._parts = [spread, *alone][:_MOST_CANDIDATES] if spread else alone[:_MOST_CANDIDATES]

    def _is_hinted(self, column: int) -> bool:
        return bool(column in self._dates or is_id_name(self._names[column]) or is_time_name(self._names[column]))

    def _names_things(self, column: int) -> bool:
        """Measurements don't, nor do lists and long texts."""
        name, sample = self._names[column], self._sample
        glance = sample.glance(name)
        if name in _NEVER or any(cell[:1] in "[{" and cell[-1:] in "]}" for cell in glance):
            return False
        if column == 0 or is_row_number_name(name) or self._is_hinted(column) or not sample.is_quantity(name):
            return True
        if not all(map(str.isdecimal, glance)):
            return False
        variety = len(set(sample.column(name)))
        is_code = len(set(map(len, glance))) == 1 and len(glance[0]) > 3 and variety == sample.size >= _ENOUGH_TO_TRUST
        is_last = column == len(self._names) - 1
        return (is_code and column < 3 and not is_last) or (not is_last and self._is_dimension(name, variety))

    def _is_dimension(self, name: str, variety: int) -> bool:
        """Ages and grades each turn up about as often as the others. Scores and counts don't."""
        if variety > self._sample.size / 4:
            return False
        cells = self._sample.column(name)
        counts = sorted(map(cells.count, set(cells)))
        return counts[-1] <= 2 * counts[len(counts) // 4] + 1 or variety <= 2

    def guess(self, before: list[Row], after: list[Row], repeats: float = 0) -> Key:
        old, new = _Columns(before, repeats), _Columns(after, repeats)
        matches: dict[Key, int] = {}
        for size in range(1, len(self._parts) + 1):
            for parts in combinations(self._parts, size):
                key = tuple(sorted(column for part in parts for column in part))
                is_whole_row = len(key) == self._width > 1  # Then every revision would count as a lost key.
                if not is_whole_row and not any(set(found) < set(key) for found in matches):
                    old_keys = old.unique_keys(key)
                    if old_keys is not None and (new_keys := new.unique_keys(key)) is not None:
                        matches[key] = len(old_keys & new_keys)
                        if self._is_renumbered(key, before, after):
                            self._renumbered.add(key)
            enough = min(old.size, new.size) * 0.9
            if any(count >= enough and not self._is_last_resort(key) for key, count in matches.items()):
                break
        # Too few matches tell nothing: the samples may come from different parts of a shuffled table.
        best = max((count for key, count in matches.items() if not self._is_last_resort(key)), default=0)
        expected = best * 0.95 if best >= min(old.size, new.size) / 10 else 0

        def rank(key: Key) -> tuple[object, ...]:
            has_blanks = any(new.has_blanks(column) for column in key)
            ids = sum(bool(is_id_name(self._names[column])) for column in key)
            return (matches[key] < expected, self._is_last_resort(key), len(key), has_blanks, -ids, key)

        return min(matches, key=rank, default=())

    def _is_renumbered(self, key: Key, before: list[Row], after: list[Row]) -> bool:
        """Whether it counts the rows in both versions, and most of its numbers have gone to other rows."""
        column, others = key[0], [other for part in self._parts for other in part if other not in key]
        if len(key) > 1 or not others or not self._sample.counts_rows(self._names[column]):
            return False
        pairs, named = list(zip(before[:200], after[:200], strict=False)), itemgetter(*others)
        if sum(old[column] == new[column] and named(old) != named(new) for old, new in pairs) <= len(pairs) / 2:
            return False
        names = set(map(named, before))
        return sum(named(new) in names for _, new in pairs) > len(pairs) / 2

    def _is_last_resort(self, key: Key) -> bool:
        """A row's number, or a time of day that happens not to repeat."""
        names = [self._names[column] for column in key]
        is_clock = len(names) == 1 and all(map(_IS_CLOCK, self._sample.glance(names[0])))
        return is_clock or key in self._renumbered or any(map(is_row_number_name, names))


class _Columns:
    """Distinct rows, held by column."""

    def __init__(self, rows: list[Row], repeats: float) -> None:
        distinct = dict.fromkeys(rows)
        self.size = len(distinct)
        self._needed = self.size * (1 - repeats)
        self._cells = list(zip(*distinct, strict=True))
        self._variety: dict[int, int] = {}

    def has_blanks(self, column: int) -> bool:
        return bool(self.size) and not all(self._cells[column])

    def _varieties(self, key: Key) -> Iterator[int]:
        for column in key:
            if column not in self._variety:
                self._variety[column] = len(set(self._cells[column]))
            yield self._variety[column]

    def unique_keys(self, key: Key) -> set[Row] | None:
        if not self.size:
            return set()
        if prod(self._varieties(key)) < self._needed:
            return None
        keys: set[Row] = set(zip(*(self._cells[column] for column in key), strict=True))
        return keys if len(keys) >= self._needed else None
