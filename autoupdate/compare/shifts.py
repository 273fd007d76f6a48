"""Finds the entities whose values all moved together, apart from the others'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from msgspec import Struct

from autoupdate.compare.delta import Delta
from autoupdate.compare.distance import ratio_of
from autoupdate.compare.measures import Count, Shifted
from autoupdate.compare.shape import Shape
from autoupdate.tables.engine import literal

_FEWEST = 3  # Cells of one entity.
_MOVE, _MOVE_OF_THE_PRESENT = 1.1, 3.0
_MOST_SUSPECTS = 500


class MovedNumber(Struct, frozen=True):
    """A cell that was a number, and still is."""

    old: float
    new: float
    move: float
    entity: str
    recent: bool


ByEntity = Mapping[str, Sequence[MovedNumber]]


def shifted_series(
    delta: Delta, shape: Shape, numbers: Mapping[int, Sequence[MovedNumber]], weights: Mapping[int, float]
) -> dict[int, Shifted]:
    """By column. An entity counts if most of its rows moved by over a tenth."""
    moved = {column: _by_entity(cells, _MOVE) for column, cells in numbers.items()}
    suspects = {
        name
        for by_entity in moved.values()
        for name, cells in by_entity.items()
        if sum(not c.recent for c in cells) > 1
    }
    if not suspects:
        return {}
    listed = ", ".join(map(literal, sorted(suspects)[:_MOST_SUSPECTS]))
    sizes = dict(
        delta.pair.session.all(
            f"select {shape.entity('c')} as name, count(*) from {delta.pair.new.with_blanks} "
            f"where name in ({listed}) group by name"
        )
    )
    found = {}
    for column, by_entity in moved.items():
        weight = weights[column]
        needed = {name: max(sizes[name] / 2, _FEWEST) for name in by_entity if name in sizes}
        if whole := {name: by_entity[name] for name in needed if len(by_entity[name]) * weight >= needed[name]}:
            found[column] = _shifted(whole, weight)
    return found


def shifted_rows(shape: Shape, numbers: Mapping[int, Sequence[MovedNumber]]) -> dict[int, Shifted]:
    """Where an entity is one row. It counts if most of its periods moved, or nearly all of its measurements leapt."""
    cells = [cell for column in shape.measurements for cell in numbers.get(column, ())]
    if not shape.period_columns:  # A row of counts that falls to 0, or leaves it, has only missed a report.
        cells = [cell for cell in cells if cell.old and cell.new]
    move, share = (_MOVE, 0.5) if shape.period_columns else (_MOVE_OF_THE_PRESENT, 0.8)
    needed = max(len(shape.period_columns or shape.measurements) * share, _FEWEST)
    whole = {name: moved for name, moved in _by_entity(cells, move).items() if len(moved) >= needed}
    if not whole:
        return {}
    first = next(column for column in shape.measurements if any(c.entity in whole for c in numbers.get(column, ())))
    return {first: _shifted(whole, columns=max(map(len, whole.values())))}


def _by_entity(cells: Sequence[MovedNumber], least: float) -> ByEntity:
    by_entity = defaultdict(list)
    for cell in cells:
        if cell.move >= least:
            by_entity[cell.entity].append(cell)
    return by_entity


def _shifted(whole: ByEntity, weight: float = 1, columns: int = 1) -> Shifted:
    ranked = sorted(whole, key=lambda name: -median(cell.move for cell in whole[name]))
    ratio = median(ratio_of(cell.old, cell.new) for cell in whole[ranked[0]])
    return Shifted(Count(len(ranked), tuple(ranked[:8])), ratio, round(weight * sum(map(len, whole.values()))), columns)
