"""Draws an even, bounded sample of the differing cells from the engine, so that measuring them has a bounded cost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from autoupdate.compare.delta import ADDED, REMOVED, REVISED, Delta
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape

MOST_CELLS = 60_000
_MOST_OF_A_COLUMN, _FEWEST_OF_A_COLUMN = 8000, 100
_LONGEST_CELL = 300
_RECENT_SHARE, _FEWEST_RECENT, _MOST_RECENT = 0.15, 2, 30

Texts = Sequence[str | None]


class RevisedCells(Struct, frozen=True):
    """Some revised cells of one column, as lists of equal length."""

    total: int  # Of which these are a sample.
    old: Texts
    new: Texts
    rows: Sequence[int] = ()  # Tell which cells of two columns are in one row. Empty with no key, as are the next two.
    entities: Sequence[str] = ()
    recent: Sequence[bool] = ()


class WholeRows(Struct, frozen=True):
    """Some added or removed rows, by column."""

    total: int
    columns: Sequence[Texts] = ()
    entities: Sequence[int] = ()  # Hashes.
    steps: Sequence[int] = ()  # How many periods after the old version's last; else 0.

    @property
    def size(self) -> int:
        return len(self.entities)

    def column(self, position: int) -> Texts:
        return self.columns[position] if self.columns else ()


def revised_cells(delta: Delta, shape: Shape) -> dict[int, RevisedCells]:
    """Each column is thinned by itself, so that a few bad cells are not lost among another column's many."""
    if not delta.cells_changed:
        return {}
    room = min(max(MOST_CELLS // len(delta.cells_changed), _FEWEST_OF_A_COLUMN), _MOST_OF_A_COLUMN)
    by_thinning = defaultdict(list)
    for column, count in delta.cells_changed.items():
        by_thinning[1 << ((count - 1) // room).bit_length()].append(column)
    row = f"hash({cells(delta.key, 'n')})"
    parts = (
        f"select unnest({columns}) as place, unnest([{cells(columns, 'o')}]) as old, "
        f"unnest([{cells(columns, 'n')}]) as new, {row} as row, {shape.entity('n')} as entity, "
        f"{_is_recent(shape)} as recent from delta where {REVISED} and {row} % {thinning} = 0"
        for thinning, columns in by_thinning.items()
    )
    found: dict[int, list[Any]] = defaultdict(list)
    for column, *cell in delta.pair.session.all(
        f"select place, left(old, {_LONGEST_CELL}), left(new, {_LONGEST_CELL}), row, entity, recent "
        f"from ({' union all '.join(parts)}) where old is distinct from new order by row"
    ):
        found[column].append(cell)
    return {
        column: RevisedCells(count, *zip(*found[column], strict=True))
        for column, count in delta.cells_changed.items()
        if found[column]
    }


def _is_recent(shape: Shape) -> str:
    """Publishers revise their latest periods as a matter of course."""
    if not shape.period or not shape.is_series:
        return "true"
    old = "from periods where old_rows > 0 and time is not null"
    many = f"(select least(greatest(ceil(count(*) * {_RECENT_SHARE}), {_FEWEST_RECENT}), {_MOST_RECENT})::int {old})"
    return f"coalesce({shape.period.dating.text('n')} in (select text {old} order by time desc limit {many}), true)"


def whole_rows(delta: Delta, shape: Shape, which: str) -> WholeRows:
    """The ADDED or REMOVED rows of as many entities as there is room for."""
    shared = delta.pair.shared
    side, total = ("n", delta.rows.added) if which == ADDED else ("o", delta.rows.removed)
    if not total or not shared:
        return WholeRows(total)
    step, join = "0", ""
    if shape.period and which != REMOVED:
        later = "from periods where time > (select max(time) from periods where old_rows > 0)"
        join = f"left join (select text, dense_rank() over (order by time) as step {later}) "
        join += f"on text = {shape.period.dating.text(side)}"
        step = "coalesce(step, 0)"
    texts = ", ".join(f"left({side}{column}, {_LONGEST_CELL})" for column in shared)
    room = min(max(MOST_CELLS // 2 // len(shared), 50), _MOST_OF_A_COLUMN)
    rows = delta.pair.session.all(
        f"select {series_of(shape, side)}, {step}, {texts} from delta {join} where {which} "
        f"order by 1, 2, hash({cells(delta.key or shared[:8], side)}) limit {room}"
    )
    entities, steps, *columns = zip(*rows, strict=True)
    return WholeRows(total, columns, entities, steps)


def series_of(shape: Shape, prefix: str) -> str:
    """SQL for a number that the rows of one series share."""
    is_grouped = shape.period and shape.entities and shape.is_series
    return f"hash({cells(shape.entities, prefix)})" if is_grouped else "0::ubigint"


def matched_by_rank(delta: Delta, removed: WholeRows, added: WholeRows, sample: Sample) -> dict[int, RevisedCells]:
    """With no key, a column's values that went are set against those that came, both in order of size."""
    found = {}
    if min(removed.total, added.total) < max(removed.total, added.total) / 2:
        return {}
    for column in delta.pair.shared:
        name = delta.pair.names[column]
        old, new = Counter(removed.column(column)), Counter(added.column(column))
        went, came = (_by_size(list(side.elements()), name, sample) for side in (old - new, new - old))
        is_whole = removed.size == removed.total
        if went and came and (is_whole or sample.is_quantity(name)):
            came = [came[rank * len(came) // len(went)] for rank in range(len(went))]
            found[column] = RevisedCells(len(went) * removed.total // removed.size, went, came)
    return found


def _by_size(texts: list[str | None], name: str, sample: Sample) -> list[str | None]:
    numbers = dict(zip(texts, sample.numbers(name, texts), strict=True))
    return sorted(texts, key=lambda text: (numbers[text] is None, numbers[text] or 0, text or ""))
