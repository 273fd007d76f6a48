"""The changed rows as a reader wants them: grouped by entity and period, and listed with the telling columns first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from autoupdate.base.records import replace
from autoupdate.compare.delta import ADDED, EXAMPLES, REMOVED, REVISED, Delta
from autoupdate.compare.exhibits import ChangedRow, Listing, RowChange, RowGroup
from autoupdate.compare.measures import Count
from autoupdate.compare.movements import LONGEST_CELL, Scale
from autoupdate.compare.relations import cells
from autoupdate.compare.sample import Sample
from autoupdate.compare.shape import Shape
from autoupdate.compare.spellings import iso
from autoupdate.tables.engine import literal

CHANGE = f"case when {ADDED} then 'added' when {REMOVED} then 'removed' else 'revised' end"
MOST_ROWS = 5000  # In the HTML report, which has fewer where rows are wide.
_MOST_CELLS = 100_000
_MOST_COLUMNS, _EXAMPLE_COLUMNS = 200, 8
_MOST_GROUPS, _NAMES_OF_A_GROUP = 6, 3
_RANKED_COLUMNS = 30


def either(column: int) -> str:
    """SQL for a changed row's cell: the new one, or the old one if the row is gone."""
    return f"(case when in_new then n{column} else o{column} end)"


def latest_cells(columns: Sequence[int]) -> str:
    """SQL that selects `either` cell as c0, c1…"""
    return ", ".join(f"{either(column)} as c{column}" for column in dict.fromkeys(columns))


def group_rows(delta: Delta, shape: Shape) -> tuple[tuple[RowGroup, ...], tuple[RowGroup, ...]]:
    """For a table of series: one group for all rows of each kind of change, and the largest groups within those."""
    rows, period = delta.rows, shape.period
    if not (period and shape.is_series and (rows.added or rows.removed or rows.changed)):
        return (), ()
    needed = (*shape.entities, *shape.names, *period.dating.columns)
    found = delta.pair.session.all(
        f"""
        with entities as (
            select change, min({shape.entity("c")}) as name, count(*) as n, min(time) as first, max(time) as last
            from (select {CHANGE} as change, {latest_cells(needed)} from delta)
            left join periods on text = {period.dating.text("c")}
            group by {cells(shape.entities) or "change"}, change
        )
        select grouping(first) = 1 as is_total, change, sum(n)::bigint as rows, count(*),
               min(name, {_NAMES_OF_A_GROUP}), min(first) as since, max(last) as until
        from entities group by grouping sets ((change, first, last), (change))
        qualify row_number() over (partition by is_total, change order by rows desc, since, until) <= {_MOST_GROUPS}
        order by change, rows desc, since, until
        """
    )
    totals: list[RowGroup] = []
    groups: list[RowGroup] = []
    for is_total, change, count, entities, names, first, last in found:
        named = Count(entities, tuple(names)) if shape.entities else Count()
        ends = [iso(time, period.spelling.grain) for time in (first, last) if time]
        group = RowGroup(change, count, named, *ends)
        if is_total:
            totals.append(group)
        else:
            groups.append(group)
    return tuple(totals), tuple(groups)


def telling_columns(delta: Delta, shape: Shape) -> tuple[list[int], int]:
    """All shared columns, the most telling first; and how many of the first say which row it is."""
    dated = shape.period.dating.columns if shape.period else ()
    naming = list(dict.fromkeys((*sorted({*delta.key, *shape.entities, *shape.names}), *dated)))
    places = {delta.pair.names[column]: column for column in shape.measurements}
    latest_periods = [places[name] for name in reversed(shape.period_columns) if name in places]
    rest = (*delta.cells_changed, *latest_periods, *shape.measurements, *delta.pair.shared)
    return list(dict.fromkeys((*naming, *rest))), len(naming)


def example_columns(delta: Delta, shape: Shape) -> tuple[list[int], int]:
    """As many of the telling columns as fit side by side."""
    columns, naming = telling_columns(delta, shape)
    return columns[: max(_EXAMPLE_COLUMNS, naming + 2)], naming


def example_rows(delta: Delta, shape: Shape) -> Listing:
    """A few added and removed rows, the latest first, in an order that is the same on every run."""
    columns, naming = example_columns(delta, shape)
    counts: dict[RowChange, int] = {"added": delta.rows.added, "removed": delta.rows.removed}
    limits = {change: min(count, EXAMPLES) for change, count in counts.items()}
    return _listing(delta, shape, columns, naming, limits, "")


