"""Nulls, distinct values and range of each column, for the HTML report."""

from collections.abc import Sequence

from autoupdate.compare.differences import shorten
from autoupdate.compare.exhibits import Profile
from autoupdate.compare.sample import Sample
from autoupdate.tables.engine import Session


def profile(session: Session, rows: str, names: Sequence[str], sample: Sample) -> dict[str, Profile]:
    """For those of `names` that the sampled table has."""
    cells = {name: f"nullif(c{column}, '')" for column, name in enumerate(names) if name in sample.names}
    if not cells:
        return {}
    figures = session.one(
        f"select {', '.join(_figures(name, cell, sample) for name, cell in cells.items())} from {rows}"
    )
    # Unlike count(distinct), this can spill to disk.
    listed = ", ".join(cells.values())
    values = f"select distinct unnest(range({len(cells)})) as place, unnest([{listed}]) as cell from {rows}"
    distinct = dict(session.all(f"select place, count(cell) from ({values}) group by place"))
    return {
        name: Profile(nulls, distinct.get(place, 0), least and shorten(least), greatest and shorten(greatest))
        for place, (name, (nulls, least, greatest)) in enumerate(zip(cells, figures, strict=True))
    }


def _figures(name: str, cell: str, sample: Sample) -> str:
    order = sample.as_number(name, cell) if sample.is_numeric(name) else cell
    return f"row(count(*) - count({cell}), min_by({cell}, {order}), max_by({cell}, {order}))"
