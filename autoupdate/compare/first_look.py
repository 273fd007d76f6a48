"""Reads a table that has no other version as we read a pair: its key, period and entities, and a few rows."""

from autoupdate.base.records import replace
from autoupdate.compare.delta import find_delta
from autoupdate.compare.differences import TableDiff
from autoupdate.compare.exhibits import ChangedRow, Listing
from autoupdate.compare.extent import find_span
from autoupdate.compare.key_count import KeyCount
from autoupdate.compare.keys import infer_key
from autoupdate.compare.listings import example_columns
from autoupdate.compare.measures import Count, Entities
from autoupdate.compare.movements import LONGEST_CELL
from autoupdate.compare.periods import datings
from autoupdate.compare.relations import Pair, Relation, cells, ragged_rows, relation
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import find_shape
from autoupdate.tables.engine import Session
from autoupdate.tables.table import Table

_ROWS = 5


def first_look(session: Session, table: Table, bare: TableDiff, ignored: tuple[str, ...]) -> TableDiff:
    """`bare` has the table's name, counts and declared key."""
    names = tuple(name for name in table.columns if name not in ignored)
    if not names:
        return bare
    sample, rows = Sample(table), relation(table, names)
    pair = Pair(session, names, range(len(names)), rows, rows)
    dates = datings(names, sample)
    is_declared = bool(bare.key) and set(bare.key) <= set(names)
    key = tuple(map(names.index, bare.key)) if is_declared else infer_key(pair, sample, sample, dates).key

    # The table is read as a version in which nothing changed.
    none = f"(from {rows.rows} limit 0)"
    empty = replace(pair, old=Relation(none, none), new=Relation(none, none))
    delta = replace(find_delta(empty, KeyCount(key, bare.rows.new, bare.rows.new, unique=True)), pair=pair)
    shape = find_shape(delta, dates, sample)
    span = find_span(delta, shape, sample, sample)

    columns, naming = example_columns(delta, shape)
    shown = tuple(names[column] for column in columns)
    firsts = (tuple(cell and cell[:LONGEST_CELL] for cell in row) for row in sample.rows(shown)[:_ROWS])
    entities = None
    if shape.entities:
        count, listed = session.one(
            f"select count(*), min(name, {_ROWS}) "
            f"from (select min({shape.entity('c')}) as name from {rows.rows} group by {cells(shape.entities)})"
        )
        entities = Entities(tuple(names[column] for column in shape.entities), Count(count, tuple(listed or ())))
    return replace(
        bare,
        key=tuple(names[column] for column in key),
        key_inferred=bool(key) and not is_declared,
        period=span and replace(span, old=None),
        entities=entities,
        measurements=tuple(names[column] for column in shape.measurements),
        examples=Listing(shown, tuple(ChangedRow("added", (), row) for row in firsts), naming),
        long_rows=ragged_rows(table)[0],
    )