def changed_rows(delta: Delta, shape: Shape, sample: Sample) -> Listing:
    """As many as a page can carry. Each kind of change gets its share, and the largest revisions come first."""
    columns, naming = telling_columns(delta, shape)
    columns = columns[:_MOST_COLUMNS]
    room = min(MOST_ROWS, _MOST_CELLS // max(len(columns), 1))
    rows = delta.rows
    counts: dict[RowChange, int] = {"revised": rows.changed, "removed": rows.removed, "added": rows.added}
    limits = dict(counts)
    for done, change in enumerate(sorted(counts, key=counts.__getitem__)):
        limits[change] = min(counts[change], room // (len(counts) - done))
        room -= limits[change]
    measured = set(shape.measurements)
    sizes = [
        Scale(delta.pair.names[column], sample).size(f"o{column}", f"n{column}")
        for column in delta.cells_changed
        if column in measured
    ]
    largest_first = f"greatest({', '.join(sizes[:_MOST_COLUMNS])}) desc, " if sizes else ""
    listing = _listing(delta, shape, columns, naming, limits, largest_first)
    readers = {place: sample.number_reader(delta.pair.names[c]) for place, c in enumerate(columns) if c in measured}
    times = _times(delta, shape, columns, listing)
    return replace(listing, rows=tuple(_with_numbers(row, readers, times) for row in listing.rows))


def _times(delta: Delta, shape: Shape, columns: list[int], listing: Listing) -> dict[int, dict[str | None, float]]:
    """For a period in one column: by its place, the time that each of its listed cells stands for."""
    if not shape.period or len(shape.period.dating.columns) > 1 or shape.period.dating.columns[0] not in columns:
        return {}
    place = columns.index(shape.period.dating.columns[0])
    texts = ", ".join(literal(text or "") for text in {(row.new or row.old)[place] for row in listing.rows}) or "null"
    return {place: dict(delta.pair.session.all(f"select text, epoch(time) from periods where text in ({texts})"))}


def _with_numbers(
    row: ChangedRow,
    readers: Mapping[int, Callable[[str | None], float | None]],
    times: Mapping[int, Mapping[str | None, float]],
) -> ChangedRow:
    texts = row.new or row.old
    numbers = {place: read(texts[place]) for place, read in readers.items()}
    changes = []
    for place, new in numbers.items() if row.change == "revised" else ():
        if row.old[place] != row.new[place] and new is not None and (old := readers[place](row.old[place])):
            changes.append((new - old) / max(abs(old), 1e-150))
    numbers |= {place: by_text.get(texts[place]) for place, by_text in times.items()}
    return replace(
        row, numbers=tuple(map(numbers.get, range(len(texts)))), largest_change=max(changes, key=abs, default=None)
    )


def _listing(
    delta: Delta, shape: Shape, columns: list[int], naming: int, limits: dict[RowChange, int], revised_order: str
) -> Listing:
    def texts(side: str) -> str:
        return f"[{', '.join(f'left({side}{column}, {LONGEST_CELL})' for column in columns)}]"

    def query(change: RowChange, test: str, side: str, order: str) -> str:
        join = ""
        if shape.period:
            join = f"left join periods on text = {shape.period.dating.text(side)}"
            order += "time desc, "
        old = "null" if change == "added" else texts("o")
        new = "null" if change == "removed" else texts("n")
        return (
            f"(select '{change}', {old}, {new} from delta {join} where {test} "
            f"order by {order}{cells(delta.key or columns[:_RANKED_COLUMNS], side)} limit {limits[change]})"
        )

    kinds: list[tuple[RowChange, str, str, str]] = [
        ("revised", REVISED, "n", revised_order),
        ("removed", REMOVED, "o", ""),
        ("added", ADDED, "n", ""),
    ]
    parts = [query(*kind) for kind in kinds if limits.get(kind[0])]
    found: list[Any] = delta.pair.session.all(" union all ".join(parts)) if parts and columns else []
    rows = tuple(ChangedRow(change, tuple(old or ()), tuple(new or ())) for change, old, new in found)
    return Listing(tuple(delta.pair.names[column] for column in columns), rows, naming)
