"""How far each revised column moved, and the largest revisions of all. Two queries, both on the differing rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from autoupdate.base.records import replace
from autoupdate.compare.delta import EXAMPLES, REVISED, Delta, revised_in
from autoupdate.compare.differences import MovedColumn, Revision, label, shorten
from autoupdate.compare.distance import floor_for
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape
from autoupdate.compare.spellings import iso

LONGEST_CELL = 2000
_MEDIAN_OF = 1_000_000  # A median holds all its values in memory, so beyond this many it takes a sample.
_CANDIDATES = 300  # Of one column.
_LONGEST_NAME, _LONGEST_CODE = 40, 12
_FEWEST_FOR_A_FLAG = 20  # Rows.
_PLACES_FOR_TEXT = 3
_MOST_OF_A_KIND = 2  # Revisions of one entity, while others wait for a place.


class Scale:
    """SQL for the numbers in one column, and for how far apart two of them are."""

    def __init__(self, name: str, sample: Sample) -> None:
        self._name, self._sample = name, sample
        texts = sample.glance(name)
        self.floor = floor_for([number for number in sample.numbers(name, texts) if number is not None], texts)

    def number(self, cell: str) -> str:
        return self._sample.as_number(self._name, cell)

    def size(self, old: str, new: str) -> str:
        return _size(self.number(old), self.number(new), repr(self.floor))


def _size(old: str, new: str, floor: str) -> str:
    """As `distance.move`, less 1. The floor keeps a move from next to nothing from looking huge."""
    return f"(abs({new} - {old}) / (least(abs({old}), abs({new})) + {floor}))"


def _change(old: str, new: str) -> str:
    return f"(({new} - {old}) / (case when abs({old}) > 1e-150 then abs({old}) end))"


class _Figures(Struct, frozen=True):
    numbers: int = 0  # Revised cells that were a number, and now are another.
    size: float = 0  # Of the largest move.
    median_change: float | None = None
    largest_change: float | None = None


class _Candidate(Struct, frozen=True):
    revision: Revision
    size: float
    entity: str


def without_flags(shape: Shape, names: Sequence[str], before: Sample, after: Sample) -> Shape:
    """A column with the same two values in both versions marks rows, as provisional for one. It measures nothing."""
    if not (before.complete and after.complete) or before.size < _FEWEST_FOR_A_FLAG:
        return shape

    def is_flag(name: str) -> bool:
        values = set(before.column(name))
        return len(values - {None, ""}) == 2 and values == set(after.column(name))

    return replace(shape, measurements=tuple(column for column in shape.measurements if not is_flag(names[column])))


def movements(delta: Delta, shape: Shape, sample: Sample) -> tuple[tuple[MovedColumn, ...], tuple[Revision, ...]]:
    if not delta.cells_changed:
        return (), ()
    names = delta.pair.names
    scales = {column: Scale(names[column], sample) for column in shape.measurements if column in delta.cells_changed}
    figures = dict.fromkeys(delta.cells_changed, _Figures()) | _figures(delta, scales)
    moved = tuple(
        MovedColumn(names[column], count, figures[column].median_change, figures[column].largest_change)
        for column, count in delta.cells_changed.items()
    )
    with_numbers = sorted((c for c in figures if figures[c].numbers), key=lambda c: -figures[c].size)
    others = {column: count - figures[column].numbers for column, count in delta.cells_changed.items()}
    with_others = sorted((column for column in others if others[column]), key=lambda column: -others[column])
    found = _candidates(delta, shape, scales, with_numbers[:EXAMPLES], with_others[:EXAMPLES])
    return moved, _chosen(found, delta, shape)


def _figures(delta: Delta, scales: Mapping[int, Scale]) -> dict[int, _Figures]:
    """Columns that write their numbers alike are read together, so a wide table needs no longer a query."""
    alike = defaultdict(list)
    for column, scale in scales.items():
        alike[scale.number("old"), scale.number("new")].append(column)
    if not alike:
        return {}
    room = _MEDIAN_OF // len(scales) + 1
    parts = []
    for (old, new), columns in alike.items():
        olds, news = (_in_turn(f"{side}{column}" for column in columns) for side in "on")
        floors = _in_turn(f"{scales[column].floor:.17e}" for column in columns)
        steps = _in_turn(delta.cells_changed[column] // room + 1 for column in columns)
        parts.append(
            f"select place, floor, row % step::ubigint = 0 as is_drawn, {old} as a, {new} as b from ("
            f"select {_in_turn(columns)} as place, {floors} as floor, {steps} as step, {olds} as old, {news} as new, "
            f"hash({cells(delta.key, 'n')}) as row from delta where {REVISED}) where old != new"
        )
    size, change = _size("a", "b", "floor"), _change("a", "b")
    rows = delta.pair.session.all(
        f"with numbers as materialized ({' union all '.join(parts)}) "  # Else the filter reads each number again.
        f"select place, count(*), max({size}), median(abs({change})) filter (is_drawn), "
        f"max(row({size}, {change}))[2] from numbers where a != b group by place"
    )
    return {column: _Figures(*rest) for column, *rest in rows}


def _in_turn(values: Iterable[object]) -> str:
    """SQL that makes a row for each of these values. One alone needs no list, which is slow to take apart."""
    first, *rest = map(str, values)
    return f"unnest([{', '.join((first, *rest))}])" if rest else first


def _candidates(
    delta: Delta, shape: Shape, scales: Mapping[int, Scale], with_numbers: Sequence[int], with_others: Sequence[int]
) -> list[_Candidate]:
    key = cells(delta.key, "n")
    period = shape.period if shape.is_series else None

    def top(column: int, has_moved: bool) -> str:
        """Each cell is read as a number once, and only the first rows are put in words."""
        old, new = f"o{column}", f"n{column}"
        numbers, floor = "null::double as a, null::double as b", 0.0
        if scale := scales.get(column):
            numbers, floor = f"{scale.number(old)} as a, {scale.number(new)} as b", scale.floor
        needed = cells(sorted({column, *delta.key, *shape.names, *shape.entities}), "n")
        revised = f"select {old}, {needed}, {numbers} from delta where {revised_in(column)}"
        firsts = (
            f"select *, {_change('a', 'b')} as change, coalesce({_size('a', 'b', repr(floor))}, 0) as size "
            f"from ({revised}) order by {'size desc' if has_moved else 'size'}, change desc, {new} is not null, {key} "
            f"limit {_CANDIDATES}"
        )
        return (
            f"(select {column}, left({old}, {LONGEST_CELL}), left({new}, {LONGEST_CELL}), change, size, "
            f"{period.dating.text('n') if period else 'null'} as text, "
            f"[{cells(shape.names, 'n')}], [{cells(shape.entities, 'n')}], [{key}] "
            f"from ({firsts}) where size {'>' if has_moved else '='} 0)"
        )

    parts = [*(top(column, True) for column in with_numbers), *(top(column, False) for column in with_others)]
    time = period.spelling.time("text") if period else "null"
    found = []
    for start, column, old, new, change, size, text, names, codes, values in delta.pair.session.all(
        f"select {time}, * from ({' union all '.join(parts)})"
    ):
        words = list(map(_in_words, codes if column in shape.names else names, codes, strict=True))
        if not set(shape.entities) <= set(delta.key):
            words = [f"{label(values)} ({', '.join(words)})"]
        if period:
            words.append(iso(start, period.spelling.grain) if start else label((text,)))
        revision = Revision(tuple(values), delta.pair.names[column], old, new, change, ", ".join(words), size > 0)
        found.append(_Candidate(revision, size, label(codes)))
    return found


def _in_words(name: str | None, code: str | None) -> str:
    """Such as "Peru (PER)". A long code tells a reader nothing."""
    if not name or name == code:
        return label((code,))
    name = shorten(name, _LONGEST_NAME)
    return f"{name} ({code})" if code and len(code) <= _LONGEST_CODE else name


def _chosen(found: Sequence[_Candidate], delta: Delta, shape: Shape) -> tuple[Revision, ...]:
    """The largest moves, and then a few changes of other kinds."""
    moves = sorted((each for each in found if each.size), key=lambda each: -each.size)
    others = [each for each in found if not each.size]
    if sum(delta.cells_changed.values()) <= EXAMPLES:
        return tuple(each.revision for each in (*moves, *others))
    if shape.entities:
        moves = _varied(moves, (each.entity for each in moves), _MOST_OF_A_KIND)
    # A renamed label revises many rows in one way. One of them says it all.
    distinct = {(each.revision.column, each.revision.old, each.revision.new): each for each in reversed(others)}
    others = [each for each in others if distinct[each.revision.column, each.revision.old, each.revision.new] is each]
    others = _varied(others, (each.revision.column for each in others), 1)
    moves = moves[: EXAMPLES - len(others[:_PLACES_FOR_TEXT])]
    moves.sort(key=lambda each: -each.size)
    return tuple(each.revision for each in (*moves, *others)[:EXAMPLES])


def _varied(found: Sequence[_Candidate], kinds: Iterable[str], most: int) -> list[_Candidate]:
    """In turns, each of which has at most so many of a kind."""
    seen: Counter[str] = Counter()
    turns = []
    for kind in kinds:
        turns.append(seen[kind] // most)
        seen[kind] += 1
    return [found[place] for place in sorted(range(len(found)), key=turns.__getitem__)]
