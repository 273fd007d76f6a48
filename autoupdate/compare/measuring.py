"""Takes every measure of one table's change."""

from autoupdate.compare import extent, structure
from autoupdate.compare.changed_cells import matched_by_rank, revised_cells, whole_rows
from autoupdate.compare.delta import ADDED, REMOVED, Delta
from autoupdate.compare.fresh import measure_fresh
from autoupdate.compare.garbling import measure_garbling
from autoupdate.compare.measures import Measures, Span
from autoupdate.compare.relations import ragged_rows
from autoupdate.compare.revised import measure_revised
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape
from autoupdate.tables.table import Table


def measure(
    delta: Delta, shape: Shape, span: Span | None, tables: tuple[Table, Table], samples: tuple[Sample, Sample]
) -> Measures:
    (old, new), (before, after), pair = tables, samples, delta.pair
    added, removed = whole_rows(delta, shape, ADDED), whole_rows(delta, shape, REMOVED)
    revised = revised_cells(delta, shape)
    paired = revised if delta.key else matched_by_rank(delta, removed, added, before)
    continued = extent.continued_columns(shape, before, after)
    return Measures(
        duplicates=structure.new_duplicates(delta),
        repeated_headers=structure.repeated_headers(delta, old, new),
        kinds=structure.column_kinds(delta, before, after),
        retyped=tuple(name for name in pair.names if name in old.numbers and name in new.texts),
        geometry=(old.geometry, new.geometry) if old.geometry and new.geometry else None,
        long_rows=(ragged_rows(old)[0], ragged_rows(new)[0]),
        short_rows=(ragged_rows(old)[1], ragged_rows(new)[1]),
        vanished=extent.find_vanished(delta, shape, span, after),
        tail_lost=extent.lost_tail(delta),
        continued=continued,
        revised=measure_revised(delta, shape, paired, before, after),
        fresh=measure_fresh(delta, shape, added, continued, before, after),
        garbling=tuple(measure_garbling(pair.names[: len(pair.shared)], revised, removed, added, before)),
    )
