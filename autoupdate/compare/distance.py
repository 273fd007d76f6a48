"""How far apart two values are. Pure arithmetic, shared by the measures of revised and of new values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from statistics import median

_PLACEHOLDER = re.compile(
    r"-9+(\.9*|\.0)?|9{3,}(\.9*|\.0)?|-1\.0|-(8{3,}|7{3,})\.0|-?2147483648\.0|-32768\.0|65535\.0"
).fullmatch
_DECIMALS = re.compile(r"[.,](\d*[1-9])0*\D*$").search
_PLAIN = r"-?\d{1,30}(?:\.\d{1,30})?"
_WITHIN = re.compile(rf'({_PLAIN}) ?[^\W\d_][^\d,;]{{0,7}}$|\{{.*?"coordinates": ?\[+({_PLAIN})').match
_MOST_PAIRED = 40
_ROWS_PAIRED = 60


def decimals(text: str | None) -> int:
    found = _DECIMALS(text or "")
    return len(found[1]) if found else 0


def floor_for(numbers: Sequence[float], texts: Sequence[str | None]) -> float:
    """The size below which a ratio says little: from 1 case to 3, or from 0.01 to 0.3 in a column around zero."""
    sizes = [abs(number) for number in numbers if number]
    places = 0 if all(map(float.is_integer, sizes)) else max(map(decimals, texts[:200]))
    has_both_signs = bool(numbers) and min(numbers) < 0 < max(numbers)
    typical = median(sizes) if sizes else 0
    if not places and 0 < typical < 1:  # Written with an exponent.
        return typical / 100
    return max(3 * 10.0 ** -min(places, 100), typical / (4 if has_both_signs else 100))


def move(old: float, new: float, floor: float) -> float:
    """1 for no change, and about 2 for a doubling or a halving."""
    return 1 + abs(new - old) / (min(abs(old), abs(new)) + floor)


def ratio_of(old: float, new: float) -> float:
    return new / old if old else 1.0


def numbers_within(texts: Sequence[str | None]) -> list[float | None]:
    """The number in a cell that has a unit after it, or the first coordinate of a point."""
    found = (_WITHIN(text or "") for text in texts)
    return [float(match[1] or match[2]) if match else None for match in found]


def could_be_placeholder(number: float) -> bool:
    return (number < 0 or number >= 999) and bool(_PLACEHOLDER(repr(number)))


def is_placeholder(number: float, usual: Sequence[float]) -> bool:
    """Whether it is one of the numbers that stand for "unknown", and is out of place among the usual ones."""
    if not usual or not _PLACEHOLDER(repr(number)):
        return False
    if number < 0 <= min(usual):
        return number <= -9 or median(usual) > 10
    return abs(number) >= 99 and abs(number - median(usual)) > 0.75 * max(abs(number), abs(median(usual)))


def swapped_pairs(columns: Mapping[int, Mapping[int, tuple[object, object]]]) -> Iterator[tuple[int, int]]:
    """Columns whose new cells are much nearer to each other's old ones. Each gives its old and new cell, by row."""

    def typical_distance(column: int) -> float:
        cells = list(islice(columns[column].values(), _ROWS_PAIRED))
        return median(_distance(old, new) for old, new in cells) if cells else 0

    taken: set[int] = set()
    for one, other in combinations(sorted(columns, key=typical_distance, reverse=True)[:_MOST_PAIRED], 2):
        if not taken & {one, other} and _are_crossed(columns[one], columns[other]):
            taken |= {one, other}
            yield min(one, other), max(one, other)


def _are_crossed(one: Mapping[int, tuple[object, object]], other: Mapping[int, tuple[object, object]]) -> bool:
    rows = list(islice((row for row in one if row in other), _ROWS_PAIRED))
    crossed = 0
    for tried, row in enumerate(rows, start=1):
        (a_old, a_new), (b_old, b_new) = one[row], other[row]
        straight = _distance(a_old, a_new) + _distance(b_old, b_new)
        crossed += _distance(a_old, b_new) + _distance(b_old, a_new) < straight / 2
        if tried - crossed > len(rows) / 4:
            return False
    return len(rows) >= 3


def _distance(one: object, other: object) -> float:
    if one == other:
        return 0
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) / max(abs(one), abs(other))
    return 1


def scatter(olds: Sequence[float], news: Sequence[float]) -> float:
    """By ranks, so that a rise or a factor that all rows share is no scatter."""
    if len(olds) < 5:
        return 0
    distances = (abs(a - b) for a, b in zip(_ranks(olds), _ranks(news), strict=True))
    return sum(distances) / len(olds) / (len(olds) / 3)


def _ranks(numbers: Sequence[float]) -> list[int]:
    ranks = [0] * len(numbers)
    for rank, index in enumerate(sorted(range(len(numbers)), key=numbers.__getitem__)):
        ranks[index] = rank
    return ranks
