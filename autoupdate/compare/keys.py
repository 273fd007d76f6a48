"""Finds the columns that identify a row."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod

from autoupdate.compare.census import Census, Key, take_census
from autoupdate.compare.relations import BEYOND_HEADER, Pair, Relation, cells
from autoupdate.compare.sample import Sample
from autoupdate.tables.table import Row
from autoupdate.tables.values import is_date

TIME_NAME = re.compile(r"(?i)(^|[\W_])(year|date|month|week|day|quarter|period|time|datetime|jahr|datum|anno)$")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|code|iso\d?|uuid|symbol|fips|zip|sku|no|nr|geoid)($|[\W_]))|[a-z]I[dD]$")
_ROW_NUMBER_NAME = re.compile(r"(?i)index|row|row.?(number|num|no)|unnamed: 0|column 1|#")
_MOST_CANDIDATES = 10
_MOST_GUESSES = 5
_ENOUGH_TO_TRUST = 10  # Rows that a column must have told apart before its repeats count as duplicates.


def infer_key(pair: Pair, old: Sample, new: Sample) -> Census:
    """Guesses from the samples and tests on all rows. Rows that refute a guess join the samples for the next."""
    names = [pair.names[column] for column in pair.shared]
    before, after = old.rows(names), new.rows(names)
    candidates = _candidates(names, old if old.size else new)
    for _ in range(_MOST_GUESSES):
        key = _guess(pair.names, candidates, before, after)
        if not key:
            break
        census = take_census(pair, key)
        clashes = [[], []] if census.unique else [_clashes(pair, side, key) for side in (pair.old, pair.new)]
        if not any(clashes):
            return census
        before += clashes[0]
        after += clashes[1]
    # The last version may have had a key that the new one breaks, which the checks should hear of.
    if old.size >= _ENOUGH_TO_TRUST and (key := _guess(pair.names, candidates, before, before)):
        census = take_census(pair, key)
        if not _clashes(pair, pair.old, key):
            return census
    return take_census(pair, ())


def _clashes(pair: Pair, side: Relation, key: Key) -> list[Row]:
    """Some rows that differ but have one key."""
    digest = f"hash({cells(key)})"
    keys = f"select {digest} as h from {side.rows} group by h having min(hash({cells(pair.shared)})) "
    keys += f"< max(hash({cells(pair.shared)})) order by h limit 20"
    rows = f"select distinct {cells(pair.shared)} from {side.rows} where {digest} in ({keys})"
    return pair.session.all(f"{rows} order by {cells(key)}, {cells(pair.shared)} limit 400")


def _candidates(names: Sequence[str], sample: Sample) -> list[int]:
    """The columns that could name something, the likeliest first. Measurements can't."""

    def names_things(position: int, name: str) -> bool:
        if name in (BEYOND_HEADER, "geometry", "wkb_geometry", "geom"):
            return False
        if position == 0 or _is_hinted(name) or not sample.is_numeric(name):
            return True
        glance = sample.glance(name)
        few = len(set(sample.column(name))) <= sample.size / 4 and position < len(names) - 1
        return all(map(is_date, glance)) or (few and all(map(str.isdecimal, glance)))

    found = [position for position, name in enumerate(names) if names_things(position, name)]
    return sorted(found, key=lambda position: position > 3 and not _is_hinted(names[position]))[:_MOST_CANDIDATES]


def _is_hinted(name: str) -> bool:
    return bool(_ID_NAME.search(name) or TIME_NAME.search(name))


def _guess(names: Sequence[str], candidates: list[int], before: list[Row], after: list[Row]) -> Key:
    old, new = _Columns(before), _Columns(after)
    matches: dict[Key, int] = {}
    for size in range(1, len(candidates) + 1):
        for key in combinations(sorted(candidates), size):
            is_whole_row = size == len(names) > 1  # Then every revision would count as a lost key.
            if not is_whole_row and not any(set(found) < set(key) for found in matches):
                old_keys = old.unique_keys(key)
                if old_keys is not None and (new_keys := new.unique_keys(key)) is not None:
                    matches[key] = len(old_keys & new_keys)
        enough = min(old.size, new.size) / 2
        if any(count >= enough and not _is_row_number(names, key) for key, count in matches.items()):
            break
    # Too few matches tell nothing: the samples may come from different parts of a shuffled table.
    best = max(matches.values(), default=0)
    expected = best / 2 if best >= min(old.size, new.size) / 10 else 0

    def rank(key: Key) -> tuple[object, ...]:
        has_blanks = any(new.has_blanks(column) for column in key)
        ids = sum(bool(_ID_NAME.search(names[column])) for column in key)
        return (matches[key] < expected, _is_row_number(names, key), len(key), has_blanks, -ids, key)

    return min(matches, key=rank, default=())


def _is_row_number(names: Sequence[str], key: Key) -> bool:
    return any(_ROW_NUMBER_NAME.fullmatch(names[column]) for column in key)


class _Columns:
    """Distinct rows, held by column."""

    def __init__(self, rows: list[Row]) -> None:
        distinct = dict.fromkeys(rows)
        self.size = len(distinct)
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
        if prod(self._varieties(key)) < self.size:
            return None
        keys: set[Row] = set(zip(*(self._cells[column] for column in key), strict=True))
        return keys if len(keys) == self.size else None
